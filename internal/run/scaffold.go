package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// scaffold plans the requests from the spec, with no model.
func scaffold(ctx context.Context, s *state.Service, pair *sides.Pair) (err error) {
	if s.Plan, err = newPlan(ctx, s, pair); err != nil {
		return err
	}
	return noteLeftOut(s, s.Plan.LeftOut)
}

// noteLeftOut lists endpoints that the plan leaves out, and stops a service that has no others.
func noteLeftOut(s *state.Service, leftOut []traffic.LeftOut) error {
	for _, left := range leftOut {
		s.LeaveOut(left.Endpoint, left.Reason)
	}
	if !slices.ContainsFunc(s.Plan.Operations, func(op traffic.Operation) bool { return !op.Neighbour }) {
		return state.Stopf(report.Inconclusive, "every endpoint that the change reaches is left out")
	}
	return nil
}

func newPlan(ctx context.Context, s *state.Service, pair *sides.Pair) (*traffic.Plan, error) {
	base, head, err := pair.Specs(ctx, nil)
	if err != nil {
		return nil, err
	}
	settings := pair.Change.Settings
	input := traffic.Input{
		Base: cmp.Or(base, head).Under(s.Prefix), Head: head.Under(s.Prefix), Policy: settings.Policy, Routes: s.Routes,
		Creators: settings.Data.Fill && settings.Target == nil && !pair.Added, Offline: pair.Offline(),
	}
	input.Policy.Auth = pair.Auth
	code, err := reachedCode(ctx, pair.Change, s.Picks)
	if err != nil {
		return nil, err
	}
	for i, p := range s.Picks {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: p.Endpoint, New: p.New, Requested: p.Requested, Broad: p.Broad, Code: code[i]})
	}
	if input.Bodies, err = handlerBodies(ctx, pair.Change, s.Handlers); err != nil {
		return nil, err
	}
	if input.Recorded, err = settings.Recorded(ctx, pair.Change.Repo); err != nil {
		return nil, err
	}
	if settings.Target == nil && !pair.Added {
		input.Picks = append(input.Picks, neighbours(input)...)
	}
	if target := settings.Target; target != nil {
		input.Allow = func(method string) bool {
			return endpoint.Endpoint{Method: method}.Safe() || slices.Contains(target.Methods, method)
		}
	}
	if input.Functions, err = pair.Change.UserFunctions(ctx); err != nil {
		return nil, err
	}
	return traffic.New(ctx, input)
}

// neighbours are a few unpicked endpoints that both sides have, for the mixed phase to load beside the picks.
func neighbours(in traffic.Input) []traffic.Pick {
	var picked, shared []endpoint.Endpoint
	for _, p := range in.Picks {
		picked = append(picked, p.Endpoint)
	}
	for _, op := range in.Head.All() {
		_, onBase := in.Base.Lookup(op.Endpoint)
		if onBase && !slices.ContainsFunc(in.Policy.Endpoints.Never, func(never endpoint.Pattern) bool { return never.Match(op.Endpoint) }) {
			shared = append(shared, op.Endpoint)
		}
	}
	if in.Head == nil {
		shared = in.Routes
	}
	var picks []traffic.Pick
	for _, e := range measure.Neighbours(picked, shared) {
		picks = append(picks, traffic.Pick{Endpoint: e, Neighbour: true})
	}
	return picks
}
