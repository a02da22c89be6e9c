package lock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const lockVariable = "LOADGATE_MACHINE_LOCK"

// Share waits until no measurement runs or waits, and holds measurements off until release is
// called. A holder must not wait for another Share or an Own: a measurement may have queued between.
func Share(ctx context.Context) (release func(), err error) { return acquire(ctx, Shared) }

// Own waits until it has the machine to itself, and keeps it until release is called.
func Own(ctx context.Context) (release func(), err error) { return acquire(ctx, Exclusive) }

// acquire waits for the machine while holding a turnstile that everyone must pass. So a waiting
// measurement keeps new builds out, and a waiting build goes before the next measurement.
func acquire(ctx context.Context, mode Mode) (func(), error) {
	path := lockPath()
	turnstile, err := Acquire(ctx, path+".queue", Exclusive)
	if err != nil {
		return nil, explain(ctx, err)
	}
	defer turnstile.Release()
	held, err := Acquire(ctx, path, mode)
	if err != nil {
		return nil, explain(ctx, err)
	}
	return held.Release, nil
}

func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("take the machine's lock (%s names another file for it): %w", lockVariable, err)
}

// lockPath prefers /tmp to $TMPDIR, which often differs from one user or job to the next.
func lockPath() string {
	if path := os.Getenv(lockVariable); path != "" {
		return path
	}
	dir := "/tmp"
	const writable = 2
	if syscall.Access(dir, writable) != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "loadgate-machine.lock")
}
