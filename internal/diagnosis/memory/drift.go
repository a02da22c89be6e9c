package memory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/loadgate/loadgate/report"
)

const (
	// driftWindow is how many of the latest changes may add up.
	driftWindow = 30
	// driftBudget is the chance of a false warning that a run's endpoints and windows share.
	driftBudget = 0.01
	// intervalErrors is the least number of standard errors from a reported estimate to its bound.
	intervalErrors = 3.09
	// processLuck is the standard error, which no interval covers, of one pair of processes: two of the
	// same program differ a little for as long as they live.
	processLuck = 0.01
)

// Threshold is the slowdown that fails a run.
type Threshold struct {
	Relative float64 `json:"relative"`
	// FloorMS is the change in milliseconds under which none does.
	FloorMS float64 `json:"floor_ms,omitempty"`
}

// logAt is the threshold on the log scale, for an endpoint that takes that long.
func (t Threshold) logAt(ms float64) float64 {
	if ms <= 0 {
		return math.Log1p(t.Relative)
	}
	return math.Log1p(max(t.Relative, t.FloorMS/ms))
}

// FindDrift looks among one endpoint's points, the oldest first, for a latest stretch that adds up
// to more than the newest point's threshold, and is surely a slowdown. Ratios multiply, so their
// logarithms and the variances of those add. Speed-ups count like slowdowns, since picking only the
// slow points would turn noise into drift. Only passes count: any other was reported by itself.
func FindDrift(points []Point, endpointsInRun int) *report.Drift {
	if len(points) == 0 {
		return nil
	}
	newest := points[len(points)-1]
	threshold := newest.Threshold.logAt(newest.Base.P50)
	points = slices.DeleteFunc(slices.Clone(points[max(len(points)-driftWindow, 0):]), func(p Point) bool {
		return p.Verdict != report.Pass || p.Latency.Low <= -1
	})
	if len(points) < 2 {
		return nil
	}
	chances := float64((len(points) - 1) * max(endpointsInRun, 1))
	errors := max(distuv.UnitNormal.Quantile(1-driftBudget/chances), intervalErrors)

	var drift *report.Drift
	var sum, variance, largest, surest float64
	for first, p := range slices.Backward(points) {
		change, err := math.Log1p(p.Latency.Estimate), (math.Log1p(p.Latency.High)-math.Log1p(p.Latency.Low))/2/intervalErrors
		sum, variance, largest = sum+change, variance+err*err+processLuck*processLuck, max(largest, change)
		margin := errors * math.Sqrt(variance)
		// One change that makes up nearly all of the sum is not several small ones.
		if sum > threshold && sum-margin > surest && sum-largest > threshold/4 {
			surest = sum - margin
			drift = &report.Drift{
				Service: newest.Service, Endpoint: newest.Name, PullRequests: pullRequests(points[first:]),
				Total: report.Change{Estimate: math.Expm1(sum), Low: math.Expm1(sum - margin), High: math.Expm1(sum + margin)},
			}
		}
	}
	return drift
}

func pullRequests(points []Point) []int {
	numbers := []int{}
	for _, p := range points {
		if p.PullRequest > 0 {
			numbers = append(numbers, p.PullRequest)
		}
	}
	return numbers
}
