package measure

import (
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
)

// leakWatch judges memory in windows, each as long as all before it. A cache that fills up also
// grows at first, so a leak has to go on growing through a window that began over the threshold.
type leakWatch struct {
	// threshold is how far head's memory may be above base's.
	threshold float64
	// firstWindow is the length of the first, and ends is when the present one does.
	firstWindow, ends time.Duration
	window            stats.Memory
	// servedBefore is what the processes had served when it began.
	servedBefore served
	// previous is the trend of the window before.
	previous stats.MemoryTrend
	// climbs counts the windows running in which the gap was over the threshold, and much wider than in the one before.
	climbs int
	// following means that it looks like a leak, so the load should go on.
	following bool
	leak      *stats.MemoryTrend
}

// served counts each operation's requests, by its index, since the processes were started.
type served map[int]int

// thin reports whether the window has added too few of some operation's requests for its leak to stand out from
// what it had leaked before, as after a long warm-up or on a machine that has slowed down.
func (w *leakWatch) thin(now served) bool {
	for op, requests := range now {
		if 2*requests < 3*w.servedBefore[op] {
			return true
		}
	}
	return false
}

// hinted reports whether the readings so far are reason to go on watching.
func (w *leakWatch) hinted() bool {
	trend := w.window.Trend()
	return w.leak == nil && (trend.Growing || trend.Over(w.threshold, 0))
}

// review closes the window when it is due.
func (w *leakWatch) review(spent, budget time.Duration, now served) {
	if w.leak != nil || spent < max(w.firstWindow, w.ends) {
		return
	}
	trend := w.window.Trend()
	over := trend.Over(w.threshold, 0)
	if !w.window.Enough() {
		w.following = w.following || over && w.ends == 0
		return
	}
	if w.leaks(trend) && w.previous.Over(w.threshold, 0) {
		w.leak, w.following = &trend, false
		return
	}
	if over && w.thin(now) && !w.leaks(trend) {
		w.following = true
		return
	}
	// A collector that hands pages back hides the growth within a window, but not from one to the next.
	if perRequest, outgrows := trend.Outgrows(w.previous); !outgrows || !over || !w.previous.Over(w.threshold, 0) {
		w.climbs = 0
	} else if w.climbs++; w.climbs == 2 {
		trend.PerRequest = perRequest
		w.leak, w.following = &trend, false
		return
	}
	toCome := int(float64(trend.Requests) * float64(budget-spent) / float64(spent))
	w.following = w.climbs > 0 || over && trend.Widening() || trend.Growing && trend.Widening() && trend.Over(w.threshold, toCome)
	w.previous, w.window, w.ends, w.servedBefore = trend, stats.Memory{}, 2*spent, now
}

func (w *leakWatch) leaks(trend stats.MemoryTrend) bool {
	return trend.Growing && trend.Widening() && trend.Over(w.threshold, 0)
}

// finish goes by the latest trend when the time is up.
func (w *leakWatch) finish() {
	trend := w.window.Trend()
	if !w.window.Enough() && w.following {
		trend = w.previous
	}
	if w.leak == nil && w.leaks(trend) {
		w.leak = &trend
	}
}
