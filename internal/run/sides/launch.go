package sides

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// buildAndStart keeps other runs from measuring during the builds and the first moments of the start,
// which are work. What follows is mostly waiting, for as long as the config says, and holds no lock.
func (p *Pair) buildAndStart(ctx context.Context) error {
	working, done := context.WithCancel(ctx)
	defer done()
	release, err := p.ShareMachine(working)
	if err != nil {
		return err
	}
	defer release()

	p.Progress("building and starting " + p.describe())
	if p.baseBuilt = nil; p.OwnRecipe && !p.Added {
		p.baseBuilt = service.NewPrecedent()
	}
	built := make(chan struct{})
	defer p.waitWithoutMachine(built, done)()
	var building atomic.Int32
	if building.Store(2); p.Added {
		building.Store(1)
	}
	launch := func(ctx context.Context, name, commit string, recipe config.Service) (*service.Side, error) {
		side, err := p.build(ctx, name, commit, recipe)
		if name == "base" && p.baseBuilt != nil {
			p.baseBuilt.End(side)
		}
		if building.Add(-1) == 0 {
			close(built)
		}
		if err != nil {
			return nil, err
		}
		return side, side.Start(ctx)
	}
	return p.onBoth(ctx,
		func(ctx context.Context) (err error) {
			p.BaseSide, err = launch(ctx, "base", p.Change.Base, p.Base)
			return err
		},
		func(ctx context.Context) (err error) {
			p.HeadSide, err = launch(ctx, "head", p.Change.Head, p.Head)
			return err
		})
}

// waitWithoutMachine calls release, and says so, if the sides are not ready soon after they are built.
// The caller calls end once they are ready, or have failed.
func (p *Pair) waitWithoutMachine(built <-chan struct{}, release func()) (end func()) {
	const busyStart = time.Second
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		<-built
		select {
		case <-ended:
		case <-time.After(busyStart):
			release()
			p.Progress("waiting for " + p.describe() + " to become ready")
			<-ended
			p.Progress("the start has ended")
		}
	})
	return func() { close(ended); watching.Wait() }
}

func (p *Pair) build(ctx context.Context, name, commit string, recipe config.Service) (*service.Side, error) {
	w := p.workspace
	dir, err := w.scratch(name)
	if err != nil {
		return nil, err
	}
	network, err := w.network(ctx)
	if err != nil {
		return nil, err
	}
	var taps *service.Taps
	if name == "head" {
		taps = w.Taps
	}
	return service.Build(ctx, service.Spec{
		Name: name, Repo: w.Change.Repo, Commit: commit, Service: recipe, Network: network,
		Headers: p.Auth.Headers, SignUp: p.Auth.SignUp, Guessed: p.guessing,
		WorkDir: dir, CacheDir: filepath.Join(w.DataDir, "cache"), Scope: w.cacheScope(),
		// Base's commit is on the target branch, but its recipe may be borrowed from head.
		Trusted: name == "base" && p.OwnRecipe || w.KeepsHead, Base: p.baseBuilt,
		Environ: w.commandEnviron(), BuildEnviron: w.BuildEnviron, Secret: w.secret, Redactor: w.Redactor,
		ExtraEnv: p.Traces.env(ctx, name), Taps: taps,
	})
}
