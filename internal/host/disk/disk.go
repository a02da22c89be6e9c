// Package disk notices a disk that is nearly full, and keeps room aside on it.
package disk

import (
	"errors"
	"fmt"
	"syscall"
)

const (
	mebibyte = 1 << 20
	// margin is the free space below which a disk counts as full, unless the disk is tiny.
	margin = 64 * mebibyte
	// reserveBytes holds two of Postgres's log segments and some rows. It is less than margin, so that
	// releasing it lets no new run start.
	reserveBytes = 40 * mebibyte
)

// ErrFull is Check's error.
var ErrFull = errors.New("the disk is full")

// Check returns ErrFull when any of the folders is on a disk with almost no room left.
func Check(dirs ...string) error {
	for _, dir := range dirs {
		if free, size, err := space(dir); err == nil && free < min(margin, size/4) {
			return fmt.Errorf("%w: %d MB are left for %s", ErrFull, free/mebibyte, dir)
		}
	}
	return nil
}

func space(dir string) (free, size uint64, _ error) {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(dir, &fs); err != nil {
		return 0, 0, err
	}
	return fs.Bavail * uint64(fs.Bsize), fs.Blocks * uint64(fs.Bsize), nil
}
