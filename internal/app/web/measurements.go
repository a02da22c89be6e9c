package web

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	baseSide = "base"
	headSide = "head"
	megabyte = 1 << 20
)

// overTime makes a chart of the timeline, with the onset marked where there is one. It is nil when
// no side has two points.
func overTime(title, unit, summary string, all []series, onset *report.Finding) *chart {
	if !slices.ContainsFunc(all, series.hasLine) {
		return nil
	}
	var moments []float64
	if onset != nil {
		moments = append(moments, *onset.At)
	}
	c := newChart(title, " s", unit, all, moments...)
	if c == nil {
		return nil
	}
	if c.Summary = summary; onset != nil {
		c.markOnset(*onset.At)
	}
	return c
}

// bothSides reads one figure from each moment. A side with no request, or a false ok, has a gap.
func bothSides(timeline []measure.Point, faint bool, read func(measure.Moment) (value float64, ok bool)) []series {
	sides := []series{{side: baseSide, faint: faint}, {side: headSide, faint: faint}}
	for _, p := range timeline {
		for i, moment := range []measure.Moment{p.Base, p.Head} {
			next := gap(p.Seconds)
			if value, ok := read(moment); ok && moment.Requests > 0 {
				next.y = value
			}
			sides[i].points = append(sides[i].points, next)
		}
	}
	return sides
}

func latencyChart(m measure.Measured, onset *report.Finding) *chart {
	tails := bothSides(m.Timeline, true, func(m measure.Moment) (float64, bool) { return m.P95, m.P95 > 0 })
	medians := bothSides(m.Timeline, false, func(m measure.Moment) (float64, bool) { return m.P50, m.P50 > 0 })
	summary := fmt.Sprintf("The median is %s on base and %s on head.", milliseconds(m.Base.P50), milliseconds(m.Head.P50))
	c := overTime("Latency over time", " ms", summary, slices.Concat(tails, medians), onset)
	if c != nil {
		c.Legend = "thick: median, thin: p95"
	}
	return c
}

func failureChart(m measure.Measured, onset *report.Finding) *chart {
	if !hasFailures(m.Timeline) {
		return nil
	}
	shares := bothSides(m.Timeline, false, func(m measure.Moment) (float64, bool) {
		return 100 * float64(m.Failures) / float64(max(m.Requests, 1)), true
	})
	return overTime("Failed requests over time", "%", fmt.Sprintf("%s failed on base and %s on head.", failed(m.Base), failed(m.Head)), shares, onset)
}

func hasFailures(timeline []measure.Point) bool {
	return slices.ContainsFunc(timeline, func(p measure.Point) bool { return p.Base.Failures+p.Head.Failures > 0 })
}

func spreadChart(m measure.Measured) *chart {
	cumulative := func(side string, latencies []float64) series {
		s := series{side: side}
		for i, ms := range latencies[:min(len(latencies), len(measure.SpreadQuantiles))] {
			s.points = append(s.points, point{ms, 100 * measure.SpreadQuantiles[i]})
		}
		return s
	}
	c := newChart("Latency distribution", " ms", "%", []series{cumulative(baseSide, m.Spread.Base), cumulative(headSide, m.Spread.Head)}, 0)
	if c != nil {
		c.Legend = "share at least this fast"
		c.Summary = fmt.Sprintf("95%% are answered within %s on base and %s on head.", milliseconds(m.Base.P95), milliseconds(m.Head.P95))
	}
	return c
}

func latencyCell(ms float64) string {
	if ms <= 0 {
		return noValue
	}
	if ms < 10 {
		return strconv.FormatFloat(ms, 'f', 2, 64)
	}
	return strconv.FormatFloat(ms, 'f', 1, 64)
}

func timelineTable(timeline []measure.Point) dataTable {
	t := dataTable{Caption: "Over time, in ms", Columns: []string{"Second", "Base median", "Head median", "Base p95", "Head p95"}}
	failures := hasFailures(timeline)
	if failures {
		t.Columns = append(t.Columns, "Base failed", "Head failed")
	}
	outOf := func(m measure.Moment) string { return fmt.Sprintf("%d/%d", m.Failures, m.Requests) }
	for _, p := range timeline {
		row := []string{fmt.Sprintf("%.1f", p.Seconds), latencyCell(p.Base.P50), latencyCell(p.Head.P50), latencyCell(p.Base.P95), latencyCell(p.Head.P95)}
		if failures {
			row = append(row, outOf(p.Base), outOf(p.Head))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func spreadTable(spread measure.Spread) dataTable {
	t := dataTable{Caption: "Distribution, in ms", Columns: []string{"Percentile", "Base", "Head"}}
	cell := func(latencies []float64, i int) string {
		if i >= len(latencies) {
			return noValue
		}
		return latencyCell(latencies[i])
	}
	for i := range min(max(len(spread.Base), len(spread.Head)), len(measure.SpreadQuantiles)) {
		t.Rows = append(t.Rows, []string{decimal(100*measure.SpreadQuantiles[i], 0), cell(spread.Base, i), cell(spread.Head, i)})
	}
	return t
}

// memoryUse is one service's resident memory.
type memoryUse struct {
	Service string
	Chart   *chart
	Table   dataTable
}

func newMemoryUse(service string, readings []measure.MemoryPoint, onset *report.Finding) memoryUse {
	use := memoryUse{Service: service, Table: dataTable{Caption: "Resident memory, in MB", Columns: []string{"Second", "Requests", "Base", "Head"}}}
	sides := []series{{side: baseSide}, {side: headSide}}
	var last [2]string
	for _, r := range readings {
		row := []string{fmt.Sprintf("%.1f", r.Seconds), format.Thousands(r.Requests)}
		for i, bytes := range []uint64{r.Base, r.Head} {
			next, cell := gap(r.Seconds), noValue
			if last[i] = "unknown"; bytes > 0 {
				next.y, last[i] = float64(bytes)/megabyte, format.Bytes(float64(bytes))
				cell = fmt.Sprintf("%.1f", next.y)
			}
			sides[i].points, row = append(sides[i].points, next), append(row, cell)
		}
		use.Table.Rows = append(use.Table.Rows, row)
	}
	summary := fmt.Sprintf("Resident memory ends at %s on base and %s on head.", last[0], last[1])
	use.Chart = overTime("Memory over time", " MB", summary, sides, onset)
	return use
}
