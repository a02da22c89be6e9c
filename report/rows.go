package report

import (
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// A column of numbers is aligned to the right.
type column struct {
	title   string
	numbers bool
}

type row []line

var (
	changedColumns  = []column{{title: "Endpoint"}, {title: "What"}, {"Base", true}, {"Head", true}, {title: "Change"}}
	measuredColumns = []column{{title: "Endpoint"}, {"Base p50", true}, {"Head p50", true}, {title: "Change"}, {title: "Finding"}}
)

// A reading is one measure of an endpoint, on both sides.
type reading struct {
	measure, base, head string
	change              line
}

// changed groups the endpoints that have one and the same finding, as all do after a crash.
func (g groups) changed() []alike[Endpoint] {
	return groupBy(slices.Concat(g.regressed, g.improved, g.added), func(e Endpoint) string {
		if e.Class == Crash || e.Class == Memory {
			return e.Service + " " + e.Finding
		}
		return e.name()
	})
}

func (l *layout) changes(changed []alike[Endpoint]) {
	fit(l, changed, "changed endpoint", func(shown []alike[Endpoint]) {
		var rows []row
		for _, same := range shown {
			rows = append(rows, l.changedRows(same.members[0], len(same.members)-1)...)
		}
		l.table(changedColumns, rows)
	})
}

func (l *layout) changedRows(e Endpoint, others int) []row {
	symbol, what := "🟢", "improved"
	switch {
	case e.Verdict == Regression && e.Class != "":
		symbol, what = "🔴", oneLine(string(e.Class))
	case e.Verdict == Regression:
		symbol, what = "🔴", "regressed"
	case e.New:
		symbol, what = "🆕", "new"
	}
	var rows []row
	for _, r := range readings(e) {
		label := what
		if r.measure != "" {
			label += " (" + r.measure + ")"
		}
		if r.change == nil {
			r.change = l.prose(e.finding())
		}
		if e.New {
			r.base = noValue
		}
		var title line
		if len(rows) == 0 {
			title = slices.Concat(icon(symbol), l.name(e.Request()), andMore(others), l.measuredOn(e))
		}
		rows = append(rows, row{title, plain(label), plain(r.base), plain(r.head), r.change})
	}
	return rows
}

// readings picks the measures that show why an endpoint changed. Where no interval shows it, as
// for a budget, the change is nil and the finding stands in for it.
func readings(e Endpoint) []reading {
	failures := reading{"failed", failed(e.Base), failed(e.Head), nil}
	median := reading{"p50", duration(e.Base.P50), duration(e.Head.P50), nil}
	tail := reading{"p95", duration(e.Base.P95), duration(e.Head.P95), nil}
	moved := (*Change).fell
	if e.Verdict == Regression {
		moved = (*Change).rose
	}
	if moved(e.Errors) {
		failures.change = emphasized(e.Errors.points())
	}
	switch e.Class {
	case Crash:
		// The share that failed says only how late in a round head died.
		return []reading{{base: "stays up", head: "dies", change: e.crashedAfter()}}
	case Throttling, Timeouts, Errors:
		return []reading{failures}
	case Memory:
		leak := reading{base: "steady", head: "grows"}
		if e.Leak > 0 {
			leak.change = emphasized("+"+format.Bytes(e.Leak), " a request")
		}
		return []reading{leak}
	case Scaling:
		// The headline has the counts, so the table adds what they cost at this size.
		if e.Latency != nil {
			median.change = emphasized(e.Latency.relative())
		}
		return []reading{median}
	case Growth:
		return []reading{median}
	}

	var out []reading
	if e.Verdict == Pass && failures.change != nil {
		out = append(out, failures)
	}
	if moved(e.Latency) {
		median.change = emphasized(e.Latency.relative())
		out = append(out, median)
	}
	// The tail gets a row only when it says more than the median does.
	if moved(e.Tail) && (!moved(e.Latency) || e.Tail.Low > e.Latency.High && e.Verdict == Regression) {
		tail.change = emphasized(e.Tail.relative())
		out = append(out, tail)
	}
	if len(out) == 0 {
		return []reading{median}
	}
	return out
}

func (e Endpoint) crashedAfter() line {
	if e.CrashedAfter == 0 {
		return nil
	}
	return plain("after " + format.Count(e.CrashedAfter, "request"))
}

func (l *layout) measuredOn(e Endpoint) line {
	if e.MeasuredOn == "" {
		return nil
	}
	return slices.Concat(plain(" on "), l.prose(e.MeasuredOn))
}

func emphasized(estimate, interval string) line {
	return slices.Concat(bold(estimate), plain(interval))
}

func (l *layout) measuredRow(e Endpoint) row {
	change := noValue
	if e.Latency != nil {
		estimate, interval := e.Latency.relative()
		change = estimate + interval
	}
	return row{slices.Concat(l.name(e.Request()), l.measuredOn(e)), plain(duration(e.Base.P50)), plain(duration(e.Head.P50)), plain(change), l.prose(e.finding())}
}
