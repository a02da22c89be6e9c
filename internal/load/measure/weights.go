package measure

import "github.com/loadgate/loadgate/internal/load/stats"

// weights is a few readings of one kind of a JVM's memory. A window is the load between two of them.
type weights struct {
	// noise is what head may gain on base in a window for no reason.
	noise    float64
	readings []stats.Reading
}

// window is the trend of the last window, or of one that many before it.
func (w *weights) window(back int) stats.MemoryTrend {
	at := len(w.readings) - 1 - back
	if at < 1 {
		return stats.MemoryTrend{}
	}
	from, to := w.readings[at-1], w.readings[at]
	base, head := max(to.Base-from.Base, 0), to.Head-from.Head
	gain := head - base
	// Data that both sides keep is no leak, even where head's rows are somewhat larger.
	growing := gain > max(w.noise, base)
	return stats.MemoryTrend{Reading: to, Gain: gain, PerRequest: gain / float64(max(to.Requests-from.Requests, 1)), Growing: growing}
}

// suspect reports whether head is gaining fast enough to be over the threshold after so many more requests.
func (w *weights) suspect(threshold float64, moreRequests int) bool {
	last := w.window(0)
	return last.Growing && last.Over(threshold, moreRequests)
}

// leaks reports whether head is over the threshold, and gained in the last window nearly as fast as in
// one of the two before. A cache slows down as it fills, while a leak only varies with the mix of requests.
func (w *weights) leaks(threshold float64) bool {
	const steady = 0.7
	keepsUpWith := func(earlier stats.MemoryTrend) bool {
		return earlier.Growing && w.window(0).PerRequest > steady*earlier.PerRequest
	}
	return w.suspect(threshold, 0) && w.window(1).Growing && (keepsUpWith(w.window(1)) || keepsUpWith(w.window(2)))
}

// plainlyLeaks reports whether the leak has lasted so long, and holds so much, that waiting for it to level off is pointless.
func (w *weights) plainlyLeaks(threshold float64) bool {
	const largestCache = 256 << 20
	last := w.window(0)
	return w.leaks(threshold) && w.window(2).Growing && last.Head-last.Base > largestCache
}
