package diagnosis

import (
	"math/rand/v2"
	"testing"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

func TestDepartures(t *testing.T) {
	for name, c := range map[string]struct {
		class report.Class
		// change works on head's moment of that second.
		change  func(second int, head *measure.Moment)
		subject string
		at      float64
	}{
		"slower from the start": {report.Latency, func(_ int, m *measure.Moment) { m.P50 *= 2 }, "median", 0},
		"slower later, after one spike": {report.Growth, func(second int, m *measure.Moment) {
			if second >= 20 || second == 7 {
				m.P50 *= 2
			}
		}, "median", 20},
		"in the tail": {report.Latency, func(_ int, m *measure.Moment) { m.P95 *= 3 }, "p95", 0},
		"rare errors": {report.Errors, func(second int, m *measure.Moment) {
			if second >= 12 && second%3 == 0 {
				m.Failures = 2
			}
		}, "share of failures", 12},
		"never": {report.Latency, func(int, *measure.Moment) {}, "", 0},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		row := measure.Measured{Endpoint: report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: c.class}}
		for second := range 40 {
			// The machine drifts to twice as slow, for both sides.
			moment := func() measure.Moment {
				p50 := (5 + float64(second)/8) * (1 + 0.03*random.NormFloat64())
				return measure.Moment{Tally: measure.Tally{Requests: 30}, P50: p50, P95: 1.5 * p50}
			}
			point := measure.Point{Seconds: float64(second), Base: moment(), Head: moment()}
			c.change(second, &point.Head)
			row.Timeline = append(row.Timeline, point)
		}
		got := Departures(measure.Result{Endpoints: []measure.Measured{row}})
		if (len(got) == 0) != (c.subject == "") || len(got) > 0 && (got[0].Subject != c.subject || *got[0].At != c.at || got[0].Endpoint != orders) {
			t.Errorf("%s: got %+v, want %q at %v", name, got, c.subject, c.at)
		}
	}
}

func TestALeakLeavesTheBandOnce(t *testing.T) {
	row := measure.Measured{Endpoint: report.Endpoint{Verdict: report.Regression, Class: report.Memory}}
	result := measure.Result{Endpoints: []measure.Measured{row, row}}
	for second := range uint64(20) {
		result.Memory = append(result.Memory, measure.MemoryPoint{Seconds: float64(second), Base: 100 << 20, Head: (100 + 10*second) << 20})
	}
	if got, want := Departures(result), "head's memory left base's band 3.0 s into the test, at 130 MB where the band ends at 125 MB"; len(got) != 1 || got[0].Text != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}
