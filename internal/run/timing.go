package run

import (
	"cmp"
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// jvmWarmup is the least that a JVM gets. It spends its first seconds in the interpreter, where
// latency looks level and two processes of one program differ by a tenth or more.
const jvmWarmup = 15 * time.Second

// timeSides runs the timed rounds on a pair that is up.
func timeSides(ctx context.Context, s *state.Service, pair *sides.Pair, players *rounds.Supply, seed uint32, probe rounds.Observer, comparison *replies.Comparison) (measure.Result, error) {
	test := timingOf(s, pair, players, seed, probe, comparison)
	for i, op := range test.Operations {
		test.Operations[i].Lone = comparison.Lone(op.Index)
	}
	result, err := measure.Run(ctx, test)
	result.Method.K6 = pair.K6().Version
	return result, err
}

func timingOf(s *state.Service, pair *sides.Pair, players *rounds.Supply, seed uint32, observers ...rounds.Observer) measure.Test {
	settings := pair.Change.Settings
	test := measure.Test{
		Players: players, Operations: withSuspicions(s, measurable(s.Plan, settings)), Seed: seed, Observers: observers, Thorough: pair.Accepted,
		Load: s.TimingLoad(settings.Load), Thresholds: settings.Thresholds, Drain: pair.Drain, Redactor: pair.Redactor, OnProgress: pair.Progress,
	}
	if pair.HeadSide != nil {
		test.Base, test.Head, test.Restart = pair.BaseSide, pair.HeadSide, pair.Restart
		if pair.BaseSide.Runs("java") {
			test.LeastWarmup = jvmWarmup
		}
	}
	return test
}

// measurable lists the operations that can be exercised.
func measurable(plan *traffic.Plan, settings *policy.Settings) []measure.Operation {
	var operations []measure.Operation
	for index, op := range plan.Operations {
		if op.Problem == nil {
			request := settings.RequestFor(op.Endpoint)
			operations = append(operations, measure.Operation{
				Endpoint: op.Endpoint, Variant: op.Variant, Index: index, New: op.New, Mended: op.HeadOnly, Neighbour: op.Neighbour,
				Weight: cmp.Or(request.Weight, 1), Budget: request.Budget,
			})
		}
	}
	return operations
}

// withSuspicions adds to the operations what the diff and the counts have shown of them.
func withSuspicions(s *state.Service, operations []measure.Operation) []measure.Operation {
	broad := map[endpoint.Endpoint]bool{}
	for _, pick := range s.Picks {
		broad[pick.Endpoint] = pick.Broad
	}
	for i := range operations {
		op := &operations[i]
		counted := s.Counts.Of(op.Index)
		op.Broad, op.First, op.Faulty, op.Tables = broad[op.Endpoint], counted.Differs, counted.Fault != nil, counted.Tables
		op.ExtraQueries = counted.ExtraQueries
		// The counts show that the change reaches it after all, and its fault needs a row.
		op.Neighbour = op.Neighbour && !op.Faulty
	}
	return operations
}
