package measure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// mixing is the phase that loads several operations at once, to find one that holds up another: a
// reader that keeps a lock for longer is no slower itself, and neither is the writer when it is alone.
type mixing struct {
	*measurement
	rules stats.Rules
	turns turns
	// luck is what a regression must exceed, since none is repeated on new processes.
	luck luck
	// deadline is when no further group is begun, and a faint suspicion no longer prolongs one.
	deadline time.Time
}

// mix loads groups of operations that have passed. A run that has failed already does not need it.
func (m *measurement) mix(ctx context.Context, first *session) error {
	// Requests overlap only in a closed loop, which may be more than a deployment's rate allows.
	if m.over() || m.Load.VUs < 2 || m.Load.Rate > 0 && m.Head == nil {
		return nil
	}
	operations := m.mixable()
	x := &mixing{measurement: m, rules: mixedRules(m.Thresholds, len(operations)), luck: rareLuck}
	if first.compiling {
		x.luck = compilingLuck
	}
	all := groups(operations, min(m.Load.VUs, fewTrials))
	x.deadline = time.Now().Add(max(first.spent/12, min(3*time.Second, m.Load.MaxDuration)))
	// A group with an operation that the diff reaches is worth a longer wait.
	reachedDeadline := time.Now().Add(m.Load.MaxDuration / 3)
	for i, group := range all {
		reached := slices.ContainsFunc(group, func(op Operation) bool { return !op.Broad && !op.Neighbour })
		if now := time.Now(); now.After(x.deadline) && (!reached || now.After(reachedDeadline)) {
			m.note("Only %d of %s of endpoints that share data were loaded together, for lack of time. Each endpoint was measured alone.", i, format.Count(len(all), "group"))
			break
		}
		if i == 0 {
			m.progress("loading endpoints together")
		}
		if found, err := x.examine(ctx, group); found || err != nil {
			return err
		}
	}
	return nil
}

// mixable lists the operations that work on both sides, those that the diff reaches first.
func (m *measurement) mixable() []Operation {
	operations := where(m.Operations, func(op Operation) bool { return op.Neighbour && !op.New && !op.Mended })
	for _, t := range m.trials {
		// One that saturates the service would take the whole phase, and is not known to have changed.
		const longRound = 125 * time.Millisecond
		saturates := t.pooled && t.Broad && !t.First && t.Single && t.size.perRequest > longRound && len(m.trials) > fewTrials
		if t.passed() && t.judgement.Latency != nil && t.loadable() && !t.headOnly() && !saturates {
			operations = append(operations, t.Operation)
		}
	}
	slices.SortStableFunc(operations, func(a, b Operation) int {
		return cmp.Or(trueFirst(!a.Broad, !b.Broad), trueFirst(!a.Neighbour, !b.Neighbour))
	})
	return operations
}

// mixedRules ask for a far larger slowdown than an operation alone must show. Operations that
// compete for a machine disturb one another, and any harmless change shifts who waits for whom.
func mixedRules(t config.Thresholds, operations int) stats.Rules {
	t.Latency, t.Tail, t.Floor = max(2*t.Latency, 0.5), max(2*t.Tail, 1), max(t.Floor, 5*time.Millisecond)
	return stats.Rules{Thresholds: t, Endpoints: operations, Last: true}
}

// examine loads a group, and reports whether it found a regression. One counts only when it shows a
// second time: beside a single other operation if it can, so that both are named.
func (x *mixing) examine(ctx context.Context, group []Operation) (bool, error) {
	victim, err := x.loadTogether(ctx, group, nil)
	if victim == nil || err != nil {
		return false, err
	}
	var tries [][]Operation
	if victim.Neighbour {
		// It has not been measured alone, and may need nothing beside it.
		tries = append(tries, []Operation{victim.Operation})
	}
	for _, other := range group {
		if other.Index != victim.Index {
			tries = append(tries, []Operation{victim.Operation, other})
		}
	}
	if len(group) > 2 {
		tries = append(tries, group)
	}
	for _, try := range tries {
		again, err := x.loadTogether(ctx, try, &victim.Operation)
		if again != nil {
			x.blame(again)
			return true, err
		}
		if err != nil {
			// The sides cannot go on, so the first sighting is all there is.
			x.blame(victim)
			return true, err
		}
	}
	if victim.outage != nil {
		victim.outage.once = true
		x.blame(victim)
	}
	return false, nil
}

func (x *mixing) blame(victim *trial) {
	victim.settled = true
	// A lock often holds up only some of the requests, and the median then hides what happened.
	base, head := victim.series.Base.Side(), victim.series.Head.Side()
	if j := &victim.judgement; j.By == stats.Typical && j.Tail != nil && head.P50/base.P50-1 < j.Latency.Low {
		j.By, j.Class, j.Latency = stats.Tail, report.Latency, nil
	}
	if at := x.rank(victim.Operation); at >= 0 {
		x.trials[at] = victim
	} else {
		x.trials = append(x.trials, victim)
	}
}

