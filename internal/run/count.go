package run

import (
	"context"
	"errors"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
)

// countingBudget bounds one pass. The operations that it leaves out are still timed.
const countingBudget = 45 * time.Second

// countSides counts what each operation costs the databases, at their present size. The pass is empty
// unless both sides have a database that the run made. Each call needs a seed of its own.
func countSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) (counters.Pass, error) {
	operations := countable(s.Plan)
	if pair.HeadSide == nil || pair.Added || pair.Died() || len(operations) == 0 {
		return counters.Pass{}, nil
	}
	base, baseErr := countingSubject(ctx, pair.BaseSide)
	head, headErr := countingSubject(ctx, pair.HeadSide)
	if err := errors.Join(baseErr, headErr); err != nil || len(base.Databases) == 0 || len(head.Databases) == 0 {
		// The timing can still give a verdict.
		return counters.Pass{Head: counters.Tally{Err: err}}, ctx.Err()
	}
	dir, env, err := pair.WriteScript(s.Plan)
	if err != nil {
		return counters.Pass{}, err
	}
	pair.Progress("counting the queries of " + format.Count(len(operations), "request"))
	return counters.Count(ctx, counters.Test{
		Player: rounds.Options{K6: pair.K6(), Dir: dir, Env: env, Seed: seed, Timeout: pair.Change.Settings.Load.Timeout, Redactor: pair.Redactor},
		Base:   base, Head: head, Operations: operations, Budget: countingBudget,
	})
}

func countingSubject(ctx context.Context, side *service.Side) (counters.Subject, error) {
	databases, err := side.Databases(ctx)
	return counters.Subject{Databases: databases, ConnectPostgres: side.ConnectDatabase, StatementLog: side.StatementLog()}, err
}

// countable lists the operations that work on both sides. One that only head has would write to head alone.
func countable(plan *traffic.Plan) []rounds.Operation {
	var operations []rounds.Operation
	for index, op := range plan.Operations {
		if op.Problem == nil && !op.New && !op.HeadOnly {
			operations = append(operations, rounds.Operation{Endpoint: op.Endpoint, Index: index})
		}
	}
	return operations
}

// judgeCounts journals what the passes show. small is the zero Pass where the data could not be made to grow.
func judgeCounts(ctx context.Context, s *state.Service, pair *sides.Pair, small, large counters.Pass) {
	s.Counting = state.Counting{}
	if pair.HeadSide == nil {
		return
	}
	s.UnusedServer = pair.HeadSide.UnusedServer(ctx)
	if large.Head.Kind != "" || large.Head.Err != nil {
		s.Counts = new(counters.Judge(countable(s.Plan), small, large, pair.Redactor.String))
	}
}
