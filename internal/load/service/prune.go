package service

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/proc"
)

const (
	scopesFolder = "scopes"
	// maxScopeBytes bounds the caches of a repository that is never idle. Most tools never trim theirs.
	maxScopeBytes = 10 << 30
)

// Prune removes from a Spec.CacheDir the builds and the repositories' package caches that no run has
// used since the given time, and package caches that have grown too large. It leaves what is in use.
func Prune(cacheDir string, unusedSince time.Time) error {
	var failures []error
	locks, _ := filepath.Glob(filepath.Join(cacheDir, buildsFolder, "*"+lockSuffix))
	for _, path := range locks {
		if idle, err := lockSlot(strings.TrimSuffix(path, lockSuffix)); err == nil {
			idle.keepable = changedSince(manifest(idle.dir), unusedSince)
			failures = append(failures, idle.release())
		}
	}
	scopes, _ := os.ReadDir(filepath.Join(cacheDir, scopesFolder))
	for _, entry := range scopes {
		if entry.IsDir() {
			failures = append(failures, pruneScope(filepath.Join(cacheDir, scopesFolder, entry.Name()), unusedSince))
		}
	}
	return errors.Join(failures...)
}

func pruneScope(dir string, unusedSince time.Time) error {
	if changedSince(dir, unusedSince) && treeSize(dir) <= maxScopeBytes {
		return nil
	}
	held, err := lock.TryLock(dir+lockSuffix, lock.Exclusive)
	if errors.Is(err, lock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Remove()
	// Half a cache is worse than none, so a removal that is cut short must leave none in use.
	doomed := strings.TrimSuffix(dir, ".old") + ".old"
	if doomed != dir {
		if err := errors.Join(proc.RemoveAll(doomed), os.Rename(dir, doomed)); err != nil {
			return err
		}
	}
	return proc.RemoveAll(doomed)
}

func changedSince(path string, since time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(since)
}

func treeSize(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}
