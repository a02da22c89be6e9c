package probe

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/internal/load/stats"
)

// gauge reads one figure off a round that has it.
type gauge func(round) (value float64, ok bool)

func ofSuccesses(read func(round) float64) gauge {
	return func(r round) (float64, bool) { return read(r), r.succeeded > 0 }
}

func perRequest(read func(round) float64) gauge {
	return func(r round) (float64, bool) { return read(r) / r.requests, r.metered && r.requests > 0 }
}

func (r *record) summary() Endpoint {
	cpu := perRequest(func(r round) float64 { return r.used.cpu })
	return Endpoint{
		Name: r.name, Requests: Pair{r.base.requests(), r.head.requests()}, Failures: Pair{r.base.failures(), r.head.failures()},
		Fastest: r.compare(stats.Median, ofSuccesses(func(r round) float64 { return r.fastest })),
		Median:  r.compare(stats.Median, ofSuccesses(func(r round) float64 { return r.median })),
		Mean:    r.compare(stats.Median, ofSuccesses(func(r round) float64 { return r.mean })),
		Rate:    r.compare(stats.Median, ofSuccesses(func(r round) float64 { return 1000 * r.succeeded / r.took })),
		// A busy machine adds little to these, and work that only a few requests do must count.
		CPU: r.compare(mean, cpu), CPUTrend: r.head.trend(cpu, r.single),
		Reads:     r.compare(mean, perRequest(func(r round) float64 { return r.used.reads })),
		ReadBytes: r.compare(mean, perRequest(func(r round) float64 { return r.used.readBytes })),
		LogBytes:  r.compare(mean, perRequest(func(r round) float64 { return r.logBytes })),
		Gained:    holdings(r.base.gained, r.head.gained),
	}
}

func holdings(base, head gauges) Holdings {
	return Holdings{Pair{base.memory, head.memory}, Pair{base.threads, head.threads}, Pair{base.files, head.files}}
}

func (t *track) requests() (total float64) {
	for _, r := range t.rounds {
		total += r.requests
	}
	return total
}

func (t *track) failures() (total float64) {
	for _, r := range t.rounds {
		total += r.requests - r.succeeded
	}
	return total
}

// compare takes base's figure, and head's from the differences within the pairs, which the
// machine's drift does not reach. It leaves the warm-up out where enough pairs came after it.
func (r *record) compare(centre func([]float64) float64, read gauge) Paired {
	const enough = 4
	bases, differences := r.pairs(read, false)
	if len(bases) < enough {
		bases, differences = r.pairs(read, true)
	}
	if len(bases) == 0 {
		return Paired{}
	}
	greater := slices.DeleteFunc(slices.Clone(differences), func(d float64) bool { return d <= 0 })
	base := centre(bases)
	return Paired{Pair{base, max(base+centre(differences), 0)}, float64(len(greater)) / float64(len(bases))}
}

func (r *record) pairs(read gauge, withWarmup bool) (bases, differences []float64) {
	for i := range min(len(r.base.rounds), len(r.head.rounds)) {
		base, baseOK := read(r.base.rounds[i])
		head, headOK := read(r.head.rounds[i])
		if baseOK && headOK && r.head.rounds[i].single == r.single && (withWarmup || !r.head.rounds[i].warmup) {
			bases, differences = append(bases, base), append(differences, head-base)
		}
	}
	return bases, differences
}

// trend compares the first quarter of the rounds with the last.
func (t *track) trend(read gauge, single bool) Trend {
	var values []float64
	for _, r := range t.rounds {
		if value, ok := read(r); ok && r.single == single {
			values = append(values, value)
		}
	}
	quarter := len(values) / 4
	if quarter < 2 {
		return Trend{}
	}
	return Trend{stats.Median(values[:quarter]), stats.Median(values[len(values)-quarter:])}
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }
