package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// row is one figure. Figure is empty while there are no results for it.
type row struct{ measure, figure, baseline string }

type results []result

func (rs results) where(keep func(result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !keep(r) })
}

func (rs results) in(wanted ...suite) results {
	return rs.where(func(r result) bool { return slices.Contains(wanted, r.Suite) })
}

// count says how many of the results count, and is empty when there are none.
func (rs results) count(counts func(result) bool) string {
	if len(rs) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d", len(rs.where(counts)), len(rs))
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
	return stats.Median(values), slices.Max(values)
}

// seconds gives the median and the longest of a time.
func (rs results) seconds(value func(result) float64) string {
	median, longest := rs.where(measured).spread(value)
	return figure("%.2f s (longest %.2f s)", median, longest)
}

func measured(r result) bool   { return r.Report.Method != nil }
func noisy(r result) bool      { return r.Noisy }
func blamedHead(r result) bool { return r.Report.CausedByHead }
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
		return all.in(baseline).where(func(r result) bool { return r.Index%3 == third }).count(counts)
	}
	kinds := map[string]bool{}
	for _, r := range all.in(faults) {
		kinds[r.Kind] = true
	}
	found := all.in(faults).count(right)
	if found != "" {
		found += fmt.Sprintf(", over %d kinds", len(kinds))
	}
	return []row{
		{"Faults found, with the right endpoint and class", found, plain(0, right)},
		{"A +10% slowdown found", all.in(small).count(right), plain(1, right)},
		{"Faults found with no seed", all.in(data).count(right), ""},
		{"Controls passed", all.in(controls).count(right), ""},
		{"Harmless changes passed with no seed", all.in(dataControls).count(right), ""},
		{"False alarms on those", all.in(dataControls).count(alarmed), ""},
		{"False alarms on the same code", all.in(same).count(alarmed), plain(2, alarmed)},
		{"Inconclusive on the same code, blaming head", all.in(same).count(blamedHead), ""},
		{"Inconclusive on the same code, quiet", all.in(same).where(func(r result) bool { return !noisy(r) }).count(unanswered), ""},
		{"Inconclusive on the same code, beside a bursty neighbour", all.in(same).where(noisy).count(unanswered), ""},
	}
}

func causeRows(all results) []row {
	return []row{
		{"Faults with the right cause", all.in(faults).count(rightCause), ""},
		{"A +10% slowdown with the right cause", all.in(small).count(rightCause), ""},
		{"Faults with no seed with the right cause", all.in(data).count(rightCause), ""},
		{"Controls with a cause", all.in(controls).count(func(r result) bool { return !rightCause(r) }), ""},
		{"Median time that diagnosis adds", all.in(faults, small, controls, same).seconds(func(r result) float64 { return r.method().DiagnosisSeconds }), ""},
	}
}

func wideRows(all results) []row {
	describe := func(s suite) string {
		runs := all.in(s)
		if len(runs) == 0 {
			return ""
		}
		_, peak := runs.spread(megabytes)
		return fmt.Sprintf("%s, in a median of %s and at most %.0f MB", runs.count(right), runs.seconds(result.toVerdict), peak)
	}
	return []row{
		{"One endpoint 25% slower found among 40, and the rest passed", describe(wide40), ""},
		{"The same among 400", describe(wide400), ""},
		{"A harmless change to 100 endpoints of 2 to 200 ms passed", describe(varied), ""},
	}
}

func costRows(all results) []row {
	theirs, _ := all.in(baseline).spread(result.toVerdict)
	rate, _ := all.in(throughput).where(measured).spread(result.rate)
	bare, _ := all.in(throughput).where(measured).spread(func(r result) float64 { return r.BareRate })
	peak := func(seconds int) float64 {
		_, most := all.in(memory).where(func(r result) bool { return right(r) && r.AskedSeconds == seconds }).spread(megabytes)
		return most
	}
	zooRuns := all.in(faults, small, controls)
	withoutDatabase := zooRuns.where(func(r result) bool { return !strings.HasPrefix(r.Case, "postgres-") })
	return []row{
		{"Median time from services ready to verdict, over the zoo", zooRuns.seconds(result.toVerdict), figure("%.1f s", theirs)},
		{"The same without a database", withoutDatabase.seconds(result.toVerdict), ""},
		{"Median time outside building, starting and load", all.in(faults, small, controls, same).seconds(result.overhead), ""},
		{"Requests a second, against bare k6", figure("%.0f%% (%.0f)", 100*rate/bare, rate), figure("%.0f", bare)},
		{"loadgate's own peak memory", figure("%.0f MB in %.0f s, %.0f MB in %.0f s", peak(shortSeconds), shortSeconds, peak(longSeconds), longSeconds), ""},
	}
}

// summarize gives in Markdown every figure, and then each of loadgate's misses.
func summarize(all results) string {
	var text strings.Builder
	text.WriteString("| Measure | loadgate | Plain k6 |\n|---|---|---|\n")
	for _, r := range slices.Concat(accuracyRows(all), wideRows(all), causeRows(all), costRows(all)) {
		fmt.Fprintf(&text, "| %s | %s | %s |\n", r.measure, cmp.Or(r.figure, "not measured"), r.baseline)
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
