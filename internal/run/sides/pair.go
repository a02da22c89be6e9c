package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// stage is one service's live sides.
type stage struct {
	policy.Unit
	receivers
	run      *runner
	settings *policy.Settings

	// baseSide and headSide are nil until up, and for deployed sides. A service that head added has
	// head on both.
	baseSide, headSide *service.Side
	// baseURL and headURL are set when deployed sides are up.
	baseURL, headURL string

	// baseBuilt is closed when base's first build has ended.
	baseBuilt chan struct{}

	hasSpecs           bool
	baseSpec, headSpec *openapi.Spec
}

func (r *runner) stage(name string) *stage {
	if r.stages[name] == nil {
		i := slices.IndexFunc(r.settings.Units, func(u policy.Unit) bool { return u.Name == name })
		r.stages[name] = &stage{Unit: r.settings.Units[i], run: r, settings: r.settings}
	}
	return r.stages[name]
}

// up makes both sides ready for requests.
func (st *stage) up(ctx context.Context) error {
	if st.headSide != nil || st.headURL != "" {
		return nil
	}
	// What is sure to stop the run is looked for before the minutes that a build can take.
	if _, err := st.run.k6(ctx); err != nil {
		return err
	}
	if err := st.checkSecrets(); err != nil {
		return err
	}
	began := time.Now()
	defer addTime(&st.run.facts.SetupSeconds, began)
	if st.settings.Target != nil {
		return st.reachTarget(ctx)
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return err
	}
	defer release()

	st.run.progress("building and starting " + st.describe())
	if st.baseBuilt = nil; st.OwnRecipe && !st.Added {
		st.baseBuilt = make(chan struct{})
	}
	err = st.onBoth(ctx,
		func(ctx context.Context) (err error) {
			st.baseSide, err = st.launch(ctx, "base", st.run.facts.Base, st.Base)
			return err
		},
		func(ctx context.Context) (err error) {
			st.headSide, err = st.launch(ctx, "head", st.run.facts.Head, st.Head)
			return err
		})
	if st.Added {
		st.baseSide = st.headSide
	} else if path := service.SharedOutput(st.Base, st.Head, began); path != "" && st.run.Sandbox == nil {
		err = fmt.Errorf("both sides build and start %s, so they would run the same code: have `service.build` write inside the checkout", format.Quote(path))
	}
	if err != nil {
		st.close()
	}
	return err
}

func (st *stage) launch(ctx context.Context, name, commit string, recipe config.Service) (*service.Side, error) {
	side, err := st.build(ctx, name, commit, recipe)
	if name == "base" && st.baseBuilt != nil {
		close(st.baseBuilt)
	}
	if err != nil {
		return nil, err
	}
	return side, side.Start(ctx)
}

func (st *stage) build(ctx context.Context, name, commit string, recipe config.Service) (*service.Side, error) {
	r := st.run
	dir, err := r.scratch(name)
	if err != nil {
		return nil, err
	}
	network, err := r.network(ctx)
	if err != nil {
		return nil, err
	}
	return service.Build(ctx, service.Spec{
		Name: name, Repo: r.openRepo, Commit: commit, Service: recipe, Network: network,
		WorkDir: dir, CacheDir: filepath.Join(r.DataDir, "cache"), Scope: r.cacheScope(),
		// Base's commit is on the target branch, but its recipe may be borrowed from head.
		Trusted: name == "base" && st.OwnRecipe, CachesFilled: st.baseBuilt,
		Environ: r.commandEnviron(), BuildEnviron: r.BuildEnviron, Secret: r.secret, Redactor: r.redactor,
		ExtraEnv: st.telemetryEnv(ctx, name),
	})
}

// restart gives both sides new processes and fresh data.
func (st *stage) restart(ctx context.Context) error {
	defer addTime(&st.run.facts.RestartSeconds, time.Now())
	return st.onBoth(ctx, st.baseSide.Restart, st.headSide.Restart)
}

// onBoth works on the sides at once. Head's failure fails the run, and so ends base's work, while
// base's only leaves nothing to compare with.
func (st *stage) onBoth(ctx context.Context, onBase, onHead func(context.Context) error) error {
	baseCtx, cancelBase := context.WithCancel(ctx)
	defer cancelBase()
	var baseErr error
	var working sync.WaitGroup
	if !st.Added {
		working.Go(func() { baseErr = onBase(baseCtx) })
	}
	headErr := onHead(ctx)
	if headErr != nil {
		cancelBase()
	}
	working.Wait()

	switch {
	case headErr != nil:
		return sideFailure("head", report.Error, headErr)
	case baseErr != nil:
		return sideFailure("base", report.Inconclusive, baseErr)
	default:
		return nil
	}
}

func sideFailure(side string, verdict report.Verdict, err error) error {
	failure, ok := errors.AsType[*service.Failure](err)
	if !ok {
		return err
	}
	step := "start"
	if failure.Stage == service.StageCheckout || failure.Stage == service.StageBuild {
		step = "build"
	}
	return &stop{Verdict: verdict, Reason: fmt.Sprintf("%s does not %s: %s", side, step, failure.Message), Log: failure.Log, failure: failure}
}

func (st *stage) describe() string {
	sides := "base and head"
	if st.Added {
		sides = "head"
	}
	if st.Name == "" {
		return sides
	}
	return fmt.Sprintf("%s of %s", sides, st.Name)
}

func (st *stage) urls() (base, head string) {
	if st.headSide == nil {
		return st.baseURL, st.headURL
	}
	return st.baseSide.URL(), st.headSide.URL()
}

// died reports whether either side's process has ended.
func (st *stage) died() bool {
	if st.headSide == nil {
		return false
	}
	_, base := st.baseSide.Exited()
	_, head := st.headSide.Exited()
	return base || head
}

func (st *stage) close() {
	var closing sync.WaitGroup
	for _, side := range slices.Compact([]*service.Side{st.baseSide, st.headSide}) {
		if side != nil {
			closing.Go(func() { side.Close() })
		}
	}
	closing.Wait()
	st.baseSide, st.headSide = nil, nil
}

func addTime(seconds *float64, since time.Time) { *seconds += time.Since(since).Seconds() }
