package stats

import (
	"math"
	"slices"
	"testing"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	var series Series
	var samples Samples
	for ms := 1; ms <= 1000; ms++ {
		samples.Latencies = append(samples.Latencies, float64(ms))
	}
	samples.Failures = make([]int, 250)
	series.Add(samples, Samples{})
	side := series.Base.Side()
	if side.Requests != 1250 || side.ErrorRate != 0.2 || math.Abs(side.P50-500) > 5 || math.Abs(side.P95-950) > 9.5 {
		t.Errorf("side = %+v", side)
	}
}

func TestSteady(t *testing.T) {
	for name, c := range map[string]struct {
		latencies []float64
		want      bool
	}{
		"level":               {[]float64{3, 2, 2.1, 2, 2.05, 2}, true},
		"new connections":     {[]float64{1.5, 0.6, 0.6}, true},
		"compiling":           {[]float64{40, 20, 12, 9, 7, 6}, false},
		"compiled":            {append([]float64{40, 20, 12}, slices.Repeat([]float64{6, 6.1, 5.9}, 15)...), true},
		"level by chance":     {[]float64{40, 20, 21}, false},
		"a burst in the past": {[]float64{2, 2, 2, 2, 9, 2, 2, 2, 2}, true},
		"getting slower":      {[]float64{2, 3, 4, 5, 6, 7}, true},
	} {
		var warmup Warmup
		for _, ms := range c.latencies {
			warmup.Add(Samples{Latencies: []float64{ms}})
		}
		if got := Steady([]*Warmup{&warmup}); got != c.want {
			t.Errorf("%s: steady = %v", name, got)
		}
	}
}

func TestMemoryTrend(t *testing.T) {
	const mb = 1 << 20
	level := func(int) float64 { return 40 * mb }
	climbing := func(n int) float64 { return 40*mb + float64(n)*1000 }
	for name, c := range map[string]struct {
		base, head func(requests int) float64
		want       bool
	}{
		"a leak":               {level, climbing, true},
		"a leak under a heap":  {level, func(n int) float64 { return climbing(n) + float64(n%3000)*2000 }, true},
		"both grow":            {climbing, climbing, false},
		"a larger cache":       {level, func(int) float64 { return 90 * mb }, false},
		"a cache that fills":   {level, func(n int) float64 { return climbing(min(n, 40000)) }, false},
		"one step":             {level, func(n int) float64 { return 40*mb + float64(n/60000)*50*mb }, false},
		"base gives some back": {func(n int) float64 { return 200*mb - float64(n)*1000 }, func(int) float64 { return 200 * mb }, false},
	} {
		var memory Memory
		for requests := 50; requests <= 100000; requests += 50 {
			memory.Add(Reading{requests, c.base(requests), c.head(requests)})
		}
		trend := memory.Trend()
		if got := trend.Growing && trend.Over(0.25, 0); got != c.want {
			t.Errorf("%s: leak = %v, from %+v", name, got, trend)
		}
		if c.want && math.Abs(trend.PerRequest-1000) > 100 || len(memory.readings) > 512 {
			t.Errorf("%s: %.0f bytes a request, from %d readings", name, trend.PerRequest, len(memory.readings))
		}
	}
}
