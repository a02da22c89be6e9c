package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// Machine is the lock that gives a measurement the machine to itself.
type Machine struct {
	// Path is the lock's file. Empty: the one that all runs on this machine share.
	Path string
	// OnWait, unless nil, is told when a wait begins and when it ends. A lock that is free causes neither.
	OnWait func(waiting bool)
}

// Share waits until no measurement runs or waits, and holds measurements off until release is called
// or ctx ends. A holder must not wait for another Share or an Own: a measurement may have queued between.
func (m Machine) Share(ctx context.Context) (release func(), err error) {
	return m.acquire(ctx, Shared)
}

// Own waits until it has the machine to itself, and keeps it until release is called or ctx ends.
func (m Machine) Own(ctx context.Context) (release func(), err error) {
	return m.acquire(ctx, Exclusive)
}

// acquire waits for the machine while holding a turnstile that everyone must pass. So a waiting
// measurement keeps new builds out, and a waiting build goes before the next measurement.
func (m Machine) acquire(ctx context.Context, mode Mode) (func(), error) {
	waited := false
	take := func(path string, mode Mode) (*Lock, error) {
		if held, err := TryLock(path, mode); !errors.Is(err, ErrHeld) {
			return held, err
		}
		if !waited && m.OnWait != nil {
			waited = true
			m.OnWait(true)
		}
		return Acquire(ctx, path, mode)
	}
	path := cmp.Or(m.Path, lockPath())
	turnstile, err := take(path+".queue", Exclusive)
	if err != nil {
		return nil, explain(ctx, err)
	}
	defer turnstile.Release()
	held, err := take(path, mode)
	if err != nil || ctx.Err() != nil {
		held.Release()
		return nil, explain(ctx, err)
	}
	if waited {
		m.OnWait(false)
	}
	// A cancelled run that is stuck must not keep the machine.
	stop := context.AfterFunc(ctx, held.Release)
	return func() { stop(); held.Release() }, nil
}

func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("take the machine's lock (LOADGATE_MACHINE_LOCK names another file for it): %w", err)
}

// lockPath prefers /tmp to $TMPDIR, which often differs from one user or job to the next.
func lockPath() string {
	if path := settings.Here().Lock; path != "" {
		return path
	}
	dir := "/tmp"
	const writable = 2
	if syscall.Access(dir, writable) != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "loadgate-machine.lock")
}
