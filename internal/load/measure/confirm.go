package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/stats"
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
)

// explains reports whether the regression may be no more than luck.
func (l luck) explains(j stats.Judgement) bool {
	if j.Verdict != report.Regression {
		return false
	}
	switch {
	case j.By == stats.Typical && j.Growth != nil:
		return j.Latency.Estimate < l.typical || j.Growth.Estimate < l.typical
	case j.By == stats.Typical:
		return j.Latency.Low < l.typical
	case j.By == stats.Tail:
		return j.Tail.Low < l.tail
	default:
		return false
	}
}

// confirm measures small regressions again on new processes, whose verdict replaces the first. One
// that is still within the usual luck is measured a third time. They share one more max_duration.
func (m *measurement) confirm(ctx context.Context, first *session) error {
	if m.Restart == nil {
		if len(m.doubtful(rareLuck)) > 0 {
			m.result.Notes = append(m.result.Notes, "Deployed sides cannot be restarted, so a small slowdown was not confirmed on new processes.")
		}
		return nil
	}
	allowances := []luck{rareLuck, usualLuck}
	if first.unsteady || first.warmedUp > 5*shortestWarmup || stats.Compiling(warmupsOf(first.trials)) {
		allowances = []luck{compilingLuck, rareLuck}
	}

	left := m.Load.MaxDuration
	for attempt, allowance := range allowances {
		doubtful := m.doubtful(allowance)
		// Two collectors that size their heaps differently may explain a leak that is still small.
		checkLeak := attempt == 0 && m.leak != nil && m.leak.Head < 2*m.leak.Base
		if len(doubtful) == 0 && !checkLeak || m.result.Death != nil || attempt > 0 && left < shortestMeasurement {
			break
		}
		m.progress("restarting both sides to confirm the result")
		if err := m.Restart(ctx); err != nil {
			return fmt.Errorf("restarting the sides to confirm the result: %w", err)
		}
		m.result.Method.Restarted = true

		s, err := m.session(ctx, m.toRepeat(doubtful, checkLeak), left)
		if err != nil {
			return err
		}
		left -= s.measuring
		if checkLeak && s.watch.leaks.leak == nil {
			m.leak = nil
		}
		m.adopt(s, doubtful, attempt > 0)
	}
	return nil
}

func (m *measurement) doubtful(allowance luck) []*trial {
	return slices.DeleteFunc(slices.Clone(m.trials), func(t *trial) bool { return !allowance.explains(t.judgement) })
}

// toRepeat is the doubtful operations, with those that write: a slowdown may need their data, and
// any endpoint may be the one that leaks.
func (m *measurement) toRepeat(doubtful []*trial, all bool) []Operation {
	var operations, company []Operation
	for _, t := range m.trials {
		switch {
		case slices.Contains(doubtful, t):
			operations = append(operations, t.Operation)
		case (all || !t.Safe()) && t.loadable():
			op := t.Operation
			op.company = true
			company = append(company, op)
		}
	}
	return append(operations, company...)
}

// adopt replaces the doubtful trials with their repeats. A regression that has been seen twice
// stands when the third look runs out of time.
func (m *measurement) adopt(s *session, doubtful []*trial, seenTwice bool) {
	for _, earlier := range doubtful {
		repeat := s.trials[slices.IndexFunc(s.trials, func(t *trial) bool { return t.Index == earlier.Index })]
		if seenTwice && repeat.judgement.Verdict == report.Inconclusive {
			continue
		}
		if repeat.judgement.Verdict != report.Regression {
			repeat.unconfirmed = true
			repeat.judgement.Improved = false
		}
		m.trials[slices.Index(m.trials, earlier)] = repeat
	}
}
