package measure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// luck is how much slower than its twin a process can be, in its typical latency and in its p95.
// Memory layout and the JIT's choices last as long as the process, so no number of pairs averages
// them out: only new processes do.
type luck struct{ typical, tail float64 }

var (
	// usualLuck is often seen, and rareLuck is about the most that is.
	usualLuck = luck{typical: 0.08, tail: 0.40}
	rareLuck  = luck{typical: 0.25, tail: 1.00}
	// compilingLuck applies to a runtime that needed a long warm-up.
	compilingLuck = luck{typical: 0.60, tail: 2.00}
	// earlyLuck applies until the sides have been watched in full, since a slow spell can last that long.
	earlyLuck = luck{typical: 1, tail: 2}
	// wideLuck applies to one of many operations. Its pairs come close together, and among so many
	// some will fall within a slow spell of head's, such as a long collection.
	wideLuck = luck{typical: 4, tail: 8}
)

// covers reports whether the trial's regression may be no more than luck. The pairs of one that was watched
// lie far apart, even among many operations.
func (l luck) covers(t *trial) bool {
	// Where many operations write, the sides' data drifts apart, and one side may come to lack what a request names.
	if head := &t.series.Head; l == wideLuck && t.Broad && t.regressed() && t.judgement.By == stats.Failures && 2*head.Refused > head.Failed() {
		return true
	}
	if l == wideLuck && t.watched {
		l = compilingLuck
	}
	return luck{l.typical + t.excused, l.tail + t.excused}.explains(t.judgement)
}

// explains reports whether the regression may be no more than luck.
func (l luck) explains(j stats.Judgement) bool {
	if j.Verdict != report.Regression {
		return false
	}
	switch {
	case j.By == stats.Typical && j.Growth != nil:
		// A slow spell at the end of the pairs looks like growth, so it takes more to be sure of.
		return min(j.Latency.Estimate, j.Growth.Estimate) < 4*l.typical
	case j.By == stats.Typical:
		return j.Latency.Low < l.typical
	case j.By == stats.Tail:
		return j.Tail.Low < l.tail
	default:
		return false
	}
}

// allowances has an entry for each repeat: a regression that it explains is measured again.
func (s *session) allowances() []luck {
	switch {
	case s.wide() && s.compiling:
		return []luck{wideLuck, compilingLuck, rareLuck}
	case s.wide():
		// Of many operations, some are unlucky twice.
		return []luck{wideLuck, usualLuck, usualLuck}
	case s.compiling:
		return []luck{compilingLuck, rareLuck}
	default:
		return []luck{rareLuck, usualLuck}
	}
}

// confirm measures small regressions again on new processes, whose verdict replaces the first.
// Where the config fixes max_duration, the repeats share one more of it.
func (m *measurement) confirm(ctx context.Context, first *session) error {
	allowances := first.allowances()
	if m.Restart == nil {
		if len(m.doubtful(rareLuck)) > 0 {
			m.note("Deployed sides cannot be restarted, so a small slowdown was not confirmed on new processes.")
		}
		if !first.wide() {
			return nil
		}
		// A slow spell passes without a restart.
		allowances = allowances[:1]
	}
	if err := m.confirmLeak(ctx); err != nil {
		return err
	}

	left := m.Load.MaxDuration
	for attempt, allowance := range allowances {
		doubtful := m.doubtful(allowance)
		// What has been seen twice stands, once another regression has settled the run's verdict.
		settled := len(where(m.trials, (*trial).regressed)) > len(doubtful)
		if len(doubtful) == 0 || attempt > 0 && (settled || left < m.watchFor) {
			break
		}
		repeats, buildLuck := make([]*trial, len(doubtful)), m.buildLuck(first.compiling)
		for i, at := range doubtful {
			op := m.trials[at].Operation
			if op.Broad && !op.First {
				op.buildLuck = buildLuck
			}
			repeats[i] = newTrial(op)
		}
		s, err := m.repeat(ctx, slices.Concat(repeats, m.writersFor(repeats)), left)
		if s == nil {
			return err
		}
		for i, at := range doubtful {
			m.adopt(at, repeats[i], attempt > 0)
		}
		if err != nil {
			return err
		}
		if m.Load.MaxDurationSet {
			left -= s.spent
		}
	}
	return nil
}

// buildLuck allows for what no restart draws again. Two builds of the same code can differ by a few percent on some
// endpoint, and the slowest of a whole service is likely to be that one. It does not explain a slowdown of most of them.
// A runtime that compiles as it goes draws so much luck at each start that one of many endpoints loses every draw.
func (m *measurement) buildLuck(compiling bool) float64 {
	var changes []float64
	for _, t := range m.trials {
		if t.judgement.Latency != nil {
			changes = append(changes, t.judgement.Latency.Estimate)
		}
	}
	luck := m.Thresholds.Latency / 2
	if compiling {
		luck *= 2
	}
	if len(changes) == 0 || stats.Median(changes) > luck {
		return 0
	}
	return luck
}

