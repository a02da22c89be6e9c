package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// jvmWarmup is the least that a JVM gets. It spends its first seconds in the interpreter, where
// latency looks level and two processes of one program differ by a tenth or more.
const jvmWarmup = 15 * time.Second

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
	settings := pair.Change.Settings
	operations := measurable(s.Plan, settings)
	if len(operations) == 0 {
		return nil
	}
	if err := pair.Up(ctx); err != nil {
		return err
	}
	release, err := lock.Own(ctx)
	if err != nil {
		return err
	}
	defer release()

	test := measure.Test{
		K6: pair.K6(), Operations: operations, Seed: seed,
		Load: settings.Load, Thresholds: settings.Thresholds, Drain: pair.Drain, Redactor: pair.Redactor, OnProgress: pair.Progress,
		Script: func() (string, []string, error) { return pair.WriteScript(s.Plan) },
	}
	if pair.HeadSide != nil {
		test.Base, test.Head, test.Restart = pair.BaseSide, pair.HeadSide, pair.Restart
		if pair.BaseSide.Runs("java") {
			test.LeastWarmup = jvmWarmup
		}
		if wroteToHeadAlone(s.Plan) && !pair.Died() {
			if err := pair.Restart(ctx); err != nil {
				return err
			}
		}
	}
	observer := newProbe(ctx, pair)
	defer observer.Close()
	test.Observer = observer
	result, err := measure.Run(ctx, test)
	if err != nil {
		return err
	}
	s.Result = &result
	keepEvidence(s, pair, observer)
	return nil
}

// measurable lists the operations that can be exercised.
func measurable(plan *traffic.Plan, settings *policy.Settings) []measure.Operation {
	var operations []measure.Operation
	for index, op := range plan.Operations {
		if op.Problem == nil {
			request := settings.RequestFor(op.Endpoint)
			operations = append(operations, measure.Operation{
				Endpoint: op.Endpoint, Index: index, New: op.New, Mended: op.HeadOnly,
				Weight: cmp.Or(request.Weight, 1), Budget: request.Budget,
			})
		}
	}
	return operations
}

// wroteToHeadAlone reports whether validating a new or mended endpoint may have left head with rows that base
// lacks, which the paired endpoints would then be blamed for reading.
func wroteToHeadAlone(plan *traffic.Plan) bool {
	return slices.ContainsFunc(plan.Operations, func(op traffic.Operation) bool { return (op.New || op.HeadOnly) && !op.Safe() }) &&
		slices.ContainsFunc(plan.Operations, func(op traffic.Operation) bool { return !op.New && !op.HeadOnly && op.Problem == nil })
}
