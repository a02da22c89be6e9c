package web

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/report"
)

const (
	// plotUnits is the width and the height in which lines are drawn. Text and marks are placed by
	// percentages instead, so that they keep their size and shape at any width.
	plotUnits = 1000
	// mostMarks is how many points a line can have before marks on them would hide it.
	mostMarks = 14
)

// axis places values from 0 at low to 1 at high.
type axis struct {
	low, high, step float64
	unit            string
}

// fittedAxis spans exactly the values, in at most four round steps.
func fittedAxis(unit string, values []float64) axis {
	low, high := slices.Min(values), slices.Max(values)
	if low == high {
		high++
	}
	least := (high - low) / 4
	power := math.Pow(10, math.Floor(math.Log10(least)))
	step := 10 * power
	for _, multiple := range []float64{5, 2.5, 2, 1} {
		if multiple*power >= least {
			step = multiple * power
		}
	}
	return axis{low, high, step, unit}
}

// roundAxis spans zero and the values, and ends on steps.
func roundAxis(unit string, values []float64) axis {
	a := fittedAxis(unit, append(slices.Clip(values), 0))
	a.low, a.high = math.Floor(a.low/a.step)*a.step, math.Ceil(a.high/a.step)*a.step
	return a
}

func (a axis) place(value float64) float64 { return min(max((value-a.low)/(a.high-a.low), 0), 1) }

type tick struct{ At, Label string }

func (a axis) ticks(position func(float64) string) []tick {
	var ticks []tick
	const roundingError = 1e-6
	for i := math.Ceil(a.low/a.step - roundingError); i <= a.high/a.step+roundingError; i++ {
		value := i * a.step
		ticks = append(ticks, tick{position(value), decimal(value, 4) + a.unit})
	}
	return ticks
}

func decimal(value float64, places int) string {
	scale := math.Pow10(places)
	// Adding zero turns -0 into 0.
	return strconv.FormatFloat(math.Round(value*scale)/scale+0, 'f', -1, 64)
}

func percentage(share float64) string { return decimal(share*100, 1) + "%" }

type point struct{ x, y float64 }

// gap is a point with no value, at which a line breaks.
func gap(x float64) point { return point{x, math.NaN()} }

// series is one side's line. A faint one is secondary to the other of the same side.
type series struct {
	side   string
	faint  bool
	points []point
}

func (s series) hasLine() bool {
	return len(slices.DeleteFunc(slices.Clone(s.points), func(p point) bool { return math.IsNaN(p.y) })) > 1
}

type chart struct {
	Title, Legend string
	// Summary is what a screen reader says in place of the picture.
	Summary        string
	XTicks, YTicks []tick
	Lines          []line
	Onset          *onsetMark

	x, y axis
}

type line struct {
	Side, Path string
	Faint      bool
	Marks      []mark
}

type mark struct{ X, Y string }

type onsetMark struct{ X, Label, Anchor string }

// newChart returns nil when there is no point to draw. The axis across also spans alsoX.
func newChart(title, xUnit, yUnit string, all []series, alsoX ...float64) *chart {
	xs, ys := alsoX, []float64(nil)
	for _, s := range all {
		for _, p := range s.points {
			if xs = append(xs, p.x); !math.IsNaN(p.y) {
				ys = append(ys, p.y)
			}
		}
	}
	if len(ys) == 0 {
		return nil
	}
	c := &chart{Title: title, x: fittedAxis(xUnit, xs), y: roundAxis(yUnit, ys)}
	c.XTicks, c.YTicks = c.x.ticks(c.across), c.y.ticks(c.down)
	for _, s := range all {
		if drawn := c.draw(s); drawn.Path != "" {
			c.Lines = append(c.Lines, drawn)
		}
	}
	return c
}

// Layers has base's dashes above head's solid line, so that both show where they agree.
func (c *chart) Layers() []line {
	layers := slices.Clone(c.Lines)
	slices.Reverse(layers)
	return layers
}

func (c *chart) across(x float64) string { return percentage(c.x.place(x)) }
func (c *chart) down(y float64) string   { return percentage(1 - c.y.place(y)) }

func (c *chart) draw(s series) line {
	drawn := line{Side: s.side, Faint: s.faint}
	var path strings.Builder
	joined := false
	for _, p := range s.points {
		if math.IsNaN(p.y) {
			joined = false
			continue
		}
		x, y := c.x.place(p.x)*plotUnits, (1-c.y.place(p.y))*plotUnits
		if joined {
			fmt.Fprintf(&path, "L%.0f %.0f", x, y)
		} else {
			// The stroke of no length shows a point that has no neighbour.
			fmt.Fprintf(&path, "M%.0f %.0fh0", x, y)
		}
		joined = true
		if !s.faint && len(s.points) <= mostMarks {
			drawn.Marks = append(drawn.Marks, mark{c.across(p.x), c.down(p.y)})
		}
	}
	drawn.Path = path.String()
	return drawn
}

func (c *chart) markOnset(at float64) {
	c.Onset = &onsetMark{X: c.across(at), Label: fmt.Sprintf("onset, %.1f s", at), Anchor: "start"}
	if c.x.place(at) > 0.6 {
		c.Onset.Anchor = "end"
	}
	c.Summary += fmt.Sprintf(" The onset is %.1f s into the test.", at)
}

// interval is a change drawn against the line of no change.
type interval struct{ Zero, Low, Estimate, High string }

// intervalScale lets changes be compared by eye.
type intervalScale struct {
	axis
	transform func(float64) float64
}

// ratioScale is logarithmic, so that half and double are as far from no change.
func ratioScale(changes ...*report.Change) intervalScale {
	return newIntervalScale(func(change float64) float64 { return math.Log1p(max(change, -0.99)) }, changes)
}

func differenceScale(changes ...*report.Change) intervalScale {
	return newIntervalScale(func(change float64) float64 { return change }, changes)
}

func newIntervalScale(transform func(float64) float64, changes []*report.Change) intervalScale {
	// A least reach keeps a change of nearly nothing from filling the picture.
	const leastReach = 0.1
	s := intervalScale{axis{low: -leastReach, high: leastReach}, transform}
	for _, c := range changes {
		if c != nil {
			s.low, s.high = min(s.low, transform(c.Low)), max(s.high, transform(c.High))
		}
	}
	return s
}

func (s intervalScale) draw(c *report.Change) *interval {
	if c == nil {
		return nil
	}
	at := func(change float64) string { return percentage(s.place(s.transform(change))) }
	return &interval{at(0), at(c.Low), at(c.Estimate), at(c.High)}
}

// dataTable holds a chart's numbers. Each row's first cell names it.
type dataTable struct {
	Caption string
	Columns []string
	Rows    [][]string
}