// loadTogether returns the trial of an operation that regresses in the group, or nil. It goes on only
// while one looks slower, so a harmless group takes a few pairs. Given only, it looks at no other.
func (x *mixing) loadTogether(ctx context.Context, group []Operation, only *Operation) (*trial, error) {
	const fewestPairs, mostPairs = 3, 40
	// A second sighting must outlast a slow spell of head's, which could also have caused the first.
	var least time.Duration
	if only != nil {
		least = x.watchFor * 2 / 3
	}
	trials := trialsTogether(group)
	judged := where(trials, func(t *trial) bool { return only == nil || t.Index == only.Index })
	// The first pair warms the operations and sizes their rounds.
	for pair := 0; pair <= mostPairs || trials[0].spent < 2*least; pair++ {
		played, down, err := x.playTogether(ctx, trials)
		if err != nil {
			return nil, err
		}
		for i, t := range trials {
			if pair > 0 || down != nil {
				t.record(played[i], x.rules)
			}
		}
		if down != nil {
			return x.victimOf(down, judged)
		}
		for _, t := range judged {
			if t.due() && t.spent >= least {
				if t.look(x.rules); t.regressed() && !x.luck.explains(t.judgement) {
					return t, nil
				}
			}
		}
		looksWorse := slices.ContainsFunc(judged, func(t *trial) bool { return t.suspicion > x.reasonToGoOn(t) && !t.hopeless() })
		if pair >= fewestPairs && !looksWorse || trials[0].spent > x.Load.MaxDuration/2 {
			break
		}
	}
	return nil, nil
}

// reasonToGoOn is the suspicion that keeps a group under load. It rises once the time is up, and further for a
// broad pick after some pairs, since one of so many always looks worse.
func (x *mixing) reasonToGoOn(t *trial) float64 {
	switch {
	case time.Now().Before(x.deadline):
		return 0.5
	case t.Broad && t.judged() && !t.judgement.Suspect && !t.regressed():
		return 2
	default:
		return 1
	}
}

func trialsTogether(group []Operation) []*trial {
	trials := make([]*trial, len(group))
	for i, op := range group {
		// A budget is for the operation alone.
		op.Budget, op.Single = config.Budget{}, false
		trials[i] = newTrial(op)
		for _, other := range group {
			if other.Endpoint != op.Endpoint && !slices.Contains(trials[i].alongside, other.String()) {
				trials[i].alongside = append(trials[i].alongside, other.String())
			}
		}
	}
	return trials
}

// victimOf returns the trial that head's outage goes on. Base's ends the group, and shows nothing.
func (x *mixing) victimOf(down *outage, trials []*trial) (*trial, error) {
	switch {
	case !down.OnHead() || x.baseWentDownLike(down):
		return nil, nil
	case down.crashed:
		return nil, x.halt(down)
	}
	victim := slices.MaxFunc(trials, func(a, b *trial) int { return cmp.Compare(a.series.Head.TimedOut, b.series.Head.TimedOut) })
	down.During, victim.outage = victim.String(), down
	return victim, nil
}

func (x *mixing) playTogether(ctx context.Context, trials []*trial) ([]rounds.Pair, *outage, error) {
	if err := x.getReady(ctx); err != nil {
		return nil, nil, err
	}
	order := rounds.Order{Sides: x.turns.next(x.random), Purpose: rounds.Timed, Users: x.Load.VUs}
	var operations []rounds.Operation
	for _, t := range trials {
		operations, order.PerUser = append(operations, t.forRounds()), append(order.PerUser, t.size.perUser)
	}
	began := time.Now()
	played, err := x.player.PlayMixed(ctx, operations, order)
	if err != nil {
		return nil, nil, err
	}
	took := time.Since(began)
	x.result.Method.LoadSeconds += took.Seconds()
	for i, perUser := range sizesTogether(played) {
		trials[i].size.perUser, trials[i].pairTime, trials[i].spent = perUser, took, trials[i].spent+took
	}
	return played, x.inspect(ctx, trials[0].String(), played...), nil
}

// sizesTogether gives each operation's users enough requests to stay busy while the slowest
// operation's send two, or one where that takes long.
func sizesTogether(played []rounds.Pair) []int {
	// With more than most, a user's one wait for the slow operation would fall beyond the p95.
	const most, longMS = 12, 100
	latencies := make([]float64, len(played))
	for i, pair := range played {
		for _, round := range []rounds.Round{pair.Base, pair.Head} {
			if len(round.Latencies) > 0 {
				latencies[i] = max(latencies[i], stat.Mean(round.Latencies, nil))
			}
		}
	}
	sizes, slowest := make([]int, len(played)), slices.Max(latencies)
	fewest := 2
	if slowest > longMS {
		fewest = 1
	}
	for i, ms := range latencies {
		if sizes[i] = fewest; ms > 0 {
			sizes[i] = int(math.Min(math.Round(float64(fewest)*slowest/ms), most))
		}
	}
	return sizes
}
