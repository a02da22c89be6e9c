package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// runTest measures base against head, and gathers the evidence while the sides are up. Its file is
// not named after it, since Go would take run_test.go for a test.
func runTest(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair) error {
	defer closeUnlessIndexWanted(facts, s, pair)
	conclude := func(players *rounds.Supply) {
		announceVerdict(facts, pair.Progress)
		keepProfiles(ctx, s, pair, players)
	}
	err := measureSides(ctx, s, pair, facts.Seed, conclude)
	if err != nil && ctx.Err() == nil && s.FallBackToScaffold() {
		facts.Note("The test failed with a model's values in its requests, so it was run again without them.")
		pair.Close()
		err = measureSides(ctx, s, pair, facts.Seed, conclude)
	}
	if err == nil && s.Result != nil {
		keepTraces(ctx, facts, s, pair)
	}
	return err
}

// measureSides goes from cheap to dear: fill the databases, count their work, compare the replies, time.
// What follows a result runs while k6 is still up and the machine still the run's own.
func measureSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32, following ...func(*rounds.Supply)) error {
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
	players := newPlayers(s, pair, seed)
	defer players.Close()
	nothingLeft := func() bool { return len(measurable(s.Plan, pair.Change.Settings)) == 0 && !s.Counts.Proven() }

	if err := evenOut(ctx, s.Plan, pair, players); err != nil {
		return err
	}
	if err := fillAndCount(ctx, s, pair, seed); err != nil || nothingLeft() {
		return err
	}
	comparison, err := compareReplies(ctx, s, pair, players)
	if err != nil || nothingLeft() {
		return err
	}
	if s.Fill != nil {
		if err := evenOut(ctx, s.Plan, pair, players); err != nil {
			return err
		}
	}

	observer := newProbe(ctx, pair)
	defer observer.Close()
	result, err := timeSides(ctx, s, pair, players, seed, observer, comparison)
	if err != nil {
		return err
	}
	s.Result = &result
	s.ApplyCounts()
	s.ApplyFill()
	if err := applyReplies(ctx, s, comparison); err != nil {
		return err
	}
	keepEvidence(s, pair, observer)
	for _, follow := range following {
		follow(players)
	}
	return nil
}

// evenOut restarts the sides when a new or mended endpoint may have left head with rows that base
// lacks, which the paired endpoints would then be blamed for reading.
func evenOut(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, players *rounds.Supply) error {
	headOnly := func(op traffic.Operation) bool { return op.New || op.HeadOnly }
	wrote := slices.ContainsFunc(slices.Concat(plan.Operations, plan.Creators), func(op traffic.Operation) bool { return headOnly(op) && !op.Safe() })
	paired := slices.ContainsFunc(plan.Operations, func(op traffic.Operation) bool { return !headOnly(op) && op.Problem == nil })
	if pair.HeadSide == nil || !wrote || !paired || pair.Died() {
		return nil
	}
	players.Close()
	return pair.Restart(ctx)
}
