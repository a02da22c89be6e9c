package measure

import (
	"math"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
)

// sawtooth is a leak under a collector that lets the heap grow by a half, and then hands pages back.
func sawtooth(requests int) int {
	_, phase := math.Modf(math.Log(float64(requests)) / math.Log(1.5))
	return int(float64(requests<<14) * (1.5 - 0.5*phase))
}

func TestLeakWatch(t *testing.T) {
	const mb, budget = 1 << 20, time.Minute
	for name, c := range map[string]struct {
		// extra is head's memory above base's 40 MB, after a number of requests.
		extra    func(requests int) int
		pairTime time.Duration
		leaks    bool
		within   time.Duration
	}{
		"level":                    {func(int) int { return mb }, 100 * time.Millisecond, false, 3 * time.Second},
		"a larger cache":           {func(int) int { return 80 * mb }, 100 * time.Millisecond, false, 3 * time.Second},
		"a cache that fills":       {func(n int) int { return min(n, 3000) * mb / 50 }, 100 * time.Millisecond, false, 12 * time.Second},
		"a cache that fills late":  {func(n int) int { return min(n, 4000) * mb / 50 }, 100 * time.Millisecond, false, 12 * time.Second},
		"a leak under a collector": {sawtooth, 100 * time.Millisecond, true, 24 * time.Second},
		"a leak":                   {func(n int) int { return n * mb / 50 }, 100 * time.Millisecond, true, 6 * time.Second},
		"a slow leak":              {func(n int) int { return n * 512 }, 100 * time.Millisecond, true, 48 * time.Second},
		"a leak in steps":          {func(n int) int { return n / 1400 * 16 * mb }, 100 * time.Millisecond, true, 24 * time.Second},
		"a leak, few pairs":        {func(n int) int { return n * mb / 10 }, time.Second, true, 16 * time.Second},
	} {
		watch := leakWatch{threshold: 0.25, firstWindow: shortestWatch}
		var spent time.Duration
		for requests := 100; spent < shortestWatch || watch.following && spent < budget; requests += 100 {
			spent += c.pairTime
			watch.window.Add(stats.Reading{Requests: requests, Base: 40 * mb, Head: float64(40*mb + c.extra(requests))})
			watch.review(spent, budget, served{0: requests})
		}
		if watch.finish(); (watch.leak != nil) != c.leaks || spent > c.within {
			t.Errorf("%s: leak = %+v after %s, want %v within %s", name, watch.leak, spent, c.leaks, c.within)
		}
	}
}
