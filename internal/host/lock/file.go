// Package lock takes advisory locks on files. The kernel drops a lock when its holder dies, and
// two locks in one process exclude each other just as two in different processes do.
package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Mode says whom a lock keeps out.
type Mode int

// Shared locks overlap one another; an Exclusive lock overlaps nothing.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

const pollInterval = 20 * time.Millisecond

// ErrHeld is TryLock's answer when someone else has the lock.
var ErrHeld = errors.New("the lock is held")

// Lock is a held lock.
type Lock struct{ file *os.File }

// Acquire waits for the lock on path, creating the file if it is missing. It polls, since a
// blocking flock cannot be cancelled.
func Acquire(ctx context.Context, path string, mode Mode) (*Lock, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		lock, err := TryLock(path, mode)
		if !errors.Is(err, ErrHeld) {
			return lock, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// TryLock takes the lock on path, or returns ErrHeld at once.
func TryLock(path string, mode Mode) (*Lock, error) {
	file, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("open the lock file: %w", err)
	}
	err = syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB)
	if err == nil && stillAt(file, path) {
		return &Lock{file}, nil
	}
	_ = file.Close()
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return nil, ErrHeld
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// Release drops the lock. It may be called twice, and on nil.
func (l *Lock) Release() {
	if l == nil {
		return
	}
	// A child between fork and exec shares the descriptor, so closing alone may not unlock.
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Flock(int(fd), syscall.LOCK_UN) })
	}
	_ = l.file.Close()
}

// Remove deletes the file of an exclusive lock and drops the lock.
func (l *Lock) Remove() {
	if stillAt(l.file, l.file.Name()) {
		_ = os.Remove(l.file.Name())
	}
	l.Release()
}

// open lets every user lock the file: reading is all that flock needs, and Linux refuses O_CREAT
// on another user's file in a folder such as /tmp.
func open(path string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	file, err := os.OpenFile(path, flags, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	file, err = os.OpenFile(path, flags|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return open(path)
	}
	if err == nil {
		_ = file.Chmod(0o644) // whatever the umask
	}
	return file, err
}

// stillAt is false when the last holder removed the file between our open and our flock.
func stillAt(file *os.File, path string) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(path)
	return err == nil && os.SameFile(held, current)
}
