package memory

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/loadgate/loadgate/report"
)

func pointsOf(margin float64, changes ...float64) (points []Point) {
	for i, change := range changes {
		p := Point{
			Origin: Origin{PullRequest: i + 1}, Verdict: report.Pass, Base: report.Side{P50: 10}, Threshold: Threshold{0.05, 0.1},
			Latency: report.Change{Estimate: change, Low: change - margin, High: change + margin},
		}
		if change > 0.1 {
			p.Verdict = report.Regression
		}
		points = append(points, p)
	}
	return points
}

func TestFindDrift(t *testing.T) {
	quick := pointsOf(0.01, 0.04, 0.04, 0.04)
	quick[2].Base.P50 = 0.2
	for name, c := range map[string]struct {
		points []Point
		want   []int
	}{
		"three small ones":        {pointsOf(0.01, 0.03, 0.03, 0.03), []int{1, 2, 3}},
		"after a quiet time":      {pointsOf(0.01, 0, -0.01, 0, 0.04, 0.04), []int{4, 5}},
		"around an accepted one":  {pointsOf(0.01, 0.04, 0.5, 0.04), []int{1, 3}},
		"under the threshold":     {pointsOf(0.001, 0.02, 0.02), nil},
		"too uncertain":           {pointsOf(0.06, 0.03, 0.03, 0.03), nil},
		"won back":                {pointsOf(0.01, 0.04, 0.04, -0.06), nil},
		"one change alone":        {pointsOf(0.01, 0.08, 0.001), nil},
		"an accepted one alone":   {pointsOf(0.01, 0.5, 0.02, 0.02), nil},
		"under the floor":         {quick, nil},
		"nothing merged, nor run": {nil, nil},
	} {
		var got []int
		if drift := FindDrift(c.points, 1); drift != nil {
			got = drift.PullRequests
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
	if total := FindDrift(pointsOf(0.01, 0.03, 0.03, 0.03), 1).Total; math.Abs(total.Estimate-0.092727) > 1e-6 || total.Low <= 0 {
		t.Errorf("1.03 cubed came to %+v", total)
	}
}

// simulate measures a change as a run does: a few pairs of noisy rounds, on processes with luck of their
// own, and Student's interval.
func simulate(random *rand.Rand, change, noise float64) Point {
	const pairs = 20
	luck, ratios := random.NormFloat64()*processLuck, make([]float64, pairs)
	for i := range ratios {
		ratios[i] = math.Log1p(change) + luck + random.NormFloat64()*noise
	}
	mean, deviation := stat.MeanStdDev(ratios, nil)
	margin := studentBound * deviation / math.Sqrt(pairs)
	return Point{
		Verdict: report.Pass, Threshold: Threshold{Relative: 0.05},
		Latency: report.Change{Estimate: math.Expm1(mean), Low: math.Expm1(mean - margin), High: math.Expm1(mean + margin)},
	}
}

var studentBound = distuv.StudentsT{Sigma: 1, Nu: 19}.Quantile(0.999)

func TestDriftInSimulation(t *testing.T) {
	const histories = 1000
	random := rand.New(rand.NewPCG(1, 2))
	warned := func(length int, change, noise float64) (count int) {
		for range histories {
			var points []Point
			for range length {
				points = append(points, simulate(random, change, noise))
			}
			if FindDrift(points, 1) != nil {
				count++
			}
		}
		return count
	}
	for _, noise := range []float64{0.01, 0.05, 0.1} {
		if count := warned(driftWindow, 0, noise); count > histories*driftBudget {
			t.Errorf("noise of %v alone raised %d warnings in %d histories", noise, count, histories)
		}
	}
	if count := warned(5, 0.03, 0.04); count < histories*9/10 {
		t.Errorf("five slowdowns of 3%% raised only %d warnings in %d histories", count, histories)
	}
}
