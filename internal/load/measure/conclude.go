package measure

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// mostCharts is how many operations a run may have before its plain passes keep no timeline and no
// spread, which would make up most of the journal.
const mostCharts = 50

// conclude turns the trials into results.
func (m *measurement) conclude() {
	// A side whose writes fail holds less data, which makes its reads look fast.
	dataDiffers := slices.ContainsFunc(m.trials, func(t *trial) bool { return !t.Safe() && t.judgement.By == stats.Failures && t.regressed() })
	for _, t := range m.trials {
		otherLoad := t.showSharper()
		if dataDiffers && t.judgement.By == stats.Typical {
			t.judgement.Improved = false
		}
		row := m.rowOf(t)
		row.otherLoad = otherLoad
		if len(m.trials) <= mostCharts || row.Verdict != report.Pass || row.Improved {
			row.Timeline = t.timeline.points(m.result.Start)
			row.Spread = Spread{Base: t.series.Base.Quantiles(SpreadQuantiles), Head: t.series.Head.Quantiles(SpreadQuantiles)}
		}
		m.result.Endpoints = append(m.result.Endpoints, row)
		m.keepDeath(t.outage)
		if t.passedInPool && row.Verdict == report.Pass {
			m.result.Method.Pooled++
			m.result.Method.PooledBound = stats.Rules{Thresholds: m.Thresholds}.PassBound()
		}
	}
	m.keepDeath(m.halted)
	m.result.Memory = m.watch.line.points(m.result.Start)
}

// keepDeath keeps head's first crash, or else base's.
func (m *measurement) keepDeath(o *outage) {
	if o != nil && o.crashed && (m.result.Death == nil || o.OnHead() && !m.result.Death.OnHead()) {
		m.result.Death = &o.Death
	}
}

func (m *measurement) rowOf(t *trial) Measured {
	j := t.judgement
	row := Measured{Operation: t.Index, Alongside: t.alongside, Reply: t.replies.dominant(), Endpoint: report.Endpoint{
		Method: t.Method, Path: t.Path, Variant: t.Variant, New: t.New,
		Verdict: j.Verdict, Class: j.Class, Improved: j.Improved,
		Base: t.series.Base.Side(), Head: t.series.Head.Side(),
		Latency: j.Latency, Tail: j.Tail, Errors: j.Errors,
	}}
	row.Finding = t.finding(row.Endpoint, m.Test)
	if t.Single {
		row.Users = 1
	}
	if row.Verdict == report.Inconclusive {
		row.CausedByHead, row.Obstacle = t.headAloneFails(), t.obstacle()
	}
	m.blameLeak(t, &row)
	m.blameOutage(t, &row)
	if t.uncached {
		row.Finding += " on the first request for each id, which no cache holds yet"
	}
	if len(t.alongside) > 0 {
		row.Finding += ", " + whileLoading(t.alongside)
	}
	return row
}

// obstacle says in a few words why a trial is inconclusive.
func (t *trial) obstacle() string {
	switch head := &t.series.Head; {
	case t.leftForFailure():
		return report.Unreached
	case t.judgement.By != stats.Evidence:
		return "too noisy"
	case t.emptyPairs > 0:
		return "not exercised"
	case head.Failed() > head.Succeeded:
		return "failing under load"
	default:
		return "out of time"
	}
}

// leftForFailure reports whether the trial lacks nothing but the pairs that the run's failure saved.
func (t *trial) leftForFailure() bool {
	return t.cutShort && t.emptyPairs == 0 && t.series.Head.Failed() <= t.series.Head.Succeeded
}

// headAloneFails reports whether a trial is inconclusive because head cannot be measured, rather
// than because of base, noise or time.
func (t *trial) headAloneFails() bool {
	base, head := &t.series.Base, &t.series.Head
	switch {
	case t.judgement.By != stats.Evidence || t.series.Pairs() == 0:
		return false
	case t.New:
		return t.emptyPairs > 0 || head.Failed() > head.Succeeded
	default:
		// Head got no requests or failed them, or is so slow that too few pairs fit. A stray success on a failing base shows nothing.
		return base.Succeeded > 2*head.Succeeded && (base.Succeeded >= stats.FewestPairs || base.Failed() == 0) || t.judgement.Suspect && t.suspicion > grossSuspicion
	}
}

// grossSuspicion is about a slowdown of three times, at the default threshold.
const grossSuspicion = 22

// blameLeak puts a leak on its culprit or, when there is none, on every operation that was measured.
func (m *measurement) blameLeak(t *trial, row *Measured) {
	l := m.leak
	if l == nil || t.New || t.size.pairs == 0 || l.culprit != nil && l.culprit.Index != t.Index {
		return
	}
	row.Leak = l.PerRequest
	if t.regressed() && t.judgement.By == stats.Failures {
		return
	}
	row.fail(report.Memory, fmt.Sprintf("leaks %s a request: head has come to hold %s, against %s on base",
		format.Bytes(l.PerRequest), format.Bytes(l.Head), format.Bytes(l.Base)))
}

// blameOutage puts an outage on the operation that caused it. One that ended the measurement also
// explains the operations that have no verdict, and a crash of head's then goes on all that were loaded.
func (m *measurement) blameOutage(t *trial, row *Measured) {
	own, down := t.outage != nil, t.outage
	if !own {
		down = m.halted
	}
	if down == nil {
		return
	}
	happened := down.clause(t.String())
	switch {
	case down.crashed && down.OnHead() && (t.size.pairs > 0 || down.During == "" || own):
		finding := "went down with head, which " + happened
		if down.During == t.String() {
			finding = "crashes head, which " + down.How
		}
		row.fail(report.Crash, finding)
		row.CrashedAfter = down.served
	case !own && (t.settled || row.Verdict == report.Regression), down.once && t.regressed():
	case !down.OnHead():
		row.leaveOpen(down, "has nothing to be compared with: base "+happened)
	case down.once:
		row.leaveOpen(down, fmt.Sprintf("may have stalled head, which %s, but not again after a restart; base never did", happened))
	case own:
		row.fail(report.Timeouts, fmt.Sprintf("stalls head, which %s while base kept up", happened))
	default:
		row.leaveOpen(down, "was not measured: head "+happened)
	}
}

func (row *Measured) fail(class report.Class, finding string) {
	row.Verdict, row.Class, row.Finding = report.Regression, class, finding
	row.Improved, row.CausedByHead, row.Obstacle = false, false, ""
}

// leaveOpen makes the row inconclusive because of an outage.
func (row *Measured) leaveOpen(cause *outage, finding string) {
	row.Verdict, row.Class, row.Finding = report.Inconclusive, "", finding
	row.Improved, row.CausedByHead, row.Obstacle = false, cause.OnHead(), cause.Side+" went down"
}
