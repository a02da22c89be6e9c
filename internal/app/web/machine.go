package web

import (
	"fmt"
	"math"
	"slices"

	"github.com/loadgate/loadgate/pipeline"
)

// The diagram stands beside a table, whose rows the style sheet gives this height in pixels.
const (
	rowHeight   = 30
	gutterWidth = 76
	nodeX       = gutterWidth - 10
)

// machine is the edge table as a column of actions, with arcs for the edges that skip or go back.
type machine struct {
	Width, Height, NodeX int
	Steps                []machineStep
	// Edges lists those that were taken last, so that they are drawn on top.
	Edges []machineEdge
	Total float64
}

type machineStep struct {
	Action pipeline.Action
	Y      int
	// State is done, stopped, current or untaken.
	State   string
	Times   int
	Seconds float64
	// Share is of the longest step's time.
	Share string
}

type machineEdge struct {
	pipeline.Edge
	Path  string
	Taken bool
}

// newMachine shows the entries' path. In a run under way, it leads on to the next action. A
// skipped run ends early too, but nothing went wrong in it.
func newMachine(entries []pipeline.Entry, underWay, skipped bool) machine {
	edges := pipeline.Edges()
	order := actionsOf(edges)
	m := machine{Width: gutterWidth, Height: len(order) * rowHeight, NodeX: nodeX}
	for row, action := range order {
		m.Steps = append(m.Steps, machineStep{Action: action, Y: rowMiddle(row), State: "untaken"})
	}
	taken := map[pipeline.Edge]bool{}
	var state pipeline.State
	for _, e := range entries {
		if row := slices.Index(order, e.Action); row >= 0 && e.Refused == "" && !e.Marker {
			// The steps after an early end carry its outcome along.
			m.Steps[row].add(e, !skipped && e.State.Outcome == pipeline.Stopped && state.Outcome != pipeline.Stopped)
			m.Total += e.Seconds
			taken[pipeline.Edge{From: state.Stage, To: e.Action}] = true
		}
		state = e.State
	}
	if next := state.Next(); underWay && len(next) > 0 {
		m.Steps[slices.Index(order, next[0])].State = "current"
		taken[pipeline.Edge{From: state.Stage, To: next[0]}] = true
	}
	m.shareOutTime()
	for _, wanted := range []bool{false, true} {
		for _, e := range edges {
			if e.From != "" && taken[pipeline.Edge{From: e.From, To: e.To}] == wanted {
				m.Edges = append(m.Edges, machineEdge{e, edgePath(slices.Index(order, e.From), slices.Index(order, e.To)), wanted})
			}
		}
	}
	return m
}

// actionsOf orders the actions as the table does, with those that lead nowhere last.
func actionsOf(edges []pipeline.Edge) []pipeline.Action {
	var order []pipeline.Action
	add := func(action pipeline.Action) {
		if action != "" && !slices.Contains(order, action) {
			order = append(order, action)
		}
	}
	for _, e := range edges {
		add(e.From)
	}
	for _, e := range edges {
		add(e.To)
	}
	return order
}

func (s *machineStep) add(e pipeline.Entry, stopped bool) {
	s.Times++
	s.Seconds += e.Seconds
	if s.State = "done"; stopped {
		s.State = "stopped"
	}
}

func (m *machine) shareOutTime() {
	longest := math.SmallestNonzeroFloat64
	for _, s := range m.Steps {
		longest = max(longest, s.Seconds)
	}
	for i := range m.Steps {
		m.Steps[i].Share = percentage(max(m.Steps[i].Seconds/longest, 0.004))
	}
}

func rowMiddle(row int) int { return row*rowHeight + rowHeight/2 }

func edgePath(from, to int) string {
	start, end := rowMiddle(from), rowMiddle(to)
	if to == from+1 {
		return fmt.Sprintf("M%d %dV%d", nodeX, start, end)
	}
	bend := nodeX - 14 - 5*max(to-from, from-to)
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", nodeX, start, bend, start, bend, end, nodeX, end)
}
