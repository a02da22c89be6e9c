package stats

import "slices"

// Reading is each side's resident memory in bytes, after both have served this many requests.
type Reading struct {
	Requests   int
	Base, Head float64
}

// Memory follows both sides' resident memory through a run, in a fixed space.
type Memory struct {
	readings []Reading
	// stride is the least number of requests between two readings that are kept.
	stride int
}

// Add records a reading.
func (m *Memory) Add(r Reading) {
	const most = 512
	if n := len(m.readings); n > 0 && r.Requests-m.readings[n-1].Requests < max(m.stride, 1) {
		return
	}
	m.readings = append(m.readings, r)
	if len(m.readings) == most {
		for i := range most / 2 {
			m.readings[i] = m.readings[2*i+1]
		}
		m.readings, m.stride = m.readings[:most/2], (r.Requests-m.readings[0].Requests)/(most/2)
	}
}

// stretches is how many parts a trend compares.
const stretches = 4

// Enough reports whether there are enough readings for a trend.
func (m *Memory) Enough() bool { return len(m.readings) >= 2*stretches }

// MemoryTrend is what the readings show.
type MemoryTrend struct {
	// Reading is the latest.
	Reading
	// Gain is how many bytes head gained on base over the readings, and PerRequest is that by request.
	Gain, PerRequest float64
	// Growing means that head gained on base in every stretch of the readings. A larger cache or
	// heap is a step and then level, and a leak is not.
	Growing bool
	// gap is how far head typically stood above base, and midway the requests served at half time.
	gap    float64
	midway int
}

// Outgrows reports whether head typically stood much further above base than in the earlier
// readings, and by how many bytes for each request between the two.
func (t MemoryTrend) Outgrows(earlier MemoryTrend) (perRequest float64, outgrows bool) {
	const factor = 1.4
	if earlier.gap <= 0 || t.gap < factor*earlier.gap {
		return 0, false
	}
	return (t.gap - earlier.gap) / float64(t.midway-earlier.midway), true
}

// Over reports whether head is above base by more than the threshold, after this many more requests
// at the present rate.
func (t MemoryTrend) Over(threshold float64, moreRequests int) bool {
	// Two processes of one program differ by about this much.
	const noise = 4 << 20
	return t.Head+t.PerRequest*float64(moreRequests)-t.Base > max(threshold*t.Base, noise)
}

// Widening reports whether the gain is a real part of the gap, rather than a ripple on an old one.
func (t MemoryTrend) Widening() bool { return t.Gain > (t.Head-t.Base)/6 }

// Trend cuts the readings into stretches, and compares their medians.
func (m *Memory) Trend() MemoryTrend {
	// leastGain is below what the allocator's own steps explain.
	const leastGain = 128 << 10
	n := len(m.readings)
	if n == 0 {
		return MemoryTrend{}
	}
	trend := MemoryTrend{Reading: m.readings[n-1]}
	if !m.Enough() {
		return trend
	}
	var gaps, heads [stretches][]float64
	for i, r := range m.readings {
		at := i * stretches / n
		gaps[at], heads[at] = append(gaps[at], r.Head-r.Base), append(heads[at], r.Head)
	}

	trend.gap, trend.midway = Median(slices.Concat(gaps[:]...)), m.readings[n/2].Requests

	even := (Median(gaps[stretches-1]) - Median(gaps[0])) / (stretches - 1)
	trend.Gain = max(even, 0) * stretches
	trend.PerRequest = trend.Gain / float64(trend.Requests-m.readings[0].Requests)
	trend.Growing = even > leastGain
	for i := 1; i < stretches; i++ {
		trend.Growing = trend.Growing && Median(gaps[i])-Median(gaps[i-1]) > even/4 && Median(heads[i])-Median(heads[i-1]) > even/4
	}
	return trend
}
