package run

import (
	"cmp"
	"context"

	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

const mostSurveyRepairs = 8

// survey learns what some endpoints use, on facts of its own that are not journalled.
type survey struct {
	*state.Service
	pair  *sides.Pair
	seed  uint32
	edges []usage.Edge
	// uncounted holds the operations, by index, that worked but whose queries were not seen.
	uncounted map[int]bool
}

func newSurvey(s *state.Service, pair *sides.Pair, seed uint32) *survey {
	return &survey{Service: s, pair: pair, seed: seed, uncounted: map[int]bool{}}
}

// prepare plans the requests, starts the sides, and repairs the requests as far as that needs no model.
func (v *survey) prepare(ctx context.Context) error {
	if err := scaffold(ctx, v.Service, v.pair); err != nil {
		return err
	}
	for attempt := 0; !v.Validated; attempt++ {
		if err := validateScript(ctx, v.Service, v.pair, v.seed, repairs{allowed: attempt < mostSurveyRepairs}); err != nil {
			return err
		}
		if v.Validation != nil {
			v.Plan.Repair(*v.Validation)
			v.Validation = nil
		}
	}
	return nil
}

// countTables runs the counting pass. The problem is why the databases' counters could not be read.
func (v *survey) countTables(ctx context.Context) (problem, _ error) {
	pass, err := countSides(ctx, v.Service, v.pair, nextSeed(v.Service, v.seed))
	for _, op := range countable(v.Plan) {
		if _, counted := pass.Head.Work[op.Index]; !counted && pass.Head.Kind != "" {
			v.uncounted[op.Index] = true
		}
		read, written := pass.TablesUsed(op.Index)
		v.add(op.Endpoint, usage.Reads, read)
		v.add(op.Endpoint, usage.Writes, written)
	}
	return cmp.Or(pass.Head.Err, pass.Base.Err), err
}

func (v *survey) add(e endpoint.Endpoint, kind usage.Kind, names []string) {
	for _, name := range names {
		v.edges = append(v.edges, usage.Edge{Service: v.Name, Endpoint: e, Use: usage.Use{Kind: kind, Name: v.pair.Redactor.String(name)}})
	}
}
