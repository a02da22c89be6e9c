package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
)

// Start starts the needs and the service, seeds it, and returns once it is ready. ctx bounds only
// that: the service runs until Restart or Close. After an error nothing of it is left running.
func (s *Side) Start(ctx context.Context) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return errors.New("the side is closed")
	}
	err := s.startSeeded(ctx)
	if err != nil && ctx.Err() == nil && s.Reused() {
		// The build may depend on something outside its folder that has since changed.
		s.stop()
		if err = s.buildAfresh(ctx); err == nil {
			err = s.startSeeded(ctx)
		}
	}
	if err == nil {
		return nil
	}
	s.stop()
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Stage != StageBuild {
		failure.Message += s.files.box.Advice(failure.Log)
	}
	if ctx.Err() == nil {
		s.files.slot.discard()
	}
	return cmp.Or(ctx.Err(), err)
}

// Restart is Start again: new processes, on files and a database that are as the build left them
// and then seeded. The port stays, unless the service cannot listen on it a second time.
func (s *Side) Restart(ctx context.Context) error { return s.Start(ctx) }

// attempt brings the side up from a clean state. Connections of the last start linger for a minute
// and stop a server that lacks SO_REUSEADDR, so if one then exits it gets a second try on new ports.
func (s *Side) attempt(ctx context.Context, order seedOrder) error {
	s.stop()
	ports := *s.env.ports.Load()
	lingering := slices.ContainsFunc(ports, func(reserved *port.Port) bool { return !reserved.Unused() })
	// A sandbox's connections cannot be seen from here, but any earlier start has left some.
	lingering = lingering || s.used && s.files.box != nil
	err := s.launch(ctx, order)
	if !lingering || !errors.Is(err, errEndedEarly) {
		return err
	}
	s.stop()
	if err := s.env.reservePorts(ctx); err != nil {
		return err
	}
	return s.launch(ctx, order)
}

func (s *Side) launch(ctx context.Context, order seedOrder) error {
	if err := s.reset(ctx); err != nil {
		return err
	}
	s.used = true
	env, err := s.shell.environ(s.files.box)
	if err != nil {
		return err
	}
	if err := s.startNeeds(ctx, env); err != nil {
		return err
	}
	if order == seedFirst || order == seedFirstRegardless {
		if err := s.seedBeforeStart(ctx, env, order); err != nil {
			return err
		}
	}
	running, err := s.startService(ctx)
	if err != nil {
		return err
	}
	if order == seedLast {
		if err := s.shell.runToEnd(ctx, s.files.box, StageSeed, s.spec.Service.Seed, env); err != nil {
			return err
		}
	}
	s.running.Store(running)
	return nil
}

// reset puts the files and the database back as the build left them.
func (s *Side) reset(ctx context.Context) error {
	if !s.used {
		return nil
	}
	if err := errors.Join(proc.RemoveAll(s.files.tempDir()), os.Mkdir(s.files.tempDir(), 0o700)); err != nil {
		return fmt.Errorf("empty the side's temporary folder: %w", err)
	}
	if s.files.restore(ctx) != nil {
		return s.buildAfresh(ctx)
	}
	return s.database.reset(ctx)
}
