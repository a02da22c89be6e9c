package filejournal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const idTime = "20060102-150405"

func journalOf(dataDir, id string) Journal {
	return Journal{Path: filepath.Join(dataDir, "runs", id, "journal.jsonl")}
}

// Create starts a new run's journal under the data folder. Ids sort by time.
func Create(dataDir string) (Journal, error) {
	journal := journalOf(dataDir, time.Now().UTC().Format(idTime)+"-"+strings.ToLower(rand.Text()[:6]))
	err := os.MkdirAll(filepath.Dir(journal.Path), 0o700)
	if err == nil {
		err = os.WriteFile(journal.Path, nil, 0o600)
	}
	if err != nil {
		return Journal{}, fmt.Errorf("creating the run's journal: %w; set LOADGATE_DATA_DIR to a folder that you can write to", err)
	}
	return journal, nil
}

// List returns the data folder's journals, newest first to the second.
func List(dataDir string) ([]Journal, error) {
	folders, err := os.ReadDir(filepath.Join(dataDir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing the local runs: %w; check LOADGATE_DATA_DIR", err)
	}
	var journals []Journal
	for _, folder := range slices.Backward(folders) {
		if journal := journalOf(dataDir, folder.Name()); exists(journal.Path) || exists(journal.anchorPath()) {
			journals = append(journals, journal)
		}
	}
	return journals, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// Created is the time in the run's id, and is zero for a folder that was renamed.
func (j Journal) Created() time.Time {
	id := j.ID()
	created, _ := time.Parse(idTime, id[:min(len(id), len(idTime))])
	return created
}
