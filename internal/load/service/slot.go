package service

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/proc"
)

const (
	buildsFolder  = "builds"
	lockSuffix    = ".lock"
	maxKeptBuilds = 12
	// slotsPerKey is how many runs can reuse builds of one commit at the same time.
	slotsPerKey = 4
)

// slot is a folder in which one side at a time is built and run. Builds hold absolute paths, so a
// kept build is reused where it is. Both sides have one, and so paths of one length on one disk.
type slot struct {
	dir      string
	lock     *lock.Lock
	keepable bool
}

// claimSlot returns a free slot for the key or, with no key, one that no other run will look at.
func claimSlot(cacheDir, key string, keepable bool) (*slot, error) {
	parent := filepath.Join(cacheDir, buildsFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	for i := 0; key != "" && i < slotsPerKey; i++ {
		if claimed, err := lockSlot(filepath.Join(parent, digest(key, strconv.Itoa(i)))); err == nil {
			claimed.keepable = keepable
			return claimed, nil
		}
	}
	for {
		// A sweep may snatch the new lock file.
		if claimed, err := lockSlot(filepath.Join(parent, digest(rand.Text()))); !errors.Is(err, lock.ErrHeld) {
			return claimed, err
		}
	}
}

func lockSlot(dir string) (*slot, error) {
	held, err := lock.TryLock(dir+lockSuffix, lock.Exclusive)
	if err != nil {
		return nil, err
	}
	return &slot{dir: dir, lock: held}, nil
}

func (s *slot) checkout() string { return filepath.Join(s.dir, "checkout") }
func (s *slot) copies() string   { return filepath.Join(s.dir, "copies") }
func (s *slot) spare() string    { return filepath.Join(s.dir, "spare") }

// private holds a confined side's $HOME and /tmp.
func (s *slot) private() string { return filepath.Join(s.dir, "private") }

// asBuilt is what a later run needs to reuse a build.
type asBuilt struct {
	Files savedFolders
	// InstallEnviron leads each tool to the side's install folder.
	InstallEnviron []string
}

// manifest exists only for a finished build that is kept. Its time is that of the last use.
func manifest(slotDir string) string { return filepath.Join(slotDir, "manifest") }

func (s *slot) load() (asBuilt, error) {
	if !s.keepable {
		return asBuilt{}, os.ErrNotExist
	}
	data, err := os.ReadFile(manifest(s.dir))
	if err != nil {
		return asBuilt{}, err
	}
	_ = os.Chtimes(manifest(s.dir), time.Now(), time.Now())
	var files asBuilt
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&files)
	return files, err
}

// keep may fail quietly: the next run then builds again.
func (s *slot) keep(files asBuilt) {
	var encoded bytes.Buffer
	if s.keepable && gob.NewEncoder(&encoded).Encode(files) == nil {
		_ = os.WriteFile(manifest(s.dir), encoded.Bytes(), 0o600)
	}
}

func (s *slot) isKept() bool { return s.keepable && fileSize(manifest(s.dir)) > 0 }
func (s *slot) discard()     { _ = os.Remove(manifest(s.dir)) }

func (s *slot) empty() error {
	s.discard() // first, in case the removal is cut short
	return proc.RemoveAll(s.dir)
}

func (s *slot) release() error {
	if s.isKept() {
		s.lock.Release()
		return nil
	}
	defer s.lock.Remove()
	return s.empty()
}

// sweep removes the slots that killed runs left, and all kept builds but the most recently used.
func sweep(cacheDir string, limit int) {
	parent := filepath.Join(cacheDir, buildsFolder)
	listing, _ := os.ReadDir(parent)
	var dirs []string
	lastUse := map[string]time.Time{}
	for _, entry := range listing {
		if dir, ok := strings.CutSuffix(filepath.Join(parent, entry.Name()), lockSuffix); ok {
			dirs = append(dirs, dir)
			if info, err := os.Stat(manifest(dir)); err == nil {
				lastUse[dir] = info.ModTime()
			}
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return lastUse[b].Compare(lastUse[a]) })
	for _, dir := range dirs[min(limit, len(lastUse)):] {
		if idle, err := lockSlot(dir); err == nil {
			idle.keepable = lastUse[dir].IsZero() // its build may have finished since the listing
			_ = idle.release()
		}
	}
}
