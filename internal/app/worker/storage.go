package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// inUseSuffix names the file beside a mirror that runs lock together, and pruning locks alone.
const inUseSuffix = ".use"

func (p Pool) cacheDir() string   { return filepath.Join(p.Shared.DataDir, "cache") }
func (p Pool) mirrorsDir() string { return filepath.Join(p.Shared.DataDir, "mirrors") }

func (p Pool) mirrorDir(repositoryID int64) string {
	return filepath.Join(p.mirrorsDir(), strconv.FormatInt(repositoryID, 10)+".git")
}

// openMirror keeps the mirror from being pruned until the lock is released. It goes by the
// repository's id, since a name can pass to another repository.
func (p Pool) openMirror(ctx context.Context, repositoryID int64) (*git.Repo, *lock.Lock, error) {
	dir := p.mirrorDir(repositoryID)
	if err := os.MkdirAll(p.mirrorsDir(), 0o700); err != nil {
		return nil, nil, err
	}
	lock, err := lock.Acquire(ctx, dir+inUseSuffix, lock.Shared)
	if err != nil {
		return nil, nil, err
	}
	mirror, err := git.Mirror(ctx, dir)
	if err == nil {
		err = os.Chtimes(dir, time.Now(), time.Now())
	}
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	return mirror, lock, nil
}

// closedRefsDropper returns a chore that each server does for its own mirrors. Its first turn looks
// at every closing, and each later one at those since.
func (p Pool) closedRefsDropper() func(context.Context) error {
	since := time.Unix(0, 0)
	return func(ctx context.Context) error {
		if p.Workers == 0 {
			return nil
		}
		began := time.Now()
		// The overlap covers a closing, or a fetch, that was under way at the last turn.
		repositories, err := p.Store.Pulls.OpenAfterClosings(ctx, time.Since(since)+30*p.Beat)
		for _, repository := range repositories {
			err = errors.Join(err, p.dropClosedRefs(ctx, repository))
		}
		if err == nil {
			since = began
		}
		return err
	}
}

func (p Pool) dropClosedRefs(ctx context.Context, repository store.StillOpen) error {
	if _, err := os.Stat(p.mirrorDir(repository.RepositoryID)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	mirror, lock, err := p.openMirror(ctx, repository.RepositoryID)
	if err != nil {
		return err
	}
	defer lock.Release()
	open := map[string]bool{}
	for _, number := range repository.Numbers {
		open[pullRef(number)] = true
	}
	return mirror.DropRefs(ctx, "refs/pull/", func(ref string) bool { return open[ref] })
}

func (p Pool) pruneUntilDone(ctx context.Context) {
	if p.Retention == 0 {
		return
	}
	p.every(ctx, min(max(p.Retention/4, time.Second), time.Hour), "prune", func(ctx context.Context) error {
		runs, err := p.Store.Upkeep.Prune(ctx, p.Retention)
		if runs > 0 {
			p.Log.Info("pruned old runs", "runs", runs)
		}
		return errors.Join(err, p.pruneFiles(time.Now().Add(-p.Retention)))
	})
}

// ensureRoom gives up everything that can be fetched or built again before it lets a run fail.
func (p Pool) ensureRoom() error {
	full := cmp.Or(p.CheckDisk(), p.checkCacheLimit())
	if full == nil {
		return nil
	}
	p.Log.Warn("deleting the mirrors and caches that are not in use", "why", full)
	if err := p.pruneFiles(time.Now()); err != nil {
		p.Log.Warn("could not delete them all", "error", err)
	}
	return p.CheckDisk()
}

// checkCacheLimit is for a volume whose size the file system does not know, such as an emptyDir.
func (p Pool) checkCacheLimit() error {
	if p.CacheLimit == 0 {
		return nil
	}
	var used int64
	for _, dir := range []string{p.mirrorsDir(), p.cacheDir()} {
		// Files come and go under other runs, so one that cannot be read is left out.
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				used += info.Size()
			}
			return nil
		})
	}
	if used > p.CacheLimit {
		return fmt.Errorf("they take %d MB, which is over LOADGATE_CACHE_LIMIT", used>>20)
	}
	return nil
}

func (p Pool) pruneFiles(unusedSince time.Time) error {
	err := service.Prune(p.cacheDir(), unusedSince)
	mirrors, _ := os.ReadDir(p.mirrorsDir())
	for _, mirror := range mirrors {
		if mirror.IsDir() {
			err = errors.Join(err, pruneMirror(filepath.Join(p.mirrorsDir(), mirror.Name()), unusedSince))
		}
	}
	return err
}

func pruneMirror(dir string, unusedSince time.Time) error {
	if info, err := os.Stat(dir); err != nil || !info.ModTime().Before(unusedSince) {
		return nil
	}
	held, err := lock.TryLock(dir+inUseSuffix, lock.Exclusive)
	if errors.Is(err, lock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Remove()
	// The refs go first: cut short after that, what is left is still a sound repository.
	return errors.Join(os.RemoveAll(filepath.Join(dir, "refs")), os.RemoveAll(filepath.Join(dir, "packed-refs")), proc.RemoveAll(dir))
}
