package sides

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// K6 is the program that sends requests to the pair, which must be up.
func (p *Pair) K6() k6.Program { return *p.workspace.program }

// WriteScript puts the plan's script in a new folder, and returns the variables that it reads.
func (p *Pair) WriteScript(plan *traffic.Plan) (dir string, env []string, err error) {
	base, head, err := p.trafficSides()
	if err != nil {
		return "", nil, err
	}
	base.URL, head.URL = withoutBasePath(base.URL, plan.Operations), withoutBasePath(head.URL, plan.Operations)
	if dir, err = p.workspace.scratch("script"); err != nil {
		return "", nil, err
	}
	return dir, plan.Env(base, head), plan.Write(dir)
}

// trafficSides says how requests reach each side.
func (p *Pair) trafficSides() (base, head traffic.Side, err error) {
	baseURL, headURL := p.URLs()
	if base, err = p.credentials.forSide(baseURL, p.BaseSide); err != nil {
		return base, head, err
	}
	head, err = p.credentials.forSide(headURL, p.HeadSide)
	base.Listener, head.Listener = p.urls, p.urls
	return base, head, err
}

// Drain waits until both sides have worked off the requests that k6 gave up on, and reports whether
// they did. It relies on a busy server taking requests in order of arrival.
func (p *Pair) Drain(ctx context.Context) bool {
	load := p.Change.Settings.Load
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(load.VUs, 8))*load.Timeout)
	defer cancel()
	base, head := p.URLs()
	return service.AwaitReady(ctx, head, p.probe(p.Head, p.HeadSide)) == nil && service.AwaitReady(ctx, base, p.probe(p.Base, p.BaseSide)) == nil
}

// probe asks a side whether it is ready. side is nil for a deployed one.
func (p *Pair) probe(recipe config.Service, side *service.Side) service.Probe {
	return service.Probe{Route: recipe.Ready, Host: service.HostIn(p.Auth.Headers, p.credentials.lookup(side)), Redactor: p.Redactor}
}
