package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// A read takes turns among a few ids. Behind a cache, only the warm-up meets the code that fetches
// them, while real clients, with many more ids, meet it all the time.

// firstRequests sums up the mean latencies of an operation's first pairs, in milliseconds.
type firstRequests struct {
	pairs      int
	base, head float64
}

func (f *firstRequests) add(played rounds.Pair) {
	const mostPairs = 2
	if f.pairs < mostPairs && len(played.Base.Latencies) > 0 && len(played.Head.Latencies) > 0 {
		f.pairs++
		f.base, f.head = f.base+stat.Mean(played.Base.Latencies, nil), f.head+stat.Mean(played.Head.Latencies, nil)
	}
}

// mayMissSlowly reports whether a read by id has passed, though head was far slower on its first requests.
func (t *trial) mayMissSlowly() bool {
	const leastGap = 10 // ms
	return t.judgement.Verdict == report.Pass && t.Safe() && strings.Contains(t.Path, "{") && t.first.head > 2*t.first.base+leastGap
}

// checkMisses sends such reads to new processes, one request at a time. A head that is only slow to
// start is then slow once, and one whose cache misses cost more is slow for every id.
func (m *measurement) checkMisses(ctx context.Context) error {
	const sightings = 2
	if m.Restart == nil || m.over() {
		return nil
	}
	suspects := where(m.trials, (*trial).mayMissSlowly)
	slices.SortStableFunc(suspects, func(a, b *trial) int { return cmp.Compare(b.first.head/b.first.base, a.first.head/a.first.base) })
	suspects = suspects[:min(len(suspects), fewTrials)]
	for sighting := 0; sighting < sightings && len(suspects) > 0; sighting++ {
		m.progress("restarting both sides to time requests that no cache holds")
		if err := m.restart(ctx); err != nil {
			return fmt.Errorf("restarting the sides to empty their caches: %w", err)
		}
		for i, suspect := range suspects {
			var err error
			if suspects[i], err = m.timeMisses(ctx, suspect.Operation); err != nil {
				return err
			}
		}
		suspects = where(suspects, func(t *trial) bool { return t.judgement.Class == report.Latency && t.judgement.By == stats.Typical })
	}
	for _, t := range suspects {
		m.trials[m.rank(t.Operation)], m.result.Method.Restarted = t, true
	}
	return nil
}

// timeMisses has too few pairs for any verdict but that head is several times slower on nearly every request.
func (m *measurement) timeMisses(ctx context.Context, op Operation) (*trial, error) {
	op.Single = false
	t, rules := newTrial(op), mixedRules(m.Thresholds, len(m.trials))
	t.settled, t.uncached = true, true
	// The first request loads what the handler needs, and is not timed.
	for pair, requests := range []int{1, 3, 3, 3} {
		if err := m.getReady(ctx); err != nil {
			return nil, err
		}
		played, err := m.player.Play(ctx, op.forRounds(), rounds.Order{Sides: t.turns.next(m.random), Purpose: rounds.Warmup, Users: 1, Requests: requests})
		if err != nil {
			return nil, err
		}
		if down := m.inspect(ctx, op.String(), played); down != nil && down.crashed && down.OnHead() {
			return nil, m.halt(down)
		} else if down != nil {
			return t, nil
		}
		if pair > 0 {
			t.record(played, rules)
		}
	}
	t.look(rules)
	return t, nil
}
