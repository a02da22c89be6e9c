package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/export"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

var (
	errEnded   = errors.New("the session has ended")
	errRewound = errors.New("the session was reset or rewound")
)

// session is one client's run. Its history is one journal, whose id is the app_id.
type session struct {
	server *Server
	// life ends with the session, and takes any step under way with it.
	life context.Context
	end  context.CancelCauseFunc

	// turn is held by the one call that may use run and driver.
	turn    chan struct{}
	run     *pipeline.Run
	driver  *run.Driver
	exports sync.WaitGroup

	// lock guards the rest, which resources read while a step is under way.
	lock      sync.Mutex
	file      filejournal.Journal
	records   []pipeline.Record
	state     pipeline.State
	interrupt context.CancelCauseFunc
	progress  *progress
}

func (s *Server) newSession(ctx context.Context) (*session, error) {
	made := &session{server: s, turn: make(chan struct{}, 1)}
	made.life, made.end = context.WithCancelCause(ctx)
	var err error
	made.run, err = pipeline.Open(ctx, made, made.perform)
	return made, err
}

// Append makes the session its run's journal. The file comes with the first entry, so that a client
// that only looks leaves no run behind.
func (s *session) Append(ctx context.Context, record pipeline.Record) error {
	if err := s.createJournal(); err != nil {
		return err
	}
	if err := s.file.Append(ctx, record); err != nil {
		return err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.records = append(s.records, record)
	return nil
}

func (s *session) Records(context.Context) ([]pipeline.Record, error) {
	return s.snapshot().records, nil
}

func (s *session) createJournal() (err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.file.Path == "" {
		s.file, err = filejournal.Create(s.server.DataDir)
	}
	return err
}

// snapshot is a session between two entries.
type snapshot struct {
	id      string
	records []pipeline.Record
	state   pipeline.State
}

func (s *session) snapshot() snapshot {
	s.lock.Lock()
	defer s.lock.Unlock()
	now := snapshot{records: slices.Clip(s.records), state: s.state}
	if len(s.records) > 0 {
		now.id = s.file.ID()
	}
	return now
}

// next is never nil, which JSON would show as null.
func (s snapshot) next() []pipeline.Action { return append([]pipeline.Action{}, s.state.Next()...) }

// exclusively calls work when no other call is changing the session.
func (s *session) exclusively(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(errEnded) })()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.life.Err() != nil {
		return errEnded
	}
	s.publish(cancel)
	defer s.publish(nil)
	return work(ctx)
}

// publish shows the run's state to readers, and how to stop the call that has the turn.
func (s *session) publish(interrupt context.CancelCauseFunc) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.state, s.interrupt = s.run.State(), interrupt
}

// interruptStep cancels the step under way, if there is one.
func (s *session) interruptStep() {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.progress != nil {
		s.interrupt(errRewound)
	}
}

func (s *session) perform(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, state pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
	if s.driver == nil {
		options, err := s.options(ctx, inputs, state)
		if err != nil {
			return "", nil, err
		}
		options.OnProgress = s.say
		s.driver = run.NewDriver(options)
	}
	return s.driver.Perform(ctx, action, inputs, state)
}

func (s *session) options(ctx context.Context, inputs pipeline.Inputs, state pipeline.State) (run.Options, error) {
	view, err := run.Inspect(state)
	if err = cmp.Or(err, s.createJournal()); err != nil {
		return run.Options{}, err
	}
	// Memory takes in each id once, and a session can walk to many reports.
	runID := fmt.Sprintf("%s#%d", s.file.ID(), len(s.snapshot().records))
	options := s.server.Options(cmp.Or(inputs.RepoPath, view.Repo), runID)
	if view.Served == nil {
		return options, nil
	}
	if options = options.Resuming(*view.Served); !view.Served.Confined {
		return options, nil
	}
	return s.server.Confine(ctx, options)
}

// repo is the run's repository, or before a run the server's.
func (s *session) repo() string {
	if view, err := run.Inspect(s.snapshot().state); err == nil && view.Repo != "" {
		return view.Repo
	}
	return s.server.Repo
}

// stopServices loses nothing: they come up again when a step needs them.
func (s *session) stopServices() {
	if s.driver != nil {
		s.driver.Close()
		s.driver = nil
	}
}

func (s *session) exportRun(result report.Report) {
	now := s.snapshot()
	s.exports.Go(func() {
		if err := s.server.Export.Send(context.WithoutCancel(s.life), export.Run{ID: now.id, Records: now.records, Report: result}); err != nil {
			s.server.Warn(err)
		}
	})
}

// close returns when nothing of the session is running. It may be called twice.
func (s *session) close() {
	s.end(errEnded)
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.stopServices()
	s.exports.Wait()
}
