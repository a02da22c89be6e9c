// Package service checks out, builds, starts and stops one side of a comparison.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var errClosed = errors.New("the side is closed")

// Side is one built commit. It puts its parts through their life in order: build, start, restart and
// close. Its methods may be called from several goroutines.
type Side struct {
	processes
	spec      *Spec
	env       *environment
	files     *checkout
	database  *database
	reused    atomic.Bool
	startTime atomic.Int64

	// lifecycle is held by Start, Restart and Close, and guards the fields below.
	lifecycle sync.Mutex
	builds    period
	stores    stores
	seeding   seeding
	snapshot  *snapshot // what Restart returns to; nil for the build
	used      bool      // something has run since the files and the database were last as built
	signedUp  bool      // the data holds the user of Spec.SignUp
	closed    bool
}

// Build checks a commit out and builds it, or reuses an earlier build. The caller must Close the
// side. Here as in Start, a fault of the service or its config is a *Failure, and the end of ctx
// gives ctx's error.
func Build(ctx context.Context, spec Spec) (*Side, error) {
	if spec.Redactor == nil {
		spec.Redactor = redact.New()
	}
	side := &Side{spec: &spec, env: &environment{spec: &spec}, files: &checkout{spec: &spec, caches: caches{spec: &spec}}}
	side.seeding = seeding{seedRecipe: ownSeed(spec.Service)}
	side.processes = processes{spec: &spec, shell: &shell{spec: &spec, env: side.env, files: side.files}}
	err := side.allocate(ctx)
	if err == nil {
		err = side.build(ctx)
	}
	if err != nil {
		_ = side.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return side, nil
}

// allocate claims the folders, the ports and the database, whose names the build is given too.
func (s *Side) allocate(ctx context.Context) (err error) {
	s.env.hideCredentials()
	if s.files.temp, err = proc.NewTempDir(); err != nil {
		return err
	}
	if s.files.temp.Path, err = realFolder(s.files.temp.Path); err != nil {
		return err
	}
	if err := s.makeFolders(); err != nil {
		return fmt.Errorf("make the folders for %s: %w", s.spec.Name, err)
	}
	if err := s.files.caches.hold(ctx); err != nil {
		return fmt.Errorf("open the package caches for %s: %w", s.spec.Name, err)
	}
	if err := s.env.reservePorts(ctx); err != nil {
		return err
	}
	if s.database, err = startDatabase(ctx, s.spec, filepath.Join(s.files.temp.Path, "database")); err != nil {
		return s.spec.fail(StageNeed, err, nil)
	}
	s.env.database, s.stores = s.database, stores{server: s.database, files: s.files}
	s.shell.hooks, _ = hooks.Install(ctx, s.files.hooksDir()) // the run then has no counts and no profiles
	return nil
}

func (s *Side) makeFolders() (err error) {
	if s.spec.WorkDir, err = realFolder(cmp.Or(s.spec.WorkDir, filepath.Join(s.files.temp.Path, "work"))); err != nil {
		return err
	}
	s.spec.Trusted = s.spec.Trusted && s.spec.CacheDir != ""
	if s.spec.CacheDir, err = realFolder(cmp.Or(s.spec.CacheDir, s.spec.WorkDir)); err != nil {
		return err
	}
	if s.shell.logDir, err = os.MkdirTemp(s.spec.WorkDir, s.spec.Name+"-"); err != nil {
		return err
	}
	if s.log, err = s.shell.openLog("service"); err != nil {
		return err
	}
	return os.Mkdir(s.files.tempDir(), 0o700)
}

// realFolder makes a folder and returns its path as programs will see it, without links.
func realFolder(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Close stops everything and removes the checkout, unless it is kept for later runs. It may be
// called twice.
func (s *Side) Close() error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	if s.spec.Guessed && s.StartTime() == 0 && s.files.slot != nil {
		s.files.slot.discard() // its user may now install what the build lacked
	}
	s.stop()
	s.database.stop()
	release(s.env.ports.Load())
	s.log.close()
	return s.files.release(s.used)
}

// Dir is the root of the checkout. The commands run in the service's folder below it. They may have
// left links that lead anywhere, so read it through an os.Root.
func (s *Side) Dir() string { return s.files.dir() }

// Reused reports whether the build is an earlier run's.
func (s *Side) Reused() bool { return s.reused.Load() }

// StartTime is how long the last start or restart took.
func (s *Side) StartTime() time.Duration { return time.Duration(s.startTime.Load()) }

// Lookup answers ${NAME}: first from the run's own variables, then from the secrets.
func (s *Side) Lookup(name string) (string, bool) { return s.env.lookup(name) }

// RunCommand runs a script in the built checkout, confined like the build and with the side's
// variables. A script that fails gives a *Failure with its output.
func (s *Side) RunCommand(ctx context.Context, script string) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return errClosed
	}
	s.used = true
	return s.shell.runOnline(ctx, StageTest, script, nil)
}
