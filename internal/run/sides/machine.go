package sides

import (
	"context"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
)

// hold is a run's claim on the machine.
type hold struct {
	take    func() (release func(), err error)
	release func()
}

// ShareMachine waits until no other run measures, and keeps them from it until release is called.
func (p *Pair) ShareMachine(ctx context.Context) (release func(), err error) {
	return p.workspace.holdMachine(ctx, lock.Machine.Share, "another run is measuring")
}

// OwnMachine waits until the run has the machine to itself, and keeps it until release is called.
func (p *Pair) OwnMachine(ctx context.Context) (release func(), err error) {
	return p.workspace.holdMachine(ctx, lock.Machine.Own, "another run is building or measuring")
}

func (w *Workspace) holdMachine(ctx context.Context, claim func(lock.Machine, context.Context) (func(), error), obstacle string) (release func(), err error) {
	machine := lock.Machine{Path: w.MachineLock, OnWait: func(waiting bool) {
		if waiting {
			w.Progress("waiting for the machine: " + obstacle)
		} else {
			w.Progress("the machine is free")
		}
	}}
	held := &hold{take: func() (func(), error) { return claim(machine, ctx) }}
	if held.release, err = held.take(); err != nil {
		return nil, err
	}
	w.hold = held
	return sync.OnceFunc(func() {
		held.release()
		w.hold = nil
	}), nil
}

// yieldingAfter runs work, which waits for the sides. Should that take longer than patience, other runs
// get the machine meanwhile, and this one takes it back once the work has succeeded.
func (w *Workspace) yieldingAfter(patience time.Duration, work func() error) error {
	held := w.hold
	if held == nil {
		return work()
	}
	timer := time.AfterFunc(patience, held.release)
	if err := work(); timer.Stop() || err != nil {
		return err
	}
	held.release() // the timer may not have got that far
	release, err := held.take()
	if err == nil {
		held.release = release
	}
	return err
}
