package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
)

// jvmWarmup is the least that a JVM gets. It spends its first seconds in the interpreter, where
// latency looks level and two processes of one program differ by a tenth or more.
const jvmWarmup = 15 * time.Second

func (r *runner) runTest(ctx context.Context, s *subject, st *stage) error {
	// This service's sides are not needed again, and would only disturb the next one's.
	defer st.close()
	err := r.measureSides(ctx, s, st)
	if err != nil && ctx.Err() == nil && r.fallBackToScaffold(s) {
		st.close()
		err = r.measureSides(ctx, s, st)
	}
	return err
}

func (r *runner) measureSides(ctx context.Context, s *subject, st *stage) error {
	operations := measurable(s.Plan, st)
	if len(operations) == 0 {
		return nil
	}
	if err := st.up(ctx); err != nil {
		return err
	}
	release, err := lock.Own(ctx)
	if err != nil {
		return err
	}
	defer release()

	test := measure.Test{
		K6: *r.program, Operations: operations, Seed: r.facts.Seed,
		Load: st.settings.Load, Thresholds: st.settings.Thresholds, Drain: st.drain, Redactor: r.redactor, OnProgress: r.progress,
		Script: func() (string, []string, error) { return st.writeScript(s.Plan) },
	}
	if st.headSide != nil {
		test.Base, test.Head, test.Restart = st.baseSide, st.headSide, st.restart
		if st.baseSide.Runs("java") {
			test.LeastWarmup = jvmWarmup
		}
		if wroteToHeadAlone(s.Plan) && !st.died() {
			if err := st.restart(ctx); err != nil {
				return err
			}
		}
	}
	observer, gather := r.observe(ctx, s, st)
	defer observer.Close()
	test.Observer = observer
	result, err := measure.Run(ctx, test)
	if err != nil {
		return err
	}
	s.Result = &result
	st.collectTraces(ctx, s)
	gather()
	return nil
}

// measurable lists the operations that can be exercised.
func measurable(plan *traffic.Plan, st *stage) []measure.Operation {
	var operations []measure.Operation
	for index, op := range plan.Operations {
		if op.Problem == nil {
			request := st.settings.RequestFor(op.Endpoint)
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

// drain relies on a busy server taking requests in order of arrival.
func (st *stage) drain(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(st.settings.Load.VUs, 8))*st.settings.Load.Timeout)
	defer cancel()
	base, head := st.urls()
	return service.AwaitReady(ctx, head, st.Head.Ready) == nil && service.AwaitReady(ctx, base, st.Base.Ready) == nil
}
