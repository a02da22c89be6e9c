package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

const (
	defaultBuildTimeout = 15 * time.Minute
	// stopGrace lets a client such as `docker run` pass the signal on. Nothing that a side writes is
	// kept, so there is no clean shutdown to wait for.
	stopGrace = 250 * time.Millisecond
)

var errTimedOut = errors.New("did not finish")

func (s *Side) build(ctx context.Context) (err error) {
	if s.spec.Commit, err = s.spec.Repo.Resolve(ctx, s.spec.Commit); err != nil {
		return s.fail(StageCheckout, err, nil)
	}
	key, err := s.buildKey()
	if err != nil {
		return err
	}
	keepable := key != ""
	if !keepable && s.spec.Scope == "" {
		// Compilers key the user's caches by path, so the same path spares compiling what is unchanged.
		key = digest(s.spec.Name, s.spec.Repo.Dir, s.spec.Service.Dir)
	}
	if s.slot, err = claimSlot(s.spec.CacheDir, key, keepable); err != nil {
		return fmt.Errorf("make a folder for %s: %w", s.spec.Name, err)
	}
	if err := s.makeBox(); err != nil {
		return err
	}
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweeping.Go(func() { sweep(s.spec.CacheDir, maxKeptBuilds) })

	// The last user may have been killed before it could undo what its service wrote.
	if s.asBuilt, err = s.slot.load(); err == nil && s.restoreFiles(ctx) == nil {
		s.reused.Store(true)
		return s.database.forgetBuild(ctx)
	}
	return s.buildAfresh(ctx)
}

func (s *Side) buildAfresh(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.reused.Store(false)
	if err := errors.Join(s.slot.empty(), s.box.Furnish()); err != nil {
		return fmt.Errorf("clear the folder for %s: %w", s.spec.Name, err)
	}
	if err := s.database.forgetBuild(ctx); err != nil {
		return err
	}
	if err := s.checkout(ctx, s.Dir()); err != nil {
		return err
	}
	committed := scan(s.Dir())
	if err := s.seedCaches(ctx); err != nil {
		return fmt.Errorf("make the package caches for %s: %w", s.spec.Name, err)
	}
	if err := s.runBuild(ctx); err != nil {
		return err
	}
	s.markCachesFilled()
	builtData, err := s.database.rememberBuild(ctx)
	if err != nil {
		return err
	}
	s.asBuilt, s.used = asBuilt{Checkout: takeSnapshot(s.Dir(), s.slot.copies(), committed)}, false
	if s.box != nil {
		s.asBuilt.Private = takeSnapshot(s.slot.private(), s.slot.privateCopies(), nil)
	}
	if !builtData { // a later run would have the files without the tables
		s.slot.keep(s.asBuilt)
	}
	return nil
}

func (s *Side) checkout(ctx context.Context, dir string) error {
	env := append(append([]string{}, s.inherited()...), s.spec.BuildEnviron...)
	repo := s.spec.Repo
	if s.box != nil {
		repo = repo.Sealed(s.fetchInBox)
	}
	if err := repo.Checkout(ctx, s.spec.Commit, dir, env); err != nil {
		return s.fail(StageCheckout, err, nil)
	}
	if info, err := os.Stat(s.serviceDir()); err != nil || !info.IsDir() {
		return s.fail(StageCheckout, fmt.Errorf("commit %.7s has no folder %s: correct the service's dir",
			s.spec.Commit, s.spec.Service.Dir), nil)
	}
	return nil
}

func (s *Side) runBuild(ctx context.Context) error {
	if s.spec.Service.Build == "" {
		return nil
	}
	return s.runOnline(ctx, StageBuild, s.spec.Service.Build, s.spec.BuildEnviron)
}

// runToEnd runs the build, the seed or the tests.
func (s *Side) runToEnd(ctx context.Context, box *sandbox.Box, stage, script string, env []string) error {
	log, err := s.openLog(stage)
	if err != nil {
		return err
	}
	defer log.close()
	timeout, capRemedy := s.spec.Network.CapTime(cmp.Or(s.spec.Service.BuildTimeout, defaultBuildTimeout))
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var exit *proc.ExitError
	switch err := proc.Run(limited, box.Confine(s.command(script, env, log))); {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &exit):
		return s.fail(stage, fmt.Errorf("the %s command %w%s", stage, err, shellAdvice(err)), log)
	case limited.Err() != nil:
		return s.fail(stage, fmt.Errorf("the %s command %w in %s: %s", stage, errTimedOut, timeout,
			cmp.Or(capRemedy, "raise build_timeout if it needs longer")), log)
	default:
		return s.fail(stage, err, log)
	}
}

// command stops a script of several lines at its first failure, as a CI step does; otherwise a
// failed compile followed by a line that succeeds would count as a build.
func (s *Side) command(script string, env []string, log *logFile) proc.Command {
	command := proc.Shell(script)
	if strings.Contains(strings.TrimSpace(script), "\n") {
		command.Args = append([]string{"-e"}, command.Args...)
	}
	command.Dir, command.Env, command.Grace = s.serviceDir(), env, stopGrace
	command.Stdout, command.Stderr = log.file, log.file
	return command
}

// breached reports whether the sandbox stopped a program for going over a limit.
func breached(err error) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && exit.Breach != ""
}

// shellAdvice explains the statuses that the shell itself gives.
func shellAdvice(err error) string {
	var exit *proc.ExitError
	if !errors.As(err, &exit) {
		return ""
	}
	return map[int]string{
		126: " (a file is not executable: commit it after `git update-index --chmod=+x`)",
		127: " (a program was not found: install it, or commit it)",
	}[exit.Code]
}

func (s *Side) restoreFiles(ctx context.Context) error {
	if s.box != nil {
		if err := s.asBuilt.Private.restore(s.slot.private(), s.slot.privateCopies(), nil); err != nil {
			return err
		}
	}
	defer func() { _ = proc.RemoveAll(s.slot.spare()) }()
	return s.asBuilt.Checkout.restore(s.Dir(), s.slot.copies(), sync.OnceValues(func() (string, error) {
		if err := proc.RemoveAll(s.slot.spare()); err != nil {
			return "", err
		}
		return s.slot.spare(), s.checkout(ctx, s.slot.spare())
	}))
}
