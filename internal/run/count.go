package run

import (
	"context"
	"errors"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// fillAndCount fills the databases, and journals what the operations cost them. Once that proves a
// regression, it sets aside the operations that would keep the verdict waiting.
func fillAndCount(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) error {
	s.Counting = state.Counting{}
	counts, err := fillSides(ctx, s, pair, seed)
	small, large := counts.small, counts.screened
	if err == nil && !large.Proven {
		large, err = countSome(ctx, s.Plan, pair, nextSeed(s, seed), counters.Test{Operations: countable(s.Plan), Earlier: small})
	}
	if err != nil || pair.HeadSide == nil {
		return err
	}
	s.UnusedServer = pair.HeadSide.UnusedServer(ctx)
	if large.Head.Kind != "" || large.Head.Err != nil {
		s.Counts = new(counters.Judge(countable(s.Plan), small, large, pair.Redactor.String))
	}
	if !pair.Accepted {
		s.CutShort(pair.Change.Settings.Load)
	}
	if large.Busy {
		return pair.Restart(ctx)
	}
	return nil
}

// countSides counts what each operation costs the databases, at their present size. The pass is empty
// unless both sides have a database that the run made. Each call needs a seed of its own.
func countSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) (counters.Pass, error) {
	return countSome(ctx, s.Plan, pair, seed, counters.Test{Operations: countable(s.Plan)})
}

func countSome(ctx context.Context, plan *traffic.Plan, pair *sides.Pair, seed uint32, test counters.Test) (counters.Pass, error) {
	if pair.HeadSide == nil || pair.Added || pair.Died() || len(test.Operations) == 0 {
		return counters.Pass{}, nil
	}
	base, baseErr := countingSubject(ctx, pair.BaseSide)
	head, headErr := countingSubject(ctx, pair.HeadSide)
	if err := errors.Join(baseErr, headErr); err != nil || len(base.Databases) == 0 || len(head.Databases) == 0 {
		// The timing can still find a regression.
		return counters.Pass{Head: counters.Tally{Err: err}}, ctx.Err()
	}
	options, err := briefOptions(pair, plan, seed)
	if err != nil {
		return counters.Pass{}, err
	}
	pair.Progress("counting queries")
	test.Player, test.Base, test.Head, test.Thorough = options, base, head, pair.Accepted
	return counters.Count(ctx, test)
}

func countingSubject(ctx context.Context, side *service.Side) (counters.Subject, error) {
	databases, err := side.Databases(ctx)
	return counters.Subject{Databases: databases, ConnectPostgres: side.ConnectDatabase, StatementLog: side.StatementLog()}, err
}

// isCountable is false for an operation that only head has, which would write to head alone.
func isCountable(op traffic.Operation) bool { return op.Problem == nil && !op.New && !op.HeadOnly }

func countable(plan *traffic.Plan) []rounds.Operation {
	var operations []rounds.Operation
	for index, op := range plan.Operations {
		if isCountable(op) {
			operations = append(operations, rounds.Operation{Endpoint: op.Endpoint, Index: index})
		}
	}
	return operations
}
