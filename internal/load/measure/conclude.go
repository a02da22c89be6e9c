package measure

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// conclude turns the trials into results. What happened to a process goes on every endpoint.
func (m *measurement) conclude() {
	// A side whose writes fail holds less data, which makes its reads look fast.
	dataDiffers := false
	for _, t := range m.trials {
		dataDiffers = dataDiffers || !t.Safe() && t.judgement.By == stats.Failures && t.judgement.Verdict == report.Regression
	}

	for _, t := range m.trials {
		j := t.judgement
		if dataDiffers && j.By == stats.Typical {
			t.judgement.Improved = false
		}
		row := report.Endpoint{
			Method: t.Method, Path: t.Path, New: t.New,
			Verdict: j.Verdict, Class: j.Class, Improved: t.judgement.Improved,
			Base: t.series.Base.Side(), Head: t.series.Head.Side(),
			Latency: j.Latency, Tail: j.Tail, Errors: j.Errors,
		}
		row.Finding = t.finding(row, m.Thresholds)
		m.blameProcess(t, &row)
		m.result.Endpoints = append(m.result.Endpoints, Measured{
			Endpoint: row, Reply: t.replies.dominant(), Timeline: t.timeline.points(m.result.Start),
			Spread: Spread{Base: t.series.Base.Quantiles(SpreadQuantiles), Head: t.series.Head.Quantiles(SpreadQuantiles)},
		})
	}
}

func (m *measurement) blameProcess(t *trial, row *report.Endpoint) {
	override := func(verdict report.Verdict, class report.Class, finding string) {
		row.Verdict, row.Class, row.Finding, row.Improved = verdict, class, finding, false
	}
	if m.leak != nil {
		row.Leak = m.leak.PerRequest
	}
	death := m.result.Death
	switch {
	case death.OnHead():
		override(report.Regression, report.Crash, "went down with head, which "+death.clause(t))
		row.CrashedAfter = m.result.Sent.Head.Requests - m.result.Sent.Head.Failures
	case death != nil && !t.settled:
		override(report.Inconclusive, "", "has nothing to be compared with: base "+death.clause(t))
	case m.leak != nil && !t.New && (row.Verdict != report.Regression || t.judgement.By != stats.Failures):
		override(report.Regression, report.Memory, fmt.Sprintf(
			"is served by a head whose memory keeps growing: %s against %s on base after %s, and %s more with each",
			format.Bytes(m.leak.Head), format.Bytes(m.leak.Base), format.Count(m.leak.Requests, "request"), format.Bytes(m.leak.PerRequest)))
	}
}

func (d *Death) clause(t *trial) string {
	switch d.During {
	case "":
		return fmt.Sprintf("%s on its first requests", d.How)
	case t.String():
		return fmt.Sprintf("%s under these requests", d.How)
	default:
		return fmt.Sprintf("%s under requests to %s", d.How, format.Quote(d.During))
	}
}
