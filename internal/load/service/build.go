package service

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
)

func (s *Side) build(ctx context.Context) (err error) {
	if s.spec.Commit, err = s.spec.Repo.Resolve(ctx, s.spec.Commit); err != nil {
		return s.spec.fail(StageCheckout, err, nil)
	}
	key, err := s.env.buildKey()
	if err != nil {
		return err
	}
	if err := s.files.claim(key); err != nil {
		return err
	}
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweeping.Go(func() { sweep(s.spec.CacheDir, maxKeptBuilds) })

	if s.files.reuse(ctx) {
		s.reused.Store(true)
		s.shell.coverToolchain() // the start command may compile
		return nil
	}
	return s.buildAfresh(ctx)
}

// rebuild starts over, on an empty database.
func (s *Side) rebuild(ctx context.Context) error {
	if err := s.database.forgetBuild(ctx); err != nil {
		return err
	}
	return s.buildAfresh(ctx)
}

// hookTrouble matches the output of a Go build that the hooks may have broken.
var hookTrouble = regexp.MustCompile(`overlay|loadgate_hook`)

// dropHooksFor takes the hooks out of later builds if they may have broken this one.
func (s *Side) dropHooksFor(failure *Failure) (dropped bool) {
	if s.shell.hooks == (hooks.Set{}) || !hookTrouble.MatchString(failure.Log) {
		return false
	}
	s.shell.hooks, s.files.slot.keepable = hooks.Set{}, false
	return true
}

func (s *Side) buildAfresh(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.reused.Store(false)
	hadBorrowed := s.files.borrowed
	committed, err := s.files.startOver(ctx)
	if err != nil {
		return err
	}
	s.shell.coverToolchain()
	if s.spec.Service.Build != "" {
		s.builds.from = time.Now()
		err := s.shell.runOnline(ctx, StageBuild, s.spec.Service.Build, s.spec.BuildEnviron)
		s.builds.to = time.Now()
		if failure, ok := errors.AsType[*Failure](err); ok {
			// A crate may hold a path into base's checkout, and is borrowed only once.
			borrowedBadly := s.files.borrowed && !hadBorrowed && !errors.Is(err, errTimedOut)
			if s.dropHooksFor(failure) || borrowedBadly {
				return s.rebuild(ctx)
			}
			failure.Message += s.shell.heldBackAdvice(failure)
		}
		if err != nil {
			return err
		}
	}
	builtData, err := s.database.rememberBuild(ctx)
	if err != nil {
		return err
	}
	s.files.rememberBuild(ctx, committed)
	s.used = false
	if !builtData { // a later run would have the files without the tables
		s.files.slot.keep(s.files.asBuilt)
	}
	return nil
}
