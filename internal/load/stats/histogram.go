package stats

import "math"

const (
	shortestMS  = 0.001
	bucketWidth = 0.01 // on the log scale, so a bucket spans 1%
	buckets     = 2100 // up to about 20 minutes
)

// histogram holds any number of latencies in a fixed space.
type histogram struct {
	counts [buckets]uint32
	total  int
}

func logLatency(ms float64) float64 { return math.Log(max(ms, shortestMS)) }

func (h *histogram) add(logMS float64) {
	h.counts[min(max(int((logMS-math.Log(shortestMS))/bucketWidth), 0), buckets-1)]++
	h.total++
}

// quantile is in milliseconds, and zero when the histogram is empty.
func (h *histogram) quantile(q float64) float64 {
	left := q * float64(h.total)
	for i, count := range h.counts {
		if count > 0 && float64(count) >= left {
			return shortestMS * math.Exp((float64(i)+left/float64(count))*bucketWidth)
		}
		left -= float64(count)
	}
	return 0
}
