package measure

import (
	"cmp"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// mostPoints bounds a timeline, which is journalled and drawn for every endpoint.
const mostPoints = 48

// SpreadQuantiles are the shares at which a Spread gives the latency.
var SpreadQuantiles = []float64{0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}

// Spread is each side's distribution of latency, in milliseconds. A side with no success has none.
type Spread struct {
	Base []float64 `json:"base,omitempty"`
	Head []float64 `json:"head,omitempty"`
}

// Sent counts the requests to each side.
type Sent struct {
	Base Tally `json:"base"`
	Head Tally `json:"head"`
}

// Tally counts requests, and those of them that got no success status.
type Tally struct {
	Requests int `json:"requests"`
	Failures int `json:"failures,omitempty"`
}

func (t *Tally) add(more Tally) {
	t.Requests += more.Requests
	t.Failures += more.Failures
}

func (t *Tally) successes() int { return t.Requests - t.Failures }

func tallyOf(r rounds.Round) Tally { return Tally{Requests: r.Requests(), Failures: len(r.Failures)} }

// Point is one pair of rounds, or several that follow one another.
type Point struct {
	Seconds float64 `json:"seconds"`
	Base    Moment  `json:"base"`
	Head    Moment  `json:"head"`
}

// Moment is one side's part of a point. Its latencies are the means of its rounds' own, in
// milliseconds, and are zero when no request succeeded.
type Moment struct {
	Tally
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
}

func momentOf(r rounds.Round) Moment {
	moment := Moment{Tally: tallyOf(r)}
	if sorted := slices.Sorted(slices.Values(r.Latencies)); len(sorted) > 0 {
		moment.P50, moment.P95 = stat.Quantile(0.5, stat.Empirical, sorted, nil), stat.Quantile(0.95, stat.Empirical, sorted, nil)
	}
	return moment
}

func (m *Moment) absorb(next Moment) {
	if successes := next.successes(); successes > 0 {
		weight := float64(successes) / float64(successes+m.successes())
		m.P50 += (next.P50 - m.P50) * weight
		m.P95 += (next.P95 - m.P95) * weight
	}
	m.add(next.Tally)
}

func (m Moment) rounded() Moment {
	m.P50, m.P95 = stats.Thousandths(m.P50), stats.Thousandths(m.P95)
	return m
}

type timedPair struct {
	at         time.Time
	base, head Moment
}

type timeline []timedPair

func (t *timeline) add(played rounds.Pair) {
	if at := cmp.Or(played.Head.Start, played.Base.Start); !at.IsZero() {
		*t = append(*t, timedPair{at, momentOf(played.Base), momentOf(played.Head)})
	}
}

func (t timeline) points(start time.Time) []Point {
	var points []Point
	for pairs := range slices.Chunk(t, perPoint(len(t))) {
		var base, head Moment
		for _, p := range pairs {
			base.absorb(p.base)
			head.absorb(p.head)
		}
		points = append(points, Point{Seconds: stats.Thousandths(pairs[0].at.Sub(start).Seconds()), Base: base.rounded(), Head: head.rounded()})
	}
	return points
}

// MemoryPoint is each side's resident memory in bytes, after each has served this many requests.
type MemoryPoint struct {
	Seconds  float64 `json:"seconds"`
	Requests int     `json:"requests"`
	Base     uint64  `json:"base"`
	Head     uint64  `json:"head"`
}

type memoryReading struct {
	MemoryPoint
	at time.Time
}

type memoryLine []memoryReading

func (l *memoryLine) add(reading memoryReading) { *l = append(*l, reading) }

func (l memoryLine) points(start time.Time) []MemoryPoint {
	var points []MemoryPoint
	for readings := range slices.Chunk(l, perPoint(len(l))) {
		last := readings[len(readings)-1]
		last.Seconds = stats.Thousandths(last.at.Sub(start).Seconds())
		points = append(points, last.MemoryPoint)
	}
	return points
}

func perPoint(values int) int { return max((values+mostPoints-1)/mostPoints, 1) }
