package run

import (
	"cmp"
	"context"

	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// compareReplies checks that both sides' handlers run and do the same work. It may leave the plan
// with nothing to time. The comparison must observe the timed rounds, and then go to applyReplies.
func compareReplies(ctx context.Context, s *state.Service, pair *sides.Pair, players *rounds.Supply) (*replies.Comparison, error) {
	pair.Progress("comparing replies")
	base, head, err := pair.Specs(ctx, nil)
	if err != nil {
		return nil, err
	}
	in := replies.Input{
		Players: players, Plan: s.Plan, BaseSpec: cmp.Or(base, head).Under(s.Prefix), HeadSpec: head.Under(s.Prefix),
		Timeout: pair.Change.Settings.Load.Timeout, Redactor: pair.Redactor,
		Never: pair.Change.Settings.Endpoints.Never,
	}
	if pair.HeadSide != nil {
		in.Restart = pair.Restart
		in.PIDs = func(side rounds.Side) []int {
			if side == rounds.Base {
				return pair.BaseSide.PIDs()
			}
			return pair.HeadSide.PIDs()
		}
	}
	return replies.Compare(ctx, in)
}

// applyReplies corrects the measured rows by what the replies showed. It comes after all else that
// changes a verdict.
func applyReplies(ctx context.Context, s *state.Service, comparison *replies.Comparison) error {
	for i := range s.Result.Endpoints {
		row := &s.Result.Endpoints[i]
		comparison.Amend(row.Operation, &row.Endpoint)
	}
	return comparison.Finish(ctx)
}
