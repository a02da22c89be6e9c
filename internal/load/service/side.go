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

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Spec says what to build, and where.
type Spec struct {
	// Name is "base" or "head".
	Name    string
	Repo    *git.Repo
	Commit  string
	Service config.Service
	// WorkDir receives the logs, which outlast Close. Sides may share it.
	WorkDir string
	// CacheDir holds the checkouts and whatever is kept between runs. Empty: nothing is kept.
	CacheDir string
	// Trusted code may leave its build and its downloads for later runs.
	Trusted bool
	// Scope, such as "owner/name", keeps package caches apart. Empty: the user's own serve.
	Scope string
	// Environ is the commands' environment. Nil: loadgate's, or with a Scope only its PATH and HOME.
	Environ []string
	// BuildEnviron is added for the checkout and the build alone.
	BuildEnviron []string
	// ExtraEnv is added for the start command alone. The config's own env wins.
	ExtraEnv []string
	// Secret answers ${NAME}. It may be nil.
	Secret func(name string) (string, bool)
	// Redactor learns every secret that the side is given. It may be nil.
	Redactor *redact.Redactor
	// Network, unless nil, is the sandbox's, where every command and the database are then confined.
	Network *sandbox.Network
	// CachesFilled, unless nil, is closed when a trusted build of the same run has ended. A Go build
	// waits for it while the Scope's caches are empty, rather than compile the same packages beside it.
	CachesFilled <-chan struct{}
}

// Side is one built commit. Its methods may be called from several goroutines.
type Side struct {
	spec      Spec
	logDir    string
	log       *logFile
	temp      *proc.TempDir
	slot      *slot
	box       *sandbox.Box
	scopeLock *lock.Lock
	database  *database
	reused    atomic.Bool
	ports     atomic.Pointer[[]*port.Port]
	running   atomic.Pointer[instance]

	// lifecycle is held by Start, Restart and Close, and guards the fields below.
	lifecycle sync.Mutex
	programs  []*program // the needs, then the service
	withdraw  func()     // ends this process's way in to a confined service
	asBuilt   asBuilt
	seedOrder seedOrder
	used      bool // something has run since the files and the database were last as built
	closed    bool
}

// Build checks a commit out and builds it, or reuses an earlier build. The caller must Close the
// side. Here as in Start, a fault of the service or its config is a *Failure, and the end of ctx
// gives ctx's error.
func Build(ctx context.Context, spec Spec) (*Side, error) {
	if spec.Redactor == nil {
		spec.Redactor = redact.New()
	}
	side := &Side{spec: spec}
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
	s.hideCredentials()
	if s.temp, err = proc.NewTempDir(); err != nil {
		return err
	}
	if err := s.makeFolders(); err != nil {
		return fmt.Errorf("make the folders for %s: %w", s.spec.Name, err)
	}
	if err := s.holdScope(ctx); err != nil {
		return fmt.Errorf("open the package caches for %s: %w", s.spec.Name, err)
	}
	if err := s.reservePorts(ctx); err != nil {
		return err
	}
	if s.spec.Service.Postgres {
		if s.database, err = startDatabase(ctx, s.spec.Network); err != nil {
			return s.fail(StageNeed, err, nil)
		}
		s.spec.Redactor.Add(s.database.server.Password())
	}
	return nil
}

func (s *Side) makeFolders() (err error) {
	if s.spec.WorkDir, err = realFolder(cmp.Or(s.spec.WorkDir, filepath.Join(s.temp.Path, "work"))); err != nil {
		return err
	}
	s.spec.Trusted = s.spec.Trusted && s.spec.CacheDir != ""
	if s.spec.CacheDir, err = realFolder(cmp.Or(s.spec.CacheDir, s.spec.WorkDir)); err != nil {
		return err
	}
	if s.logDir, err = os.MkdirTemp(s.spec.WorkDir, s.spec.Name+"-"); err != nil {
		return err
	}
	if s.log, err = s.openLog("service"); err != nil {
		return err
	}
	return os.Mkdir(s.tempDir(), 0o700)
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
	s.stop()
	if s.database != nil {
		s.database.server.Stop()
	}
	release(s.ports.Load())
	s.log.close()
	defer s.scopeLock.Release()
	return errors.Join(s.releaseSlot(), s.box.Close(), s.temp.Remove())
}

func (s *Side) releaseSlot() error {
	if s.slot == nil {
		return nil
	}
	if s.slot.isKept() && s.used && s.restoreFiles(context.Background()) != nil {
		s.slot.discard()
	}
	return s.slot.release()
}

// URL is the service's address, for k6 and this process alike, with no trailing slash. Ask again
// after Start and Restart.
func (s *Side) URL() string {
	host := port.Loopbacks[0]
	if running := s.running.Load(); running != nil {
		host = running.host
	}
	return "http://" + s.ownPort().On(host)
}

// Dir is the root of the checkout. The commands run in the service's folder below it. They may have
// left links that lead anywhere, so read it through an os.Root.
func (s *Side) Dir() string { return s.slot.checkout() }

// Reused reports whether the build is an earlier run's.
func (s *Side) Reused() bool { return s.reused.Load() }

// LogPath is the file to which the service writes, across restarts. It is not redacted, and it
// shrinks to its last few megabytes when it grows too large.
func (s *Side) LogPath() string { return s.log.path }

// LogTail is the redacted end of what the service has written since it last started.
func (s *Side) LogTail() string { return s.log.tail() }

func (s *Side) serviceDir() string { return filepath.Join(s.Dir(), s.spec.Service.Dir) }
func (s *Side) tempDir() string    { return filepath.Join(s.temp.Path, "t") }

func (s *Side) openLog(name string) (*logFile, error) {
	return openLog(filepath.Join(s.logDir, name+".log"), s.spec.Redactor, maxLogBytes)
}
