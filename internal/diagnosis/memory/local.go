package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// OpenLocal returns the memory, in the data folder, of the repository that holds repoPath. The file
// is open only during a call, so there is nothing to close.
func OpenLocal(dataDir, repoPath string) *Store {
	return &Store{tables: &fileTables{dataDir: dataDir, repoPath: repoPath}}
}

type fileTables struct {
	dataDir, repoPath string

	mu   sync.Mutex
	path string
}

func (f *fileTables) find(ctx context.Context) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path != "" {
		return f.path, nil
	}
	repo, err := git.Open(ctx, f.repoPath)
	if err != nil {
		return "", err
	}
	identity, err := repo.Identity(ctx)
	if err != nil {
		return "", err
	}
	f.path = filepath.Join(f.dataDir, "memory", digest(identity)+".db")
	return f.path, nil
}

func (f *fileTables) transact(ctx context.Context, writes bool, work func(transaction) error) error {
	path, err := f.find(ctx)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); !writes && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		return work(fileTx{})
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("%w; set LOADGATE_DATA_DIR to a folder that you can write to", err)
	}
	// bbolt locks the file too, but its wait cannot be cancelled.
	mode := lock.Shared
	if writes {
		mode = lock.Exclusive
	}
	lock, err := lock.Acquire(ctx, path+".lock", mode)
	if err != nil {
		return err
	}
	defer lock.Release()
	return withFile(path, writes, work)
}

// withFile survives a damaged file, on which bbolt panics or reads beyond its mapping.
func withFile(path string, writes bool, work func(transaction) error) (err error) {
	var file *os.File
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			// A mapping that Open left behind would keep the lock.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			_ = file.Close()
			err = damaged(path, fmt.Errorf("%v", fault))
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly: !writes, Timeout: 5 * time.Second,
		OpenFile: func(name string, flags int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flags, mode)
			return file, err
		},
	})
	if _, unreachable := errors.AsType[*fs.PathError](err); unreachable {
		return err
	} else if err != nil {
		return damaged(path, err)
	}
	// Not db.Update, whose rollback after a panic reads the damaged pages again while it holds a lock.
	tx, err := db.Begin(writes)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	defer func() {
		_ = tx.Rollback()
		_ = db.Close()
	}()
	buckets, err := openBuckets(tx, path)
	if err == nil {
		err = work(buckets)
	}
	if err == nil && writes {
		err = tx.Commit()
	}
	return err
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it, or delete it to start again", path, cause)
}
