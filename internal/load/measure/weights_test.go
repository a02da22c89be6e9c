package measure

import (
	"math"
	"testing"

	"github.com/loadgate/loadgate/internal/load/stats"
)

func TestWeightsTellALeakFromMemoryThatIsMeantToGrow(t *testing.T) {
	t.Parallel()
	const kb, mb = 1 << 10, 1 << 20
	level := func(float64) float64 { return 0 }
	each := func(bytes float64) func(float64) float64 { return func(n float64) float64 { return n * bytes } }
	for name, c := range map[string]struct {
		// base and head are what each holds above 50 MB, after a number of requests.
		base, head     func(requests float64) float64
		leaks, plainly bool
	}{
		"a leak":                     {level, each(10 * kb), true, false},
		"a large leak":               {level, each(60 * kb), true, true},
		"a leak beside a database":   {each(2 * kb), each(12 * kb), true, false},
		"a leak under the threshold": {level, each(kb), false, false},
		"a cache that fills late":    {level, func(n float64) float64 { return min(n, 6000) * 60 * kb }, false, false},
		"a cache of random keys":     {level, func(n float64) float64 { return 100 * mb * (1 - math.Exp(-n/5000)) }, false, false},
		"classes that load late":     {level, func(n float64) float64 { return 30 * mb * math.Floor(n/8000) }, false, false},
		"a database on both sides":   {each(60 * kb), each(60 * kb), false, false},
		"a database with wider rows": {each(40 * kb), each(60 * kb), false, false},
		"a base that shrinks":        {each(-5 * kb), level, false, false},
	} {
		w := weights{noise: 256 * kb}
		for _, n := range []float64{0, 1000, 2000, 4000, 8000} {
			w.readings = append(w.readings, stats.Reading{Requests: int(n), Base: 50*mb + c.base(n), Head: 50*mb + c.head(n)})
		}
		if leaks, plainly := w.leaks(0.25), w.plainlyLeaks(0.25); leaks != c.leaks || plainly != c.plainly {
			t.Errorf("%s: leaks = %v and plainly = %v, want %v and %v", name, leaks, plainly, c.leaks, c.plainly)
		}
	}
}
