package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/host/port"
)

// Start starts the needs and the service, seeds it, and returns once it is ready. ctx bounds only
// that: the service runs until Restart or Close. After an error nothing of it is left running.
func (s *Side) Start(ctx context.Context) error {
	return s.bringUp(ctx, func() error {
		if s.snapshot != nil {
			return s.resume(ctx, s.restoreSnapshot)
		}
		err := s.startSeeded(ctx)
		if err != nil && ctx.Err() == nil && s.Reused() && !s.spec.Guessed {
			// The build may depend on something outside its folder that has since changed.
			s.stop()
			if err = s.rebuild(ctx); err == nil {
				err = s.startSeeded(ctx)
			}
		}
		return err
	})
}

// Restart is Start again: new processes on the data of the latest snapshot or, with none, on what the
// build left, seeded anew. The port stays, unless the service cannot listen on it a second time.
func (s *Side) Restart(ctx context.Context) error { return s.Start(ctx) }

// bringUp stops the side, has start bring it up, and cleans up after a failure.
func (s *Side) bringUp(ctx context.Context, start func() error) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return errClosed
	}
	if s.running.Load() != nil {
		s.database.wasUsed(ctx) // a restart of the server would forget it
	}
	s.stopAndEvict()
	began := time.Now()
	err := start()
	if err == nil {
		s.startTime.Store(int64(time.Since(began)))
		return nil
	}
	s.stop()
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Stage != StageBuild {
		failure.Message += s.files.box.Advice(failure.Log) + s.files.installAdvice(failure) + s.shell.heldBackAdvice(failure)
	}
	// A guess is expected to fail for other reasons than its fresh build.
	if ctx.Err() == nil && (!s.spec.Guessed || s.Reused()) {
		s.files.slot.discard()
	}
	return cmp.Or(ctx.Err(), err)
}

func (s *Side) stop() {
	s.stopAll()
	s.stores.close()
}

// attempt brings the side up on the data that prepare puts in place. Connections of the last start
// linger for a minute and stop a server that lacks SO_REUSEADDR, so if one then exits it gets a second
// try on new ports.
func (s *Side) attempt(ctx context.Context, prepare func(context.Context) error, order seedOrder) error {
	launch := func() error {
		if err := prepare(ctx); err != nil {
			return err
		}
		return s.launch(ctx, order)
	}
	s.stop()
	lingering := slices.ContainsFunc(*s.env.ports.Load(), func(reserved *port.Port) bool { return !reserved.Unused() })
	// A sandbox's connections cannot be seen from here, but any earlier start has left some.
	lingering = lingering || s.used && s.files.box != nil
	if err := launch(); !lingering || !errors.Is(err, errEndedEarly) {
		return err
	}
	s.stop()
	if err := s.env.reservePorts(ctx); err != nil {
		return err
	}
	return launch()
}

func (s *Side) launch(ctx context.Context, order seedOrder) error {
	s.used = true
	env, err := s.shell.environ(s.files.box)
	if err != nil {
		return err
	}
	if err := s.startNeeds(ctx, env); err != nil {
		return err
	}
	if order == seedFirst || order == seedFirstRegardless {
		if err := s.seedBeforeStart(ctx, order); err != nil {
			return err
		}
	}
	s.database.watchUse(ctx)
	running, err := s.startService(ctx)
	if err != nil {
		return err
	}
	if order == seedLast {
		if err := s.seed(ctx, running); err != nil {
			return err
		}
	}
	if err := s.signUp(ctx, running); err != nil {
		return err
	}
	if s.seeding.whenReady == nil {
		s.seeding.whenReady = new(s.stores.census(ctx))
	}
	s.running.Store(running)
	return nil
}

// reset puts the files and the database back as the build left them.
func (s *Side) reset(ctx context.Context) (err error) {
	switch {
	case !s.used:
	case s.files.restore(ctx, s.files.asBuilt.Files) != nil:
		err = s.rebuild(ctx)
	default:
		err = s.database.reset(ctx)
	}
	s.files.markUnread()
	s.signedUp = false
	return err
}
