package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// tryPatched puts the patched commit through what a fix must pass: head's replies, the repository's
// tests, and the measurement that head failed.
func tryPatched(ctx context.Context, s *state.Service, w *sides.Workspace, commit string, seed uint32) (fix report.Fix, err error) {
	before, err := headsShapes(ctx, s, w, seed)
	if err != nil {
		return fix, fmt.Errorf("head's replies could not be sampled: %w", err)
	}

	trial := w.WithHead(commit)
	defer trial.Close()
	pair := trial.Pair(s.Name)
	if err := pair.Up(ctx); err != nil {
		return fix, errors.New("with the model's patch, " + state.StopFor(err, w.Redactor).Reason)
	}
	if err := compareReplies(ctx, s.Plan, pair, seed, before); err != nil {
		return fix, err
	}
	if fix.Tested, err = runOwnTests(ctx, pair); err != nil {
		return fix, err
	}

	w.Progress("measuring head with the patch")
	if err := pair.Restart(ctx); err != nil {
		return fix, errors.New("with the model's patch, " + state.StopFor(err, w.Redactor).Reason)
	}
	patched := &state.Service{Name: s.Name, Picks: s.Picks, Script: state.Script{Plan: s.Plan}}
	if err := measureSides(ctx, patched, pair, seed); err != nil {
		return fix, fmt.Errorf("the model's patch could not be measured: %w", err)
	}
	fix.Endpoints, err = judgeFix(s.Name, s.Result.Endpoints, patched.Result.Endpoints)
	return fix, err
}

// headsShapes starts head again, so that it holds the same data as the patched head will.
func headsShapes(ctx context.Context, s *state.Service, w *sides.Workspace, seed uint32) (map[replies.Key]replies.Shape, error) {
	alone := w.WithHead(w.Change.Head)
	defer alone.Close()
	pair := alone.Pair(s.Name)
	pair.Added = true
	if err := pair.Up(ctx); err != nil {
		return nil, err
	}
	return sample(ctx, s.Plan, pair, seed, "head")
}

func sample(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, seed uint32, sides ...string) (map[replies.Key]replies.Shape, error) {
	dir, env, err := pair.WriteScript(plan)
	if err != nil {
		return nil, err
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	request := replies.Request{K6: pair.K6(), Dir: dir, Env: env, Sides: sides, Seed: seed, Timeout: pair.Change.Settings.Load.Timeout}
	for _, op := range measurable(plan, pair.Change.Settings) {
		request.Operations = append(request.Operations, op.Index)
	}
	return replies.Sample(ctx, request)
}

func compareReplies(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, seed uint32, head map[replies.Key]replies.Shape) error {
	sides := []string{"head", "base"}
	if pair.Added {
		sides = sides[:1]
	}
	shapes, err := sample(ctx, plan, pair, seed, sides...)
	if err != nil {
		return fmt.Errorf("the patched head's replies could not be sampled: %w", err)
	}
	for _, key := range slices.SortedFunc(maps.Keys(head), func(a, b replies.Key) int { return a.Operation - b.Operation }) {
		op, base := plan.Operations[key.Operation], shapes[replies.Key{Side: "base", Operation: key.Operation}]
		// Base's 404 for an endpoint that it lacks must not excuse the patch's.
		if op.New {
			base = replies.Shape{}
		}
		if difference := replies.Difference(base, head[key], shapes[key]); difference != "" {
			return fmt.Errorf("the model's patch changes the replies, in that %s %s", format.Quote(op.String()), difference)
		}
	}
	return nil
}

func runOwnTests(ctx context.Context, pair *sides.Pair) (ran bool, err error) {
	command := cmp.Or(pair.Head.Test, pair.Base.Test)
	if command == "" {
		return false, nil
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	pair.Progress("running the repository's tests with the patch")
	if err := pair.HeadSide.RunCommand(ctx, command); err != nil {
		return false, fmt.Errorf("the repository's tests, %s, do not pass with the model's patch", format.Quote(command))
	}
	return true, nil
}
