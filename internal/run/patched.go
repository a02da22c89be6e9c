package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// tryPatched puts the patched commit through what a fix must pass: head's replies, the repository's
// tests, and the measurement that head failed.
func (r *runner) tryPatched(ctx context.Context, s *subject, commit string) (fix report.Fix, err error) {
	before, err := r.headsShapes(ctx, s)
	if err != nil {
		return fix, fmt.Errorf("head's replies could not be sampled: %w", err)
	}

	trial := r.withHead(commit)
	defer trial.close()
	st := trial.stage(s.Name)
	if err := st.up(ctx); err != nil {
		return fix, errors.New("with the model's patch, " + r.stopFor(err).Reason)
	}
	if err := st.compareReplies(ctx, s, before); err != nil {
		return fix, err
	}
	if fix.Tested, err = st.runTests(ctx); err != nil {
		return fix, err
	}

	r.progress("measuring head with the patch")
	if err := st.restart(ctx); err != nil {
		return fix, errors.New("with the model's patch, " + r.stopFor(err).Reason)
	}
	patched := &subject{Name: s.Name, Picks: s.Picks, Plan: s.Plan}
	if err := trial.measureSides(ctx, patched, st); err != nil {
		return fix, fmt.Errorf("the model's patch could not be measured: %w", err)
	}
	fix.Endpoints, err = judgeFix(s.Name, s.Result.Endpoints, patched.Result.Endpoints)
	return fix, err
}

// withHead is a runner for the same run with another head. Its facts are thrown away.
func (r *runner) withHead(commit string) *runner {
	other := newRunner(r.Options)
	other.redactor, other.openRepo, other.settings = r.redactor, r.openRepo, r.settings
	other.facts = facts{Commits: r.facts.Commits, Seed: r.facts.Seed}
	other.facts.Head = commit
	return other
}

// headsShapes starts head again, so that it holds the same data as the patched head will.
func (r *runner) headsShapes(ctx context.Context, s *subject) (map[replies.Key]replies.Shape, error) {
	alone := r.withHead(r.facts.Head)
	defer alone.close()
	st := alone.stage(s.Name)
	st.Added = true
	if err := st.up(ctx); err != nil {
		return nil, err
	}
	return st.sample(ctx, s, "head")
}

func (st *stage) sample(ctx context.Context, s *subject, sides ...string) (map[replies.Key]replies.Shape, error) {
	dir, env, err := st.writeScript(s.Plan)
	if err != nil {
		return nil, err
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	request := replies.Request{K6: *st.run.program, Dir: dir, Env: env, Sides: sides, Seed: st.run.facts.Seed, Timeout: st.settings.Load.Timeout}
	for _, op := range measurable(s.Plan, st) {
		request.Operations = append(request.Operations, op.Index)
	}
	return replies.Sample(ctx, request)
}

func (st *stage) compareReplies(ctx context.Context, s *subject, head map[replies.Key]replies.Shape) error {
	sides := []string{"head", "base"}
	if st.Added {
		sides = sides[:1]
	}
	shapes, err := st.sample(ctx, s, sides...)
	if err != nil {
		return fmt.Errorf("the patched head's replies could not be sampled: %w", err)
	}
	for _, key := range slices.SortedFunc(maps.Keys(head), func(a, b replies.Key) int { return a.Operation - b.Operation }) {
		op, base := s.Plan.Operations[key.Operation], shapes[replies.Key{Side: "base", Operation: key.Operation}]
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

func (st *stage) runTests(ctx context.Context) (ran bool, err error) {
	command := cmp.Or(st.Head.Test, st.Base.Test)
	if command == "" {
		return false, nil
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	st.run.progress("running the repository's tests with the patch")
	if err := st.headSide.RunCommand(ctx, command); err != nil {
		return false, fmt.Errorf("the repository's tests, %s, do not pass with the model's patch", format.Quote(command))
	}
	return true, nil
}

// judgeFix accepts a patch that helps every endpoint that regressed, and harms no other.
func judgeFix(service string, head, patched []measure.Measured) ([]report.FixedEndpoint, error) {
	// Head may have died, or run out of time, before an endpoint's turn.
	for _, after := range patched {
		if at := indexOfEndpoint(head, after); after.Verdict == report.Regression && (at < 0 || head[at].Verdict != report.Regression) {
			return nil, fmt.Errorf("the model's patch does harm, since with it %s %s", format.Quote(after.Method+" "+after.Path), after.Finding)
		}
	}
	var fixed []report.FixedEndpoint
	for _, before := range head {
		name := format.Quote(before.Method + " " + before.Path)
		at := indexOfEndpoint(patched, before)
		if at < 0 {
			return nil, fmt.Errorf("the measurement with the model's patch ended before it reached %s", name)
		}
		switch after := patched[at].Endpoint; {
		case before.Verdict != report.Regression:
		case !helped(before.Endpoint, after):
			return nil, fmt.Errorf("the model's patch was measured and does not help, since with it %s %s", name, after.Finding)
		default:
			fixed = append(fixed, report.FixedEndpoint{
				Service: service, Method: after.Method, Path: after.Path, Base: after.Base, Head: before.Head, Fixed: after.Head, Finding: after.Finding,
			})
		}
	}
	return fixed, nil
}

func indexOfEndpoint(rows []measure.Measured, row measure.Measured) int {
	return slices.IndexFunc(rows, func(e measure.Measured) bool { return e.Method == row.Method && e.Path == row.Path })
}

// helped is true of a pass, and of a result that leaves at most a quarter of the regression with no
// other in its place.
func helped(before, after report.Endpoint) bool {
	shrank := func(was, is *report.Change) bool { return was != nil && is != nil && is.High < was.Low/4 }
	rose := func(change *report.Change) bool { return change != nil && change.Low > 0 }
	switch {
	case after.Verdict == report.Pass:
		return true
	case after.Verdict == report.Regression && after.Class != before.Class:
		return false
	case before.Class == report.Latency && rose(before.Latency):
		return shrank(before.Latency, after.Latency) && (after.Verdict != report.Regression || !rose(after.Tail) || shrank(before.Tail, after.Tail))
	case before.Class == report.Latency:
		return after.Verdict != report.Regression && shrank(before.Tail, after.Tail)
	case before.Class == report.Throttling, before.Class == report.Timeouts, before.Class == report.Errors:
		return after.Verdict != report.Regression && shrank(before.Errors, after.Errors)
	default:
		return false
	}
}
