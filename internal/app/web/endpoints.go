package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// mostOpen is how many regressed endpoints start unfolded.
const mostOpen = 3

type endpointCard struct {
	report.Endpoint
	ID    string
	Badge badge
	Open  bool
	// Lead is the reading that stands beside the name.
	Lead     reading
	Readings []reading
	Onset    *report.Finding
	Charts   []*chart
	Tables   []dataTable
	History  string
}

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

func endpointCards(rep report.Report, services []run.ServiceView, historyLink func(memory.Endpoint) string) []endpointCard {
	var changes []*report.Change
	for _, e := range rep.Endpoints {
		changes = append(changes, e.Latency)
	}
	shared := ratioScale(changes...)
	cards := make([]endpointCard, len(rep.Endpoints))
	for i, e := range rep.Endpoints {
		card := endpointCard{
			Endpoint: e, ID: fmt.Sprintf("endpoint-%d", i+1), Badge: endpointBadge(e), Onset: onsetOf(e, rep.Findings),
			Open: i == 0 || i < mostOpen && e.Verdict == report.Regression,
		}
		card.addReadings(shared)
		card.addCharts(measurementOf(e, services))
		if historyLink != nil {
			card.History = historyLink(memory.Endpoint{Service: e.Service, Name: e.Method + " " + e.Path})
		}
		cards[i] = card
	}
	return cards
}

func endpointBadge(e report.Endpoint) badge {
	b := verdictBadge(e.Verdict)
	switch {
	case e.Verdict == report.Regression:
		b.Word = "Regressed"
	case e.Verdict != report.Pass && e.Base.Requests+e.Head.Requests == 0:
		b.Word = notTested
	case e.Verdict != report.Pass:
	case e.New:
		b.Sign, b.Word = "+", "New"
	case e.Improved:
		b.Sign, b.Word = "↓", "Improved"
	default:
		b.Word = "Unchanged"
	}
	return b
}

const notTested = "Not tested"

func (c *endpointCard) addReadings(shared intervalScale) {
	if c.Base.Requests+c.Head.Requests == 0 {
		return
	}
	own := ratioScale(c.Latency, c.Tail)
	failures := failureReading(c.Endpoint)
	c.Readings = []reading{
		latencyReading("Median", c.Base.P50, c.Head.P50, c.Latency, own),
		latencyReading("p95", c.Base.P95, c.Head.P95, c.Tail, own),
		failures,
		{Name: "Requests", Base: format.Thousands(c.Base.Requests), Head: format.Thousands(c.Head.Requests)},
	}
	c.Lead = latencyReading("Median", c.Base.P50, c.Head.P50, c.Latency, shared)
	if c.failing() {
		// Its interval is on another scale than the column's.
		c.Lead = reading{Base: failures.Base, Head: failures.Head + " failed", Change: failures.Change}
	}
}

func (c *endpointCard) failing() bool {
	return slices.Contains([]report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors}, c.Class)
}

func (c *endpointCard) addCharts(m measure.Measured) {
	c.Charts = []*chart{latencyChart(m, c.Onset), spreadChart(m), failureChart(m, c.Onset)}
	if c.failing() {
		c.Charts = []*chart{c.Charts[2], c.Charts[0], c.Charts[1]}
	}
	c.Charts = slices.DeleteFunc(c.Charts, func(c *chart) bool { return c == nil })
	c.Tables = slices.DeleteFunc([]dataTable{timelineTable(m.Timeline), spreadTable(m.Spread)}, func(t dataTable) bool { return len(t.Rows) == 0 })
}

// measurementOf is the zero value for an endpoint that was not measured.
func measurementOf(e report.Endpoint, services []run.ServiceView) measure.Measured {
	for _, s := range services {
		if s.Name != e.Service || s.Result == nil {
			continue
		}
		for _, m := range s.Result.Endpoints {
			if m.Method == e.Method && m.Path == e.Path {
				return m
			}
		}
	}
	return measure.Measured{}
}

// onsetOf picks the finding that says when a regression began: a departure from base before any
// other moment, the endpoint's own before the whole service's, and then the earliest.
func onsetOf(e report.Endpoint, findings []report.Finding) *report.Finding {
	timed := slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool {
		return f.At == nil || f.Service != e.Service || f.Endpoint != "" && f.Endpoint != e.Method+" "+e.Path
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

type tally struct {
	Word  string
	Count int
}

// tallies counts the endpoints by outcome, in the report's order.
func tallies(cards []endpointCard, leftOut int) []tally {
	var all []tally
	add := func(word string, count int) {
		if at := slices.IndexFunc(all, func(t tally) bool { return t.Word == word }); at >= 0 {
			all[at].Count += count
		} else if count > 0 {
			all = append(all, tally{word, count})
		}
	}
	for _, card := range cards {
		add(card.Badge.Word, 1)
	}
	add(notTested, leftOut)
	return all
}
