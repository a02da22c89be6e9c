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

// MarkProblems returns a function that forgets the final problems and the stalls that arise on base from now on. It is
// for when the rows that caused them are taken away again.
func (p *Plan) MarkProblems() (forget func()) {
	onBase, onHead := slices.Clone(p.Base.Stalling), slices.Clone(p.Head.Stalling)
	hadProblem := make([]bool, len(p.Operations))
	for i, op := range p.Operations {
		hadProblem[i] = op.Problem != nil
	}
	return func() {
		// A stall of head's alone is the change's doing.
		p.Head.Stalling = slices.DeleteFunc(p.Head.Stalling, func(recipe int) bool {
			return !slices.Contains(onHead, recipe) && slices.Contains(p.Base.Stalling, recipe)
		})
		p.Base.Stalling = slices.Clone(onBase)
		for i := range p.Operations {
			if op := &p.Operations[i]; op.Problem != nil && op.Problem.Final && op.Problem.OnBase && (i >= len(hadProblem) || !hadProblem[i]) {
				op.Problem = nil
			}
		}
	}
}
