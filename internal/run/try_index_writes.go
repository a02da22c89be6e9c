package run

import (
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

const (
	// mostWritersCounted are looked at for a write to the indexed tables, and mostWriters of those are timed.
	mostWritersCounted, mostWriters = 40, 4
	// writeTurns alternate between head with and without the indexes, so that a slow spell falls on both.
	writeTurns, writesPerTurn = 5, 20
	longestWriteRound         = 200 * time.Millisecond
)

// writeCosts times the endpoints that write to the indexed tables, on head alone. The sides' data then
// differs, so nothing can be compared after it.
func (t *indexTrial) writeCosts(ctx context.Context) (costs []report.WriteCost, _ error) {
	plan, writers, err := t.writers(ctx)
	if err != nil || len(writers) == 0 {
		return nil, err
	}
	options, err := playerOptions(t.pair, plan, nextSeed(t.s, t.seed))
	if err != nil {
		return nil, err
	}
	player, err := rounds.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	defer player.Close()

	series := make([]stats.Series, len(writers))
	slowerTurns := make([]int, len(writers))
	for range writeTurns {
		with, err := playWrites(ctx, player, writers)
		if err == nil {
			err = t.eachKept(ctx, t.drop)
		}
		if err != nil {
			return nil, err
		}
		without, err := playWrites(ctx, player, writers)
		if err == nil {
			err = t.eachKept(ctx, t.create)
		}
		if err != nil {
			return nil, err
		}
		for i := range series {
			series[i].Add(without[i], with[i])
			if stats.Median(with[i].Latencies) > stats.Median(without[i].Latencies) {
				slowerTurns[i]++
			}
		}
	}
	for i, op := range writers {
		if s := &series[i]; s.Base.Succeeded > 0 && s.Head.Requests() > 0 {
			costs = append(costs, report.WriteCost{
				Service: t.s.Name, Method: op.Method, Path: op.Path, Without: s.Base.Side(), With: s.Head.Side(), Clear: slowerTurns[i] == writeTurns,
			})
		}
	}
	return costs, nil
}

// writers finds them among the run's operations and its creators, since the change need not have reached any.
func (t *indexTrial) writers(ctx context.Context) (plan *traffic.Plan, writers []rounds.Operation, _ error) {
	plan = t.s.Plan.CreatorPlan()
	plan.Operations = slices.Concat(t.s.Plan.Operations, plan.Operations)
	var writing []int
	for index, op := range plan.Operations {
		repeats := slices.ContainsFunc(writing, func(earlier int) bool { return plan.Operations[earlier].Endpoint == op.Endpoint })
		if !op.Safe() && op.Problem == nil && !repeats && len(writing) < mostWritersCounted {
			writing = append(writing, index)
		}
	}
	pass, err := t.count(ctx, &state.Service{Script: state.Script{Plan: plan}}, writing)
	for _, index := range writing {
		if _, written := pass.TablesUsed(index); len(writers) < mostWriters && t.indexesOneOf(written) {
			writers = append(writers, rounds.Operation{Endpoint: plan.Operations[index].Endpoint, Index: index})
		}
	}
	return plan, writers, err
}

func playWrites(ctx context.Context, player *rounds.Player, writers []rounds.Operation) ([]stats.Samples, error) {
	samples := make([]stats.Samples, len(writers))
	for i, op := range writers {
		pair, err := player.Play(ctx, op, rounds.Order{Sides: []rounds.Side{rounds.Head}, Requests: writesPerTurn, Limit: longestWriteRound})
		if err != nil {
			return nil, err
		}
		samples[i] = pair.Head.Samples
	}
	return samples, nil
}
