package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// inUseSuffix names the file beside a mirror that runs lock together, and pruning locks alone.
const inUseSuffix = ".use"

func (p Pool) mirrorsDir() string { return filepath.Join(p.Shared.DataDir, "mirrors") }

// openMirror keeps the mirror from being pruned until the lock is released. It goes by the
// repository's id, since a name can pass to another repository.
func (p Pool) openMirror(ctx context.Context, repositoryID int64) (*git.Repo, *lock.Lock, error) {
	dir := filepath.Join(p.mirrorsDir(), strconv.FormatInt(repositoryID, 10)+".git")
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
	full := p.CheckDisk()
	if full == nil {
		return nil
	}
	p.Log.Warn("deleting the mirrors and caches that are not in use", "why", full)
	if err := p.pruneFiles(time.Now()); err != nil {
		p.Log.Warn("could not delete them all", "error", err)
	}
	return p.CheckDisk()
}

func (p Pool) pruneFiles(unusedSince time.Time) error {
	err := service.Prune(filepath.Join(p.Shared.DataDir, "cache"), unusedSince)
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
