package measure

import (
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

func TestALongTimelineIsMergedAndLosesNoRequest(t *testing.T) {
	const pairs = 10 * mostPoints
	start := time.Now()
	var line timeline
	for i := range pairs {
		at := start.Add(time.Duration(i) * time.Second)
		head := stats.Samples{Latencies: []float64{10, 10}}
		if i >= pairs/2 {
			// Rounds with no success must not pull the latency towards zero.
			head = []stats.Samples{{Latencies: []float64{30, 30}}, {Failures: []int{500, 500}}}[i%2]
		}
		line.add(rounds.Pair{Base: rounds.Round{Samples: stats.Samples{Latencies: []float64{10, 10}}, Start: at}, Head: rounds.Round{Samples: head, Start: at}})
	}
	points := line.points(start)
	want := Point{Seconds: pairs / 2, Base: Moment{Tally{20, 0}, 10, 10}, Head: Moment{Tally{20, 10}, 30, 30}}
	if len(points) != mostPoints || points[mostPoints/2] != want || points[mostPoints/2-1].Head != want.Base {
		t.Errorf("%d points, with %+v in the middle", len(points), points[len(points)/2-1:][:2])
	}
}
