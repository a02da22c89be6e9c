package web

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/text/format"
)

const (
	flameRowHeight = 22
	// A graph stops at this depth, and leaves out a call that is narrower than this share.
	flameRows, narrowestFlame = 24, 0.005
	mostGainers               = 8
)

// flameGraph draws head's cost a request from the outermost call down, coloured by how it differs from base's.
type flameGraph struct {
	Endpoint string
	// Measure says what the widths show.
	Measure    string
	Base, Head string
	Height     int
	Boxes      []flameBox
	// Gainers repeats the graph's main facts for a screen that is narrow, or has no pointer to hover with.
	Gainers   []flameCall
	Downloads []download
}

type flameCall struct {
	// Label is Name without its package or class.
	Name, Label, File string
	// Base and Head are costs a request, with their unit.
	Base, Head string
	added      float64
}

type flameBox struct {
	flameCall
	// X and Width are percentages.
	X, Width string
	Y        int
	Tone     string
}

type download struct {
	Name string
	// URL holds the file itself, so that whoever may read the page may have it, and nobody else.
	URL template.URL
}

// callTree is a function as it is reached by one chain of calls.
type callTree struct {
	profile.Frame
	base, head float64
	callees    map[profile.Frame]*callTree
}

func (t *callTree) add(frames []profile.Frame, base, head float64) {
	t.base, t.head = t.base+base, t.head+head
	if len(frames) > 0 {
		t.callee(frames[0]).add(frames[1:], base, head)
	}
}

func (t *callTree) callee(frame profile.Frame) *callTree {
	if t.callees == nil {
		t.callees = map[profile.Frame]*callTree{}
	}
	if t.callees[frame] == nil {
		t.callees[frame] = &callTree{Frame: frame}
	}
	return t.callees[frame]
}

// sortedCallees has the one that gained most first.
func (t *callTree) sortedCallees() []*callTree {
	var callees []*callTree
	for _, callee := range t.callees {
		callees = append(callees, callee)
	}
	slices.SortFunc(callees, func(a, b *callTree) int {
		return cmp.Or(cmp.Compare(b.head-b.base, a.head-a.base), cmp.Compare(a.Function, b.Function), cmp.Compare(a.File, b.File))
	})
	return callees
}

// newFlameGraph is nil when there are no profiles, or they cannot be read.
func newFlameGraph(taken *profile.Capture) *flameGraph {
	if !taken.Taken() {
		return nil
	}
	base, head, err := taken.Stacks()
	if err != nil {
		return nil
	}
	g := &flameGraph{Endpoint: taken.Endpoint, Measure: "time, running or waiting"}
	amount, write := func(s profile.Stack) float64 { return s.CPU + s.Wait }, format.MS
	if slices.ContainsFunc(head, func(s profile.Stack) bool { return s.Retained > 0 }) {
		g.Measure, amount, write = "memory that is still in use", func(s profile.Stack) float64 { return s.Retained }, format.Bytes
	}
	// functions has each function once, whatever calls it.
	var root, functions callTree
	add := func(s profile.Stack, base, head float64) {
		frames := shownFrames(s.Frames)
		root.add(frames, base, head)
		for i, frame := range frames {
			if !slices.Contains(frames[:i], frame) {
				functions.add(frames[i:i+1], base, head)
			}
		}
	}
	for _, s := range base {
		add(s, amount(s), 0)
	}
	for _, s := range head {
		add(s, 0, amount(s))
	}
	g.Base, g.Head = write(root.base), write(root.head)
	g.draw(&root, root.head, 0, 0, write)
	for _, t := range functions.sortedCallees() {
		if call := t.describe(write); len(g.Gainers) < mostGainers && call.added > 0 && call.added >= 0.05*math.Abs(root.head-root.base) {
			g.Gainers = append(g.Gainers, call)
		}
	}
	g.Downloads = []download{downloadOf("base", taken.Base), downloadOf("head", taken.Head)}
	return g
}

func downloadOf(name string, side profile.Side) download {
	return download{name + ".pb.gz", template.URL("data:application/gzip;base64," + base64.StdEncoding.EncodeToString(side.Pprof))}
}

// shownFrames keeps the repository's functions, the library call that each makes, and the call that
// ends the stack. It drops the lines, since they shift between the sides.
func shownFrames(frames []profile.Frame) []profile.Frame {
	var shown []profile.Frame
	for i, frame := range frames {
		if frame.Line, frame.Rough = 0, false; profile.IsOwn(frame.File) || i > 0 && profile.IsOwn(frames[i-1].File) || i == len(frames)-1 {
			shown = append(shown, frame)
		}
	}
	return slices.Compact(shown)
}

func (t *callTree) describe(write func(float64) string) flameCall {
	name := cmp.Or(t.Function, "(anonymous)")
	return flameCall{name, cmp.Or(t.Name(), name), t.File, write(t.base), write(t.head), t.head - t.base}
}

// draw adds the boxes of a call's callees. left is where the call starts, as a share of the whole.
func (g *flameGraph) draw(t *callTree, whole, left float64, row int, write func(float64) string) {
	for _, callee := range t.sortedCallees() {
		if row == flameRows || callee.head <= narrowestFlame*whole {
			continue
		}
		width := callee.head / whole
		g.Boxes = append(g.Boxes, flameBox{
			flameCall: callee.describe(write), X: fmt.Sprintf("%.2f%%", 100*left), Width: fmt.Sprintf("%.2f%%", 100*width),
			Y: row * flameRowHeight, Tone: callee.tone(),
		})
		g.Height = max(g.Height, (row+1)*flameRowHeight)
		g.draw(callee, whole, left, row+1, write)
		left += width
	}
}

func (t *callTree) tone() string {
	switch {
	case t.head >= 2*t.base:
		return "doubled"
	case t.head >= 1.1*t.base:
		return "dearer"
	case t.head <= 0.9*t.base:
		return "cheaper"
	default:
		return "level"
	}
}
