package memory

import (
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/report"
)

// maxPoints is how far back a history goes.
const maxPoints = 200

// Point is what one change did to one endpoint, measured against its own base on one machine. Only
// these ratios can be compared from one point to the next; the milliseconds cannot.
type Point struct {
	Endpoint
	Origin
	// Branch is the one that it was merged into, and At when. A local commit has no branch.
	Branch  string         `json:"branch,omitempty"`
	At      time.Time      `json:"at"`
	Verdict report.Verdict `json:"verdict"`
	// Latency is the change in typical latency, and Tail in p95.
	Latency   report.Change  `json:"latency_change"`
	Tail      *report.Change `json:"tail_change,omitempty"`
	Base      report.Side    `json:"base"`
	Head      report.Side    `json:"head"`
	Threshold Threshold      `json:"threshold"`
}

func (p Point) node() Node { return Node{pointKind, digest(p.Endpoint.node().Key, p.change().Key)} }

func (run Run) points() []Point {
	var points []Point
	for _, e := range run.Report.Endpoints {
		if p, ok := PointOf(e, run.Origin, run.Threshold); ok {
			points = append(points, p)
		}
	}
	return points
}

// PointOf is an endpoint's result as a point, if it has a paired ratio.
func PointOf(e report.Endpoint, origin Origin, threshold Threshold) (_ Point, ok bool) {
	if e.Latency == nil {
		return Point{}, false
	}
	return Point{
		Endpoint: endpointOf(e), Origin: origin, Verdict: e.Verdict,
		Latency: *e.Latency, Tail: e.Tail, Base: e.Base, Head: e.Head, Threshold: threshold,
	}, true
}

// Merge is a change that has landed. Its commit is the head that was merged.
type Merge struct {
	Origin
	Branch string    `json:"branch,omitempty"`
	At     time.Time `json:"at"`
	// Superseded marks a local commit whose run is part of a later commit's.
	Superseded bool `json:"superseded,omitempty"`
}

func (m Merge) node() Node { return m.change() }

// Merged adds the newest measurements of a pull request's merged head to its endpoints' histories.
func (s *Store) Merged(ctx context.Context, m Merge) error {
	m.Branch, m.At = name(m.Branch), moment(m.At)
	return s.update(ctx, func(g *graph) {
		if _, known := loadOne[Merge](g, m.node()); !known {
			g.merge(m, g.runsOf(m.change()))
			g.settleProposal(m.PullRequest, FateMerged)
		}
	})
}

// Abandoned notes a pull request that was closed and not merged.
func (s *Store) Abandoned(ctx context.Context, pullRequest int) error {
	return s.update(ctx, func(g *graph) { g.settleProposal(pullRequest, FateClosed) })
}

func (g *graph) merge(m Merge, runs []runRecord) {
	g.put(m)
	for _, run := range slices.Backward(runs) {
		if run.Commit == m.Commit {
			g.addToHistory(m, run)
		}
	}
}

func (g *graph) addToHistory(m Merge, run runRecord) {
	for _, p := range run.Points {
		p.Branch, p.At = m.Branch, m.At
		g.put(p)
		g.addEndpoint(p.Endpoint, m.At)
		g.link(p.Endpoint.node(), measured, p.node(), m.At)
	}
	for _, c := range run.Calls {
		g.addCall(c, m.At)
	}
}

// Landed stands in for Merged in a terminal, where nothing tells of a merge: a measured commit counts
// as merged once it is among a base's ancestors, which come newest first.
func (s *Store) Landed(ctx context.Context, ancestors []string) error {
	return s.update(ctx, func(g *graph) {
		var covered []string
		for _, newest := range g.follow(nodesOf(commitKind, ancestors), []relation{ran}, 1) {
			m, known := loadOne[Merge](g, newest.from)
			runs := g.runsOf(newest.from)
			if m.Superseded || len(runs) == 0 {
				continue
			}
			m = Merge{Origin: runs[0].Origin, At: runs[0].At, Superseded: slices.Contains(covered, newest.from.Key)}
			if m.Superseded {
				g.supersede(m, runs)
				continue
			}
			if !known {
				g.merge(m, runs)
			}
			for _, run := range runs {
				if len(run.Points) > 0 {
					covered = append(covered, run.Commits...)
				}
			}
		}
	})
}

// supersede keeps a slowdown from counting twice.
func (g *graph) supersede(m Merge, runs []runRecord) {
	g.put(m)
	for _, run := range runs {
		for _, p := range run.Points {
			g.unlink(p.Endpoint.node(), measured, p.node())
		}
	}
}

// History is an endpoint's merged changes, the oldest first.
type History struct {
	Endpoint
	Points []Point `json:"points"`
	// Drift is set when the latest changes to the newest point's branch add up to one.
	Drift *report.Drift `json:"drift,omitempty"`
}

// History returns the endpoint's history, which is empty for one that is unknown. Store.Services
// lists the endpoints.
func (s *Store) History(ctx context.Context, e Endpoint) (h History, err error) {
	err = s.read(ctx, func(g *graph) { h = g.history(e.cleaned()) })
	return h, err
}

func (g *graph) history(e Endpoint) History {
	h := History{Endpoint: e, Points: append([]Point{}, load[Point](g, g.targets(e.node(), measured, maxPoints)...)...)}
	if len(h.Points) == 0 {
		return h
	}
	newest := h.Points[0]
	slices.Reverse(h.Points)
	h.Endpoint = newest.Endpoint
	h.Drift = FindDrift(slices.DeleteFunc(slices.Clone(h.Points), func(p Point) bool { return p.Branch != newest.Branch }), 1)
	return h
}
