package run

import (
	"context"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// A model gets this many rounds to repair requests, and this many requests in each.
const (
	mostRepairRounds    = 2
	mostRepairsPerRound = 3
)

// fixScript takes the repairs that validation found. Once those are spent, it asks the model.
func fixScript(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models) {
	for _, s := range facts.Services {
		switch {
		case s.Validation == nil:
		case s.Settled:
			draftRepairs(ctx, facts, s, w.Pair(s.Name), models)
		default:
			s.Plan.Repair(*s.Validation)
		}
		s.Validation = nil
	}
}

func draftRepairs(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair, models llm.Models) {
	refusals := s.Refusals
	s.Refusals = nil
	s.RepairRounds++
	author, ok := newAuthor(ctx, s, pair, models, facts.Guidance)
	if !ok {
		return
	}
	requests := slices.Sorted(maps.Keys(refusals))
	for _, request := range requests[:min(len(requests), mostRepairsPerRound)] {
		draft, err := author.Repair(ctx, request, refusals[request], s.Tried[request])
		keepDraft(facts, s, draft, err)
	}
}
