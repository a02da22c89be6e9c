package diagnosis

import (
	"fmt"
	"math"
	"slices"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// reading is one moment of a figure: base's, head's, and the top of base's band.
type reading struct{ at, base, head, top float64 }

// Departures finds, for each endpoint that regressed, the moment when head left base's band for good.
func Departures(result measure.Result) []report.Finding {
	var findings []report.Finding
	for _, row := range (Facts{Result: result}).regressed() {
		f, ok := departure(result, row)
		// What happens to the process happens once.
		if ok && (f.Endpoint != "" || !slices.ContainsFunc(findings, func(other report.Finding) bool { return other.Text == f.Text })) {
			findings = append(findings, f)
		}
	}
	return findings
}

func departure(result measure.Result, row measure.Measured) (report.Finding, bool) {
	switch row.Class {
	case report.Crash:
		at := stats.Thousandths(result.End.Sub(result.Start).Seconds())
		return report.Finding{Kind: "anomaly", Source: fromLoad, Subject: "life", Text: "head was found dead " + seconds(at) + " into the test", At: &at}, true
	case report.Memory:
		return leaving("", "memory", "bytes", format.Bytes, memoryBand(result.Memory))
	case report.Latency, report.Growth, report.Scaling:
		if f, ok := leaving(NameOf(row), "median", "ms", format.MS, latencyBand(row.Timeline, func(m measure.Moment) float64 { return m.P50 })); ok {
			return f, true
		}
		return leaving(NameOf(row), "p95", "ms", format.MS, latencyBand(row.Timeline, func(m measure.Moment) float64 { return m.P95 }))
	default:
		return leaving(NameOf(row), "share of failures", "of requests", format.Percent, failureBand(row.Timeline))
	}
}

// leaving looks for the first moment outside the band after which head is mostly outside it, at once and to the end.
func leaving(endpoint, what, unit string, write func(float64) string, readings []reading) (report.Finding, bool) {
	const soon, mostly = 4, 0.7
	outside := func(rs []reading) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(rs), func(r reading) bool { return r.head <= r.top }))) / float64(len(rs))
	}
	for i, r := range readings {
		rest := readings[i:]
		if r.head <= r.top || len(rest) < min(2, len(readings)) || outside(rest) < mostly || outside(rest[:min(soon, len(rest))]) < mostly {
			continue
		}
		when := "left base's band " + seconds(r.at) + " into the test"
		if i == 0 {
			when = "was outside base's band from its first measurement, " + seconds(r.at) + " into the test"
		}
		return report.Finding{
			Kind: "anomaly", Source: fromLoad, Endpoint: endpoint, Subject: what, Base: stats.Thousandths(r.base), Head: stats.Thousandths(r.head), Unit: unit, At: &r.at,
			Text: fmt.Sprintf("head's %s %s, at %s where the band ends at %s", what, when, write(r.head), write(r.top)),
		}, true
	}
	return report.Finding{}, false
}

// latencyBand follows base from round to round, since the machine drifts. It is as wide as twice
// base's usual step between rounds, and no less than a twentieth.
func latencyBand(points []measure.Point, of func(measure.Moment) float64) []reading {
	var readings []reading
	var steps []float64
	for _, p := range points {
		if base, head := of(p.Base), of(p.Head); base > 0 && head > 0 {
			if len(readings) > 0 {
				steps = append(steps, math.Abs(math.Log(base/readings[len(readings)-1].base)))
			}
			readings = append(readings, reading{at: p.Seconds, base: base, head: head})
		}
	}
	width := 0.05
	if slices.Sort(steps); len(steps) > 0 {
		width = max(width, 2*steps[len(steps)/2])
	}
	for i := range readings {
		readings[i].top = readings[i].base * math.Exp(width)
	}
	return readings
}

// failureBand reads each point together with those after it that hold enough requests for a share,
// and starts at a point in which head did fail.
func failureBand(points []measure.Point) []reading {
	const enough, margin = 200, 0.005
	var readings []reading
	for i, p := range points {
		var base, head measure.Tally
		for _, next := range points[i:] {
			if head.Requests < enough {
				base.Requests, base.Failures = base.Requests+next.Base.Requests, base.Failures+next.Base.Failures
				head.Requests, head.Failures = head.Requests+next.Head.Requests, head.Failures+next.Head.Failures
			}
		}
		r := reading{at: p.Seconds, base: share(base), head: share(head)}
		r.top = r.base + margin + math.Sqrt(r.base*(1-r.base)/float64(max(base.Requests, 1)))
		if begun := slices.ContainsFunc(readings, func(r reading) bool { return r.head > r.top }); !begun && p.Head.Failures == 0 {
			r.head = 0
		}
		readings = append(readings, r)
	}
	return readings
}

func share(t measure.Tally) float64 { return float64(t.Failures) / float64(max(t.Requests, 1)) }

func memoryBand(points []measure.MemoryPoint) []reading {
	const width = 1.25
	var readings []reading
	for _, p := range points {
		readings = append(readings, reading{p.Seconds, float64(p.Base), float64(p.Head), width * float64(p.Base)})
	}
	return readings
}
