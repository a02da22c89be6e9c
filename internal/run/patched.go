package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/rounds"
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
	if err := checkShapes(ctx, s.Plan, pair, seed, before); err != nil {
		return fix, err
	}
	if fix.Tested, err = runOwnTests(ctx, pair); err != nil {
		return fix, err
	}

	w.Progress("measuring head with the patch")
	if err := pair.Restart(ctx); err != nil {
		return fix, errors.New("with the model's patch, " + state.StopFor(err, w.Redactor).Reason)
	}
	fix.Endpoints, err = measurePatched(ctx, s, pair, seed)
	return fix, err
}

// measurePatched measures a pair whose head is patched as the run measured its own, and judges the result.
func measurePatched(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) ([]report.FixedEndpoint, error) {
	patched, err := scratchCopy(s)
	if err != nil {
		return nil, err
	}
	if err := measureSides(ctx, patched, pair, seed); err != nil {
		return nil, fmt.Errorf("the patch could not be measured: %w", err)
	}
	if patched.Result == nil {
		return nil, errors.New("with the patch, no endpoint's handler runs")
	}
	for _, after := range patched.Result.Endpoints {
		at := indexOfEndpoint(s.Result.Endpoints, after)
		if after.CausedByHead && (at < 0 || s.Result.Endpoints[at].Replies == nil) {
			return nil, fmt.Errorf("the patch changes the replies, in that %s %s", format.Quote(after.Method+" "+after.Path), after.Finding)
		}
	}
	return judgeFix(s.Name, s.Result.Endpoints, patched.Result.Endpoints)
}

// headsShapes starts head again, so that it holds the same data as the patched head will.
func headsShapes(ctx context.Context, s *state.Service, w *sides.Workspace, seed uint32) (map[int]replies.Shape, error) {
	alone := w.WithHead(w.Change.Head)
	defer alone.Close()
	pair := alone.Pair(s.Name)
	pair.Added = true
	if err := pair.Up(ctx); err != nil {
		return nil, err
	}
	return shapesOf(ctx, s.Plan, pair, seed, rounds.Head)
}

// shapesOf samples each operation that can be exercised, and keys the shapes by its index.
func shapesOf(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, seed uint32, side rounds.Side) (map[int]replies.Shape, error) {
	dir, env, err := pair.WriteScript(plan)
	if err != nil {
		return nil, err
	}
	release, err := pair.ShareMachine(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	player, err := rounds.Start(ctx, rounds.Options{
		K6: pair.K6(), Dir: dir, Env: env, Seed: seed, Users: 1, Timeout: pair.Change.Settings.Load.Timeout, Redactor: pair.Redactor,
	})
	if err != nil {
		return nil, err
	}
	defer player.Close()
	shapes := map[int]replies.Shape{}
	for _, op := range measurable(plan, pair.Change.Settings) {
		// Base's 404 for an endpoint that it lacks must not excuse the patch's.
		if op.New && side == rounds.Base {
			continue
		}
		if shapes[op.Index], err = replies.ShapeOf(ctx, player, rounds.Operation{Endpoint: op.Endpoint, Index: op.Index}, side); err != nil {
			return nil, err
		}
	}
	return shapes, nil
}

// checkShapes fails when the patched head does not answer as head did.
func checkShapes(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, seed uint32, head map[int]replies.Shape) error {
	var base map[int]replies.Shape
	patched, err := shapesOf(ctx, plan, pair, seed, rounds.Head)
	if err == nil && !pair.Added {
		base, err = shapesOf(ctx, plan, pair, seed, rounds.Base)
	}
	if err != nil {
		return fmt.Errorf("the patched head's replies could not be sampled: %w", err)
	}
	for _, index := range slices.Sorted(maps.Keys(head)) {
		if difference := replies.Difference(base[index], head[index], patched[index]); difference != "" {
			return fmt.Errorf("the model's patch changes the replies, in that %s %s", format.Quote(plan.Operations[index].String()), difference)
		}
	}
	return nil
}

func runOwnTests(ctx context.Context, pair *sides.Pair) (ran bool, err error) {
	command := cmp.Or(pair.Head.Test, pair.Base.Test)
	if command == "" {
		return false, nil
	}
	release, err := pair.ShareMachine(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	pair.Progress("running the repository's tests with the patch")
	if err := pair.HeadSide.RunCommand(ctx, command); err != nil {
		return false, fmt.Errorf("the repository's tests, %s, do not pass with the patch", format.Quote(command))
	}
	return true, nil
}
