package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// TendReserve keeps a file at path while its disk has room, and deletes it when the disk is full, so
// that a database on that disk can still record what happened.
func TendReserve(path string) (released bool, _ error) {
	dir := filepath.Dir(path)
	if Check(dir) != nil {
		return os.Remove(path) == nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() == reserveBytes {
		return false, nil
	}
	if free, _, err := space(dir); err != nil || free < reserveBytes+2*margin {
		return false, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	// Zeros would take no room on a disk that compresses.
	_, err = io.CopyN(file, rand.Reader, reserveBytes)
	return false, errors.Join(err, file.Close())
}
