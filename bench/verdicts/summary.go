package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

const (
	notMeasured = "not measured"
	// levelGrowth is the most that memory may grow in the long run and still count as level.
	levelGrowth = 1.2
)

// row is one figure against its target. Figure is empty while there are no results for it.
type row struct {
	measure, target, figure, baseline string
	met                               bool
}

type results []result

func (rs results) where(keep func(result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !keep(r) })
}

func (rs results) in(wanted ...suite) results {
	return rs.where(func(r result) bool { return slices.Contains(wanted, r.Suite) })
}

// share returns the part of the results that count, as a fraction and in words.
func (rs results) share(counts func(result) bool) (float64, string) {
	if len(rs) == 0 {
		return math.NaN(), ""
	}
	n := len(rs.where(counts))
	fraction := float64(n) / float64(len(rs))
	return fraction, fmt.Sprintf("%.1f%% (%d of %d)", 100*fraction, n, len(rs))
}

// spread returns the median and the greatest value, or NaN for no results.
func (rs results) spread(value func(result) float64) (median, most float64) {
	if len(rs) == 0 {
		return math.NaN(), math.NaN()
	}
	var values []float64
	for _, r := range rs {
		values = append(values, value(r))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, values[len(values)-1]
}

func right(r result) bool      { return r.Miss == "" }
func rightCause(r result) bool { return r.CauseMiss == "" }
func alarmed(r result) bool    { return r.Report.Verdict == report.Regression }

// unanswered also counts a run that broke or was skipped, since that is no better than a doubt.
func unanswered(r result) bool { return !alarmed(r) && r.Report.Verdict != report.Pass }

func megabytes(r result) float64 { return float64(r.PeakBytes) / 1e6 }

// figure formats values, and is empty if any was not measured.
func figure(format string, values ...float64) string {
	var args []any
	for _, value := range values {
		if math.IsNaN(value) {
			return ""
		}
		args = append(args, value)
	}
	return fmt.Sprintf(format, args...)
}

func accuracyRows(all results) []row {
	plain := func(third int, counts func(result) bool) string {
		_, text := all.in(baseline).where(func(r result) bool { return r.Index%3 == third }).share(counts)
		return text
	}
	kinds := map[string]bool{}
	for _, r := range all.in(faults) {
		kinds[r.Kind] = true
	}
	found, foundText := all.in(faults).share(right)
	if foundText != "" {
		foundText += fmt.Sprintf(", %d kinds", len(kinds))
	}
	slight, slightText := all.in(small).share(right)
	passed, passedText := all.in(controls).share(right)
	alarms, alarmsText := all.in(same).share(alarmed)
	quiet, quietText := all.in(same).where(func(r result) bool { return !r.Noisy }).share(unanswered)
	noisy, noisyText := all.in(same).where(func(r result) bool { return r.Noisy }).share(unanswered)
	unseeded, unseededText := all.in(data).share(right)
	unseededCause, unseededCauseText := all.in(data).share(rightCause)
	harmless, harmlessText := all.in(dataControls).share(right)
	return []row{
		{"Faults found with no seed", "90% or more", unseededText, "", unseeded >= 0.9},
		{"Their cause named, and its file", "90% or more", unseededCauseText, "", unseededCause >= 0.9},
		{"Harmless changes passed with no seed", "90% or more, and no alarm", harmlessText, "", harmless >= 0.9 && len(all.in(dataControls).where(alarmed)) == 0},
		{"Faults found, with the right endpoint and class", "98% or more, 12 kinds or more", foundText, plain(0, right), found >= 0.98 && len(kinds) >= 12},
		{"A +10% slowdown found", "90% or more", slightText, plain(1, right), slight >= 0.9},
		{"Controls passed", "all", passedText, "", passed == 1},
		{"False alarms on the same code", "at most 1% of 300 runs", alarmsText, plain(2, alarmed), alarms <= 0.01 && len(all.in(same)) >= 300},
		{"Inconclusive on the same code, quiet", "at most 10%", quietText, "", quiet <= 0.1},
		{"Inconclusive on the same code, beside a bursty neighbour", "at most 10%", noisyText, "", noisy <= 0.1},
	}
}

func causeRows(all results) []row {
	named, namedText := all.in(faults).share(rightCause)
	slight, slightText := all.in(small).share(rightCause)
	wrong, wrongText := all.in(controls).share(func(r result) bool { return !rightCause(r) })
	took, longest := all.in(faults, small, controls, same).where(func(r result) bool { return r.Report.Method != nil }).
		spread(func(r result) float64 { return r.method().DiagnosisSeconds })
	return []row{
		{"Faults with the right cause", "95% or more", namedText, "", named >= 0.95},
		{"A +10% slowdown with the right cause", "90% or more", slightText, "", slight >= 0.9},
		{"Controls with a cause", "none", wrongText, "", wrong == 0},
		{"Median time that diagnosis adds", "under 1 s", figure("%.2f s (longest %.2f s)", took, longest), "", longest < 1},
	}
}

func costRows(all results) []row {
	measured := all.where(func(r result) bool { return r.Report.Method != nil })
	ours, slowest := measured.in(faults, small, controls).spread(result.toVerdict)
	theirs, _ := all.in(baseline).spread(result.toVerdict)
	overhead, worstOverhead := measured.in(faults, small, controls, same).spread(result.overhead)

	rate, _ := measured.in(throughput).spread(result.rate)
	bare, _ := measured.in(throughput).spread(func(r result) float64 { return r.BareRate })

	peak := func(seconds int) float64 {
		_, most := all.in(memory).where(func(r result) bool { return right(r) && r.AskedSeconds == seconds }).spread(megabytes)
		return most
	}
	short, long := peak(shortSeconds), peak(longSeconds)
	return []row{
		{"Median time from services ready to verdict, over the zoo", "at most a sixth of the baseline's",
			figure("%.1f s (longest %.1f s)", ours, slowest), figure("%.1f s", theirs), ours <= theirs/6},
		{"Median time outside building, starting and load", "under 2 s",
			figure("%.2f s (longest %.2f s)", overhead, worstOverhead), "", overhead < 2},
		{"Requests a second, against bare k6", "70% or more",
			figure("%.0f%% (%.0f)", 100*rate/bare, rate), figure("%.0f", bare), rate >= 0.7*bare},
		{"loadgate's own peak memory", "under 150 MB, and level (within 20%)",
			figure("%.0f MB in %.0f s, %.0f MB in %.0f s", short, shortSeconds, long, longSeconds), "", max(short, long) < 150 && long <= levelGrowth*short},
	}
}

// summarize gives every figure against its target in Markdown, and then each of loadgate's misses.
func summarize(all results) string {
	var text strings.Builder
	text.WriteString("| Measure | Target | loadgate | Plain k6 | Met |\n|---|---|---|---|---|\n")
	for _, r := range slices.Concat(accuracyRows(all), causeRows(all), costRows(all)) {
		met := "no"
		if r.figure == "" {
			r.figure, met = notMeasured, ""
		} else if r.met {
			met = "yes"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", r.measure, r.target, r.figure, r.baseline, met)
	}
	text.WriteString("\nPlain k6 is scored on its verdict alone, since it names no class.\n")
	if misses := all.where(func(r result) bool { return r.Suite != baseline && (!right(r) || !rightCause(r)) }); len(misses) > 0 {
		text.WriteString("\nMisses:\n\n")
		for _, r := range misses {
			fmt.Fprintf(&text, "- %s\n", r)
		}
	}
	return text.String()
}
