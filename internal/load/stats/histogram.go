package stats

import (
	"math"
	"slices"
)

const (
	shortestMS  = 0.001
	bucketWidth = 0.01 // on the log scale, so a bucket spans 1%
	buckets     = 2100 // up to about 20 minutes
)

// histogram holds any number of latencies in a bounded space. It keeps only the range of buckets in
// use, since a run may have thousands of histograms.
type histogram struct {
	// counts[0] is the bucket numbered first.
	counts []uint32
	first  int
	total  int
}

func logLatency(ms float64) float64 { return math.Log(max(ms, shortestMS)) }

func (h *histogram) add(logMS float64) {
	bucket := min(max(int((logMS-math.Log(shortestMS))/bucketWidth), 0), buckets-1)
	if h.total == 0 {
		h.first = bucket
	}
	if bucket < h.first {
		h.counts, h.first = slices.Concat(make([]uint32, h.first-bucket), h.counts), bucket
	}
	if missing := bucket - h.first + 1 - len(h.counts); missing > 0 {
		h.counts = append(h.counts, make([]uint32, missing)...)
	}
	h.counts[bucket-h.first]++
	h.total++
}

// quantile is in milliseconds, and zero when the histogram is empty.
func (h *histogram) quantile(q float64) float64 {
	left := q * float64(h.total)
	for i, count := range h.counts {
		if count > 0 && float64(count) >= left {
			return shortestMS * math.Exp((float64(h.first+i)+left/float64(count))*bucketWidth)
		}
		left -= float64(count)
	}
	return 0
}
