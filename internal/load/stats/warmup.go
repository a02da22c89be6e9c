package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Warmup follows base's latency on one endpoint before the measurement begins.
type Warmup struct {
	rounds []float64
}

// Add records one of base's rounds.
func (w *Warmup) Add(samples Samples) {
	if len(samples.Latencies) > 0 {
		w.rounds = append(w.rounds, logLatency(Median(samples.Latencies)))
	}
}

// Steady reports whether base has stopped getting faster, over the endpoints together. It compares
// the last third of the warm-up with the third before it, so the longer a runtime has been
// compiling, the longer it must stay level. One that gets slower, as its data grows, is steady.
func Steady(endpoints []*Warmup) bool {
	const (
		levelWithin = 0.07
		// A compiling runtime is so uneven that a few rounds can look level by chance.
		compilingRounds = 45
	)
	rounds := 0
	for _, w := range endpoints {
		rounds += len(w.rounds)
	}
	lately := speedup(endpoints, func(rounds []float64, third int) []float64 { return rounds[len(rounds)-2*third : len(rounds)-third] })
	return lately < math.Log1p(levelWithin) && (rounds >= compilingRounds || !Compiling(endpoints))
}

// Compiling reports whether base began far slower than it now is, as a JIT runtime does.
func Compiling(endpoints []*Warmup) bool {
	// A first round this quick is slow only for its new connections.
	const quickMS = 3
	endpoints = slices.DeleteFunc(slices.Clone(endpoints), func(w *Warmup) bool { return len(w.rounds) == 0 || w.rounds[0] < math.Log(quickMS) })
	return speedup(endpoints, func(rounds []float64, _ int) []float64 { return rounds[:1] }) > math.Log(1.6)
}

// speedup is how much faster the last third of the rounds is than the earlier ones, on the log scale.
func speedup(endpoints []*Warmup, earlier func(rounds []float64, third int) []float64) float64 {
	var speedups []float64
	for _, w := range endpoints {
		if n := len(w.rounds); n >= 2 {
			third := max(n/3, 1)
			speedups = append(speedups, calm(earlier(w.rounds, third))-calm(w.rounds[n-third:]))
		}
	}
	if len(speedups) == 0 {
		return 0
	}
	return stat.Mean(speedups, nil)
}

// calm is the latency of the rounds that nothing else on the machine disturbed.
func calm(rounds []float64) float64 { return quantile(slices.Sorted(slices.Values(rounds)), 0.25) }
