package stats

import (
	"net/http"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// Samples is what one side answered in one round.
type Samples struct {
	// Latencies are the successful requests' times in milliseconds. Failures have none, so that
	// failing fast never reads as a speed-up.
	Latencies []float64
	// Failures are the other requests' statuses. Zero is no answer.
	Failures []int
}

// Counts sorts requests by their answers.
type Counts struct {
	Succeeded int
	Throttled int
	TimedOut  int
	// Refused is any other 4xx, and Broken any other 5xx.
	Refused int
	Broken  int
}

// Failed counts the requests that got no success status.
func (c Counts) Failed() int { return c.Throttled + c.TimedOut + c.Refused + c.Broken }

// Requests counts them all.
func (c Counts) Requests() int { return c.Succeeded + c.Failed() }

// Share is part as a share of the requests.
func (c Counts) Share(part int) float64 { return float64(part) / float64(max(c.Requests(), 1)) }

func (c *Counts) add(samples Samples) {
	c.Succeeded += len(samples.Latencies)
	for _, status := range samples.Failures {
		switch {
		case status == http.StatusTooManyRequests:
			c.Throttled++
		case status == 0, status == http.StatusRequestTimeout, status == http.StatusGatewayTimeout:
			c.TimedOut++
		case status < http.StatusInternalServerError:
			c.Refused++
		default:
			c.Broken++
		}
	}
}

// round is all that is kept of one side's samples.
type round struct {
	Counts
	// typical is the mean, median the middle, and tail the 95th percentile of the log latencies.
	typical, median, tail float64
	// average is the log of the mean latency.
	average          float64
	overP50, overP95 int
}

type pair struct{ base, head round }

// Totals sums up one side.
type Totals struct {
	Counts
	latencies histogram
}

// Side presents the totals for the report.
func (t *Totals) Side() report.Side {
	return report.Side{
		Requests:  t.Requests(),
		ErrorRate: t.Share(t.Failed()),
		P50:       Thousandths(t.latencies.quantile(0.5)),
		P95:       Thousandths(t.latencies.quantile(0.95)),
	}
}

// Quantiles gives the latencies at these shares in milliseconds, or nil when no request succeeded.
func (t *Totals) Quantiles(shares []float64) []float64 {
	if t.Succeeded == 0 {
		return nil
	}
	latencies := make([]float64, len(shares))
	for i, share := range shares {
		latencies[i] = Thousandths(t.latencies.quantile(share))
	}
	return latencies
}

// Series is the evidence on one endpoint.
type Series struct {
	// Alone marks an endpoint that base lacks.
	Alone  bool
	Budget config.Budget
	// Excused is a relative slowdown that comes on top of the thresholds, since something harmless explains it.
	Excused float64
	// Floorless holds even the quickest endpoint to the relative thresholds.
	Floorless  bool
	Base, Head Totals
	pairs      []pair
}

// Add records a pair of rounds.
func (s *Series) Add(base, head Samples) {
	s.pairs = append(s.pairs, pair{s.summarize(base, &s.Base), s.summarize(head, &s.Head)})
}

// Pairs counts the pairs so far.
func (s *Series) Pairs() int { return len(s.pairs) }

func (s *Series) summarize(samples Samples, totals *Totals) round {
	var r round
	r.add(samples)
	totals.add(samples)
	if r.Succeeded == 0 {
		return r
	}
	logs := make([]float64, r.Succeeded)
	for i, ms := range samples.Latencies {
		logs[i] = logLatency(ms)
		totals.latencies.add(logs[i])
		if ms > milliseconds(s.Budget.P50) {
			r.overP50++
		}
		if ms > milliseconds(s.Budget.P95) {
			r.overP95++
		}
	}
	slices.Sort(logs)
	r.typical, r.median, r.tail = stat.Mean(logs, nil), quantile(logs, 0.5), quantile(logs, 0.95)
	r.average = logLatency(stat.Mean(samples.Latencies, nil))
	return r
}

// column lists a value of each pair for which keep holds.
func (s *Series) column(keep func(pair) bool, value func(pair) float64) []float64 {
	var values []float64
	for _, p := range s.pairs {
		if keep(p) {
			values = append(values, value(p))
		}
	}
	return values
}

func bothSucceeded(p pair) bool { return p.base.Succeeded > 0 && p.head.Succeeded > 0 }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