// sure is false of a leak that is still small. Two collectors that size their heaps differently may explain it.
func (l *leak) sure() bool { return l.weighed || l.Head >= 2*l.Base }

// confirmLeak drops a leak that is not sure, unless new processes show it too.
func (m *measurement) confirmLeak(ctx context.Context) error {
	if m.leak == nil || m.leak.sure() || m.Restart == nil {
		return nil
	}
	s, err := m.repeat(ctx, asBackgroundLoad(m.leak.watched), m.Load.MaxDuration)
	if err == nil && s.leak == nil {
		m.leak = nil
	}
	return err
}

// repeat runs a session on new processes. It returns none if they did not start.
func (m *measurement) repeat(ctx context.Context, trials []*trial, budget time.Duration) (*session, error) {
	if m.Restart != nil {
		m.progress("restarting both sides to confirm the result")
		if err := m.restart(ctx); err != nil {
			return nil, fmt.Errorf("restarting the sides to confirm the result: %w", err)
		}
		m.result.Method.Restarted = true
	}
	s := m.newSession(trials, budget, true)
	err := s.run(ctx)
	s.finish()
	// An outage counts even when an operation met it as background load.
	for _, t := range trials {
		if t.backgroundLoad && t.outage != nil {
			m.trials[m.rank(t.Operation)].outage = t.outage
		}
	}
	return s, err
}

// rank is the place of an operation's trial, or -1 if it has none.
func (m *measurement) rank(op Operation) int {
	return slices.IndexFunc(m.trials, func(t *trial) bool { return t.Index == op.Index })
}

// doubtful lists the ranks of the regressions that luck may explain. An endpoint that has failed on
// other evidence is in no doubt.
func (m *measurement) doubtful(allowance luck) []int {
	failed := map[endpoint.Endpoint]bool{}
	for _, t := range m.trials {
		failed[t.Endpoint] = failed[t.Endpoint] || t.Faulty
	}
	var ranks []int
	for at, t := range m.trials {
		if t.outage == nil && !failed[t.Endpoint] && allowance.covers(t) {
			ranks = append(ranks, at)
		}
	}
	return ranks
}

// writersFor is the background load of a repeat, since a slowdown may need the rows that other
// operations write. When there is no room for all, those that share data with the repeats come first.
func (m *measurement) writersFor(repeats []*trial) []*trial {
	room := fewTrials - len(repeats)
	if room <= 0 {
		return nil
	}
	var writers []Operation
	for _, t := range m.trials {
		if !t.Safe() && !t.headOnly() && t.loadable() && !slices.ContainsFunc(repeats, func(r *trial) bool { return r.Index == t.Index }) {
			writers = append(writers, t.Operation)
		}
	}
	related := func(op Operation) bool {
		return slices.ContainsFunc(repeats, func(r *trial) bool { return r.sharesDataWith(op) })
	}
	// The counts show which writers a broad pick can depend on.
	if !slices.ContainsFunc(repeats, func(r *trial) bool { return !r.Broad || len(r.Tables) == 0 }) {
		writers = where(writers, func(op Operation) bool { return len(op.Tables) == 0 || related(op) })
	}
	slices.SortStableFunc(writers, func(a, b Operation) int { return trueFirst(related(a), related(b)) })
	return asBackgroundLoad(writers[:min(len(writers), room)])
}

func asBackgroundLoad(operations []Operation) []*trial {
	trials := make([]*trial, len(operations))
	for i, op := range operations {
		trials[i] = newTrial(op)
		trials[i].backgroundLoad, trials[i].First = true, false
	}
	return trials
}

// adopt replaces a trial with its repeat. A regression that has been seen twice stands when a
// further repeat runs out of time, unless that had many pairs and does not lean the same way.
func (m *measurement) adopt(rank int, repeat *trial, seenTwice bool) {
	const manyPairs = 20
	leans := repeat.judgement.Suspect || repeat.suspicion*m.Thresholds.Latency >= m.Thresholds.Latency+repeat.buildLuck
	contradicts := repeat.series.Pairs() >= manyPairs && !leans
	if seenTwice && repeat.judgement.Verdict == report.Inconclusive && repeat.outage == nil && !contradicts {
		return
	}
	if !repeat.regressed() {
		repeat.unconfirmed = true
		repeat.judgement.Improved = false
	}
	m.trials[rank] = repeat
}
