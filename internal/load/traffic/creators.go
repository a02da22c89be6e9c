package traffic

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// maxCreators bounds the time that is spent on operations that nobody asked to test.
const maxCreators = 80

// CreatorPlan is a plan whose operations are the creators that work on both sides, parents first.
// Write and play it as any other. It shares its recipes with p.
func (p *Plan) CreatorPlan() *Plan {
	view := *p
	view.Operations = slices.DeleteFunc(append([]Operation{}, p.Creators...), func(op Operation) bool { return !op.Sound })
	view.Creators, view.Variants, view.LeftOut = nil, nil, nil
	return &view
}

// addCreators plans the creating operations that both sides have, so that both can get the same rows.
func (p *planner) addCreators(ctx context.Context) error {
	if !p.in.Creators {
		return nil
	}
	onHead := map[string]bool{}
	for _, e := range p.head.catalog.Creators() {
		onHead[e.Key()] = true
	}
	shared := slices.DeleteFunc(p.base.catalog.Creators(), func(e endpoint.Endpoint) bool { return !onHead[e.Key()] })
	shared = shared[:min(len(shared), maxCreators)]

	visited := map[endpoint.Endpoint]bool{}
	var visit func(endpoint.Endpoint)
	visit = func(e endpoint.Endpoint) {
		if visited[e] || !slices.Contains(shared, e) || ctx.Err() != nil {
			return
		}
		visited[e] = true
		op := p.operation(Pick{Endpoint: e}, e)
		for _, parent := range p.plan.Recipes[op.Base].SetUps() {
			visit(parent)
		}
		p.plan.Creators = append(p.plan.Creators, op)
	}
	for _, e := range shared {
		visit(e)
	}
	return ctx.Err()
}
