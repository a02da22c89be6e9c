package service

import (
	"context"
	"sync"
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
		return s.database.forgetBuild(ctx)
	}
	return s.buildAfresh(ctx)
}

func (s *Side) buildAfresh(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.reused.Store(false)
	if err := s.database.forgetBuild(ctx); err != nil {
		return err
	}
	committed, err := s.files.startOver(ctx)
	if err != nil {
		return err
	}
	if s.spec.Service.Build != "" {
		if err := s.shell.runOnline(ctx, StageBuild, s.spec.Service.Build, s.spec.BuildEnviron); err != nil {
			return err
		}
	}
	builtData, err := s.database.rememberBuild(ctx)
	if err != nil {
		return err
	}
	s.files.rememberBuild(committed)
	s.used = false
	if !builtData { // a later run would have the files without the tables
		s.files.slot.keep(s.files.asBuilt)
	}
	return nil
}
