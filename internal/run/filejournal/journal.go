// Package filejournal keeps the journals of local runs as files.
package filejournal

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/loadgate/loadgate/internal/text/textfile"
	"github.com/loadgate/loadgate/pipeline"
)

// Journal is one run's journal: a file with a line of JSON for each record.
type Journal struct {
	Path string
}

// ID is the run's id.
func (j Journal) ID() string { return filepath.Base(filepath.Dir(j.Path)) }

// Append adds a record and waits until it is on disk.
func (j Journal) Append(_ context.Context, record pipeline.Record) error {
	file, err := os.OpenFile(j.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	// Written by hand, since an encoder may respell the entry's bytes and so break its hash.
	_, err = fmt.Fprintf(file, `{"seq":%d,"hash":"%x","entry":%s}`+"\n", record.Seq, record.Hash, record.Entry)
	if err = errors.Join(err, file.Sync()); err == nil {
		err = j.writeAnchor(record)
	}
	if err != nil {
		// Half a line, as a full disk leaves, would spoil the next try too.
		return errors.Join(err, file.Truncate(before.Size()))
	}
	return nil
}

// Records reads the journal back. With a *pipeline.DamageError, it returns the records before the
// damaged line.
func (j Journal) Records(context.Context) ([]pipeline.Record, error) {
	data, err := os.ReadFile(j.Path)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte(`{"`)) {
		if decoded, err := textfile.Decode(data); err == nil {
			data = decoded
		}
	}
	var records []pipeline.Record
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		record, err := parseLine(line)
		if err != nil {
			return records, &pipeline.DamageError{Seq: len(records), Problem: fmt.Sprintf("is cut off or damaged: %s:%d: %v", j.Path, len(records)+1, err)}
		}
		records = append(records, record)
	}
	return records, nil
}

var lineStart = regexp.MustCompile(`^\{"seq":(\d{1,9}),"hash":"([0-9a-f]+)","entry":`)

// parseLine cuts up a whole line as Append wrote it, and leaves its entry to be checked by its hash.
// A JSON decoder, which takes ten times as long, reads any other.
func parseLine(line []byte) (pipeline.Record, error) {
	rest, whole := bytes.CutSuffix(line, []byte("}\n"))
	if start := lineStart.FindSubmatch(rest[:min(len(rest), 128)]); whole && start != nil {
		seq, seqErr := strconv.Atoi(string(start[1]))
		hash, hashErr := hex.DecodeString(string(start[2]))
		return pipeline.Record{Seq: seq, Entry: rest[len(start[0]):], Hash: hash}, errors.Join(seqErr, hashErr)
	}
	var stored struct {
		Seq   int             `json:"seq"`
		Hash  string          `json:"hash"`
		Entry json.RawMessage `json:"entry"`
	}
	if err := json.Unmarshal(line, &stored); err != nil {
		return pipeline.Record{}, err
	}
	hash, err := hex.DecodeString(stored.Hash)
	return pipeline.Record{Seq: stored.Seq, Entry: stored.Entry, Hash: hash}, err
}

func (j Journal) anchorPath() string { return filepath.Join(filepath.Dir(j.Path), "anchor") }

// writeAnchor notes where the journal ends. A crash can leave it behind the journal, never ahead.
func (j Journal) writeAnchor(last pipeline.Record) error {
	draft := j.anchorPath() + ".new"
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%d %x\n", last.Seq+1, last.Hash)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, j.anchorPath())
}

// Anchor returns the journal's length and last hash as they were last written, by which entries cut
// from its end show. The length is zero for a journal that has no anchor.
func (j Journal) Anchor() (length int, hash []byte, _ error) {
	data, err := os.ReadFile(j.anchorPath())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, nil
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err == nil {
		_, err = fmt.Sscanf(string(data), "%d %x", &length, &hash)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("reading %s: %w", j.anchorPath(), err)
	}
	return length, hash, nil
}
