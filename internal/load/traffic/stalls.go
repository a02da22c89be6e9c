package traffic

import (
	"slices"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// AddHeadStalls adds an operation, with its Problem, for each request that stalled head alone and that nothing
// would measure: a creator, a neighbour or a set-up request. It returns their endpoints.
func (p *Plan) AddHeadStalls() (added []endpoint.Endpoint) {
	for _, index := range p.Head.Stalling {
		e := p.Recipes[index].Endpoint
		onBase := slices.ContainsFunc(p.Base.Stalling, func(other int) bool { return p.Recipes[other].Key() == e.Key() })
		judged := slices.ContainsFunc(p.Operations, func(op Operation) bool { return !op.Neighbour && p.Recipes[op.Head].Key() == e.Key() })
		leftOut := slices.ContainsFunc(p.LeftOut, func(left LeftOut) bool { return left.Key() == e.Key() })
		if onBase || judged || leftOut {
			continue
		}
		problem := &Problem{
			Message:      "it was sent to prepare the test, and head, unlike base, stopped answering",
			Remedy:       "endpoints:\n  always: [" + flow(e.String()) + "]  # to measure it",
			CausedByHead: true, Final: true,
		}
		p.Operations = append(p.Operations, Operation{Endpoint: e, Base: index, Head: index, Proven: true, Problem: problem})
		added = append(added, e)
	}
	return added
}
