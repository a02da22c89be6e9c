package sides

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// Pair is one service's two live sides.
type Pair struct {
	policy.Unit
	Change   *change.Change
	Redactor *redact.Redactor
	// Accepted is true when a regression may have been accepted already, and so not fail the check.
	Accepted bool
	// Progress tells the user what the run is doing.
	Progress    func(line string)
	workspace   *Workspace
	credentials credentials
	Traces      *Traces

	// BaseSide and HeadSide are nil until up, and for deployed sides. A service that head added has
	// head on both.
	BaseSide, HeadSide *service.Side
	// baseURL and headURL are set when deployed sides are up.
	baseURL, headURL string

	// urls answers the URLs that generated requests hold. It is nil unless local sides are up.
	urls *traffic.Listener

	// baseBuilt is base's first build.
	baseBuilt *service.Precedent

	// Refill is set for a service that cannot be restarted on its data. Restart then calls it, on empty sides.
	Refill func(context.Context) error

	// guessing is set while a config is searched for.
	guessing bool

	hasSpecs           bool
	BaseSpec, HeadSpec *openapi.Spec
}

// Up makes both sides ready for requests.
func (p *Pair) Up(ctx context.Context) error {
	if p.HeadSide != nil || p.headURL != "" {
		return nil
	}
	// What is sure to stop the run is looked for before the minutes that a build can take.
	if _, err := p.workspace.K6(ctx); err != nil {
		return err
	}
	if err := p.credentials.check(); err != nil {
		return err
	}
	began := time.Now()
	defer func() { p.workspace.log.Setup += time.Since(began) }()
	if p.Change.Settings.Target != nil {
		return p.reachTarget(ctx)
	}
	socket, err := p.workspace.Listen(ctx)
	if err != nil {
		return err
	}
	p.urls = traffic.Serve(socket)
	err = p.buildAndStart(ctx)
	if p.Added {
		p.BaseSide = p.HeadSide
	} else if err == nil {
		err = p.makeComparable(ctx)
	}
	if err != nil {
		p.Close()
	}
	return err
}

// onBoth works on the sides at once. Head's failure fails the run, and so ends base's work, while
// base's only leaves nothing to compare with.
func (p *Pair) onBoth(ctx context.Context, onBase, onHead func(context.Context) error) error {
	baseCtx, cancelBase := context.WithCancel(ctx)
	defer cancelBase()
	var baseErr error
	var working sync.WaitGroup
	if !p.Added {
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

// sideFailure ends the run for a side that does not build or start.
func sideFailure(side string, verdict report.Verdict, err error) error {
	failure, ok := errors.AsType[*service.Failure](err)
	if !ok {
		return err
	}
	step := "start"
	if failure.Stage == service.StageCheckout || failure.Stage == service.StageBuild {
		step = "build"
	}
	return &state.Stop{Verdict: verdict, Reason: fmt.Sprintf("%s does not %s: %s", side, step, failure.Message), Log: failure.Log, Err: failure}
}

func (p *Pair) describe() string {
	sides := "base and head"
	if p.Added {
		sides = "head"
	}
	if p.Name == "" {
		return sides
	}
	return fmt.Sprintf("%s of %s", sides, p.Name)
}

// URLs are the sides' addresses. They may change with a restart.
func (p *Pair) URLs() (base, head string) {
	if p.HeadSide == nil {
		return p.baseURL, p.headURL
	}
	return p.BaseSide.URL(), p.HeadSide.URL()
}

// Died reports whether either side's process has ended.
func (p *Pair) Died() bool {
	if p.HeadSide == nil {
		return false
	}
	_, base := p.BaseSide.Exited()
	_, head := p.HeadSide.Exited()
	return base || head
}

// Close stops both sides. Up starts them again.
func (p *Pair) Close() {
	var closing sync.WaitGroup
	for _, side := range slices.Compact([]*service.Side{p.BaseSide, p.HeadSide}) {
		if side != nil {
			closing.Go(func() { side.Close() })
		}
	}
	closing.Wait()
	p.urls.Close()
	p.BaseSide, p.HeadSide, p.urls, p.Refill = nil, nil, nil, nil
}
