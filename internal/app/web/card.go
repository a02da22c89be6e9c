package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// reading is one measure on both sides.
type reading struct {
	Name, Base, Head string
	Change, Range    string
	Interval         *interval
}

func latencyReading(name string, base, head float64, change *report.Change, scale intervalScale) reading {
	r := reading{Name: name, Base: milliseconds(base), Head: milliseconds(head), Interval: scale.draw(change)}
	if change != nil {
		r.Change, r.Range = format.Signed(change.Estimate), format.Signed(change.Low)+" to "+format.Signed(change.High)
	}
	return r
}

func failureReading(e report.Endpoint) reading {
	r := reading{Name: "Failed", Base: failed(e.Base), Head: failed(e.Head), Interval: differenceScale(e.Errors).draw(e.Errors)}
	if c := e.Errors; c != nil {
		r.Change, r.Range = format.Points(c.Estimate)+" points", format.Points(c.Low)+" to "+format.Points(c.High)
	}
	return r
}

// leadReading is of the measure that the endpoint was judged by. Only latency has an interval, since
// the others are on another scale than the column's.
func leadReading(e report.Endpoint, shared intervalScale) reading {
	switch {
	case e.Class == report.Crash:
		return reading{Base: "stays up", Head: "dies", Change: "crash"}
	case e.Class == report.Memory && e.Leak > 0:
		return reading{Base: "steady memory", Head: "each request adds", Change: "+" + format.Bytes(e.Leak)}
	case e.Class == report.Memory:
		return reading{Base: "steady memory", Head: "growing", Change: "leak"}
	case e.Class == report.Scaling:
		return reading{Base: milliseconds(e.Base.P50), Head: milliseconds(e.Head.P50) + ", growing with the data", Change: "scaling"}
	case e.Base.Requests+e.Head.Requests == 0:
		return reading{}
	case failing(e):
		failures := failureReading(e)
		return reading{Base: failures.Base, Head: failures.Head + " failed", Change: failures.Change}
	default:
		return latencyReading("Median", e.Base.P50, e.Head.P50, e.Latency, shared)
	}
}

func failing(e report.Endpoint) bool {
	return slices.Contains([]report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors}, e.Class)
}

// addDetail adds what the card shows once it is unfolded.
func (c *endpointCard) addDetail(services []run.ServiceView, findings []report.Finding) {
	var result measure.Result
	if at := slices.IndexFunc(services, func(s run.ServiceView) bool { return s.Name == c.Service && s.Result != nil }); at >= 0 {
		result = *services[at].Result
	}
	c.Onset = onsetOf(c.Endpoint, findings)
	c.addCharts(result)
	if c.Class == report.Crash {
		c.LastMoments = lastMoments(c.Endpoint, result)
	}
	if c.Base.Requests+c.Head.Requests == 0 || c.Class == report.Crash && c.Latency == nil {
		return
	}
	own := ratioScale(c.Latency, c.Tail)
	c.Readings = []reading{
		latencyReading("Median", c.Base.P50, c.Head.P50, c.Latency, own),
		latencyReading("p95", c.Base.P95, c.Head.P95, c.Tail, own),
		failureReading(c.Endpoint),
	}
	// A crash has its own count, of every request that head served.
	if c.Class != report.Crash {
		c.Readings = append(c.Readings, reading{Name: "Requests", Base: format.Thousands(c.Base.Requests), Head: format.Thousands(c.Head.Requests)})
	}
}

// addCharts starts with the chart of the measure that the endpoint was judged by.
func (c *endpointCard) addCharts(result measure.Result) {
	m := measurementOf(c.Endpoint, result)
	c.Tables = []dataTable{timelineTable(m.Timeline), spreadTable(m.Spread)}
	switch {
	case c.Class == report.Memory:
		use := newMemoryUse(c.Service, result.Memory, c.Onset)
		if use.Chart != nil {
			// The finding has the figures, and a second set would seem to contradict it.
			use.Chart.Summary = "Head's memory keeps growing, and base's does not."
		}
		c.Charts, c.Tables = []*chart{use.Chart, latencyChart(m, nil)}, []dataTable{use.Table, c.Tables[0]}
	case c.Class == report.Crash:
		if c.Charts, c.Tables = []*chart{failureChart(m, c.Onset), latencyChart(m, c.Onset)}, c.Tables[:1]; len(m.Timeline) < 2 {
			c.Tables = nil
		}
	case failing(c.Endpoint):
		c.Charts = []*chart{failureChart(m, c.Onset), latencyChart(m, c.Onset), spreadChart(m)}
	default:
		c.Charts = []*chart{latencyChart(m, c.Onset), spreadChart(m), failureChart(m, c.Onset)}
	}
	c.Charts = slices.DeleteFunc(c.Charts, func(c *chart) bool { return c == nil })
	c.Tables = slices.DeleteFunc(c.Tables, func(t dataTable) bool { return len(t.Rows) == 0 })
}

// measurementOf finds the request that the endpoint's result is for, or returns the zero value.
func measurementOf(e report.Endpoint, result measure.Result) measure.Measured {
	for _, m := range result.Endpoints {
		if m.Method == e.Method && m.Path == e.Path && m.Variant == e.Variant {
			return m
		}
	}
	return measure.Measured{}
}

// lastMoments tells, in order, what is known of the time before head died.
func lastMoments(e report.Endpoint, result measure.Result) []string {
	var told []string
	if e.CrashedAfter > 0 {
		told = append(told, "Head answered "+format.Count(e.CrashedAfter, "request")+", counting warm-up and every endpoint.")
	}
	for _, last := range slices.Backward(result.Memory) {
		if last.Head > 0 && last.Base > 0 {
			told = append(told, fmt.Sprintf("When last seen, it held %s of memory, and base %s.", format.Bytes(float64(last.Head)), format.Bytes(float64(last.Base))))
			break
		}
	}
	if death := result.Death; death != nil && death.During != "" {
		told = append(told, fmt.Sprintf("Under requests to %s, it %s.", format.Quote(death.During), death.How))
	} else if death != nil {
		told = append(told, "On its first requests, it "+death.How+".")
	}
	return told
}

// onsetOf picks the finding that says when a regression began: a departure from base before any
// other moment, the endpoint's own before the whole service's, and then the earliest. Only a leak
// begins where memory departs, and it begins nowhere else.
func onsetOf(e report.Endpoint, findings []report.Finding) *report.Finding {
	timed := slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool {
		return f.At == nil || f.Service != e.Service || f.Endpoint != "" && f.Endpoint != e.Method+" "+e.Path ||
			(f.Subject == "memory") != (e.Class == report.Memory)
	})
	if e.Verdict != report.Regression || len(timed) == 0 {
		return nil
	}
	rank := func(f report.Finding) (rank int) {
		if f.Kind != "anomaly" {
			rank += 2
		}
		if f.Endpoint == "" {
			rank++
		}
		return rank
	}
	return new(slices.MinFunc(timed, func(a, b report.Finding) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(*a.At, *b.At)) }))
}
