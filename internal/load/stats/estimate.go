// Package stats turns paired rounds of requests into a verdict. The unit of evidence is the pair of
// rounds, never the request: requests in one round share the machine's mood, while the two rounds
// of a pair share it with each other and so cancel it.
package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/loadgate/loadgate/report"
)

// estimate is a value with its standard error and degrees of freedom.
type estimate struct {
	value, err, freedom float64
}

// margin is the distance to a bound that is wrong with probability alpha.
func (e estimate) margin(alpha float64) float64 {
	if table := pooledMargins(); alpha == errorBudget && e.freedom < float64(len(table)) {
		return e.err * table[int(e.freedom)]
	}
	return e.err * tQuantile(alpha, e.freedom)
}

func tQuantile(alpha, freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: max(freedom, 1)}.Quantile(1 - alpha)
}

// pooledMargins has the quantiles, by degrees of freedom, that a pool asks for after every few pairs. They are slow to compute.
var pooledMargins = sync.OnceValue(func() []float64 {
	table := make([]float64, 64)
	for freedom := range table {
		table[freedom] = tQuantile(errorBudget, float64(freedom))
	}
	return table
})

func (e estimate) low(alpha float64) float64  { return e.value - e.margin(alpha) }
func (e estimate) high(alpha float64) float64 { return e.value + e.margin(alpha) }

func (e estimate) negated() estimate { return estimate{-e.value, e.err, e.freedom} }

// ratio presents an estimate on the log scale as a relative change.
func (e estimate) ratio(alpha float64) *report.Change {
	// Few pairs can give a bound that overflows, and JSON has no infinity.
	const widest = 12
	return &report.Change{
		Estimate: math.Expm1(e.value),
		Low:      math.Expm1(e.low(alpha)),
		High:     math.Expm1(min(e.high(alpha), max(e.value, widest))),
	}
}

// share presents a difference between two shares.
func (e estimate) share(alpha float64) *report.Change {
	return &report.Change{Estimate: e.value, Low: max(e.low(alpha), -1), High: min(e.high(alpha), 1)}
}

func mean(values []float64) estimate {
	n := float64(len(values))
	m, deviation := stat.MeanStdDev(values, nil)
	return estimate{m, deviation / math.Sqrt(n) * persistence(values), n - 1}
}

// trimmedMean leaves out the highest and lowest fifth, so that a burst on the machine which hits one
// round of a pair does not widen the interval. Its error is Tukey and McLaughlin's.
func trimmedMean(values []float64) estimate {
	const fewest = 10
	if len(values) < fewest {
		return mean(values)
	}
	sorted := slices.Sorted(slices.Values(values))
	kept := sorted[len(values)/5 : len(values)-len(values)/5]
	winsorized := make([]float64, len(values))
	for i, v := range values {
		winsorized[i] = min(max(v, kept[0]), kept[len(kept)-1])
	}
	n, k := float64(len(values)), float64(len(kept))
	err := math.Sqrt(stat.Variance(winsorized, nil) * (n - 1) / (k * (k - 1)))
	return estimate{stat.Mean(kept, nil), err * persistence(winsorized), k - 1}
}

// rise is how much a straight line through the values climbs from the first to the last.
func rise(values []float64) estimate {
	n := float64(len(values))
	position := make([]float64, len(values))
	for i := range position {
		position[i] = float64(i) / (n - 1)
	}
	intercept, slope := stat.LinearRegression(position, values, nil, false)
	residuals := make([]float64, len(values))
	for i, v := range values {
		residuals[i] = v - intercept - slope*position[i]
	}
	err := math.Sqrt(stat.Variance(residuals, nil) / stat.Variance(position, nil) / (n - 2))
	return estimate{slope, err * persistence(residuals), n - 2}
}

// persistence widens an error when neighbouring values resemble each other, as they do while one
// process is in a slow phase, since they then hold less evidence than their count suggests.
func persistence(values []float64) float64 {
	m := stat.Mean(values, nil)
	var lagged, squares float64
	for i, v := range values {
		squares += (v - m) * (v - m)
		if i > 0 {
			lagged += (v - m) * (values[i-1] - m)
		}
	}
	if lagged <= 0 {
		return 1
	}
	correlation := min(lagged/squares, 0.8)
	return math.Sqrt((1 + correlation) / (1 - correlation))
}

// quantile interpolates between the two nearest of the sorted values.
func quantile(sorted []float64, q float64) float64 {
	at := q * float64(len(sorted)-1)
	below := int(at)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (at-float64(below))*(sorted[above]-sorted[below])
}

// Median is the middle of the values, and zero when there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return quantile(slices.Sorted(slices.Values(values)), 0.5)
}

// Thousandths rounds a figure to three decimals, which is all that reports and journals keep.
func Thousandths(value float64) float64 { return math.Round(value*1000) / 1000 }
