package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// runTest measures base against head, and gathers the evidence while the sides are up. Its file is
// not named after it, since Go would take run_test.go for a test.
func runTest(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair) error {
	// This service's sides are not needed again, and would only disturb the next one's.
	defer pair.Close()
	err := measureSides(ctx, s, pair, facts.Seed)
	if err != nil && ctx.Err() == nil && s.FallBackToScaffold() {
		facts.Note("The test failed with a model's values in its requests, so it was run again without them.")
		pair.Close()
		err = measureSides(ctx, s, pair, facts.Seed)
	}
	if err == nil && s.Result != nil {
		keepTraces(ctx, facts, s, pair)
	}
	return err
}

func measureSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) error {
	if len(s.Plan.Operations) == 0 {
		return nil
	}
	if err := pair.Up(ctx); err != nil {
		return err
	}
	release, err := pair.OwnMachine(ctx)
	if err != nil {
		return err
	}
	defer release()

	if pair.HeadSide != nil && wroteToHeadAlone(s.Plan) && !pair.Died() {
		if err := pair.Restart(ctx); err != nil {
			return err
		}
	}
	small, err := fillSides(ctx, s, pair, seed)
	if err != nil {
		return err
	}
	if len(measurable(s.Plan, pair.Change.Settings)) == 0 {
		return nil
	}
	counted, err := countSides(ctx, s, pair, seed+1000)
	if err != nil {
		return err
	}
	judgeCounts(ctx, s, pair, small, counted)
	observer := newProbe(ctx, pair)
	defer observer.Close()
	result, err := timeSides(ctx, s, pair, seed, observer)
	if err != nil {
		return err
	}
	s.Result = &result
	s.ApplyCounts()
	s.ApplyFill()
	keepEvidence(s, pair, observer)
	return nil
}

// wroteToHeadAlone reports whether validating a new or mended endpoint may have left head with rows that base
// lacks, which the paired endpoints would then be blamed for reading.
func wroteToHeadAlone(plan *traffic.Plan) bool {
	return slices.ContainsFunc(plan.Operations, func(op traffic.Operation) bool { return (op.New || op.HeadOnly) && !op.Safe() }) &&
		slices.ContainsFunc(plan.Operations, func(op traffic.Operation) bool { return !op.New && !op.HeadOnly && op.Problem == nil })
}
