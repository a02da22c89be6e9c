package graph

import (
	"fmt"
	"slices"
	"strings"
)

// Change is a changed definition, or one that names a changed data file.
type Change struct {
	Def *Def
	// File and Line are where the change is. File differs from the Def's for a data file.
	File string
	Line int
}

// Hit is a route that a change reaches.
type Hit struct {
	Route *Served
	Chain string
	// Through are the chain's definitions, from the handler to the change.
	Through []*Def
	// Distance ranks hits: 0 when the handler itself changed.
	Distance int
}

// Sweep is a change that reaches every route.
type Sweep struct {
	File string
	// Why is a clause that follows the file's name.
	Why string
}

// indirect is added to the distance of a route that is reached only through middleware or set-up.
const indirect = 100

const dependence = refers | guesses | spawns

// Walk follows changes up to routes. Its cost does not depend on how many changes there are.
func (g *Graph) Walk(changes []Change) ([]Hit, []Sweep) {
	w := walk{Graph: g, steps: make([]step, len(g.nodes))}
	var direct, setup []int32
	for i, change := range changes {
		id := g.index[change.Def]
		if w.steps[id].change != nil {
			continue
		}
		w.steps[id] = step{change: &changes[i], previous: -1}
		if change.Def.Kind == Setup {
			setup = append(setup, id)
		} else {
			direct = append(direct, id)
		}
	}
	direct, met := w.climb(direct, true)
	for _, id := range direct {
		w.hit(id, g.handles[id], 0)
	}
	setup, _ = w.climb(append(setup, met...), false)
	w.throughSetup(setup)
	for _, id := range slices.Concat(direct, setup) {
		w.throughMiddleware(id)
	}
	w.throughProcess(changes)
	return w.hits, w.sweeps
}

type walk struct {
	*Graph
	steps  []step
	hits   []Hit
	sweeps []Sweep
}

// step records how the walk first came to a node.
type step struct {
	change   *Change
	previous int32
	distance int32
}

// climb visits dependants breadth first, so each keeps its shortest chain.
func (w *walk) climb(queue []int32, stopAtSetup bool) (visited, setup []int32) {
	for i := 0; i < len(queue); i++ {
		from := w.steps[queue[i]]
		for _, e := range w.nodes[queue[i]].in {
			if e.kind&dependence == 0 || w.steps[e.node].change != nil || e.kind == spawns && w.startsJobs(e.node) {
				continue
			}
			def, next := w.nodes[e.node].def, step{from.change, queue[i], from.distance}
			if shown(def) || e.kind == guesses {
				next.distance++
			}
			w.steps[e.node] = next
			if stopAtSetup && def.Kind == Setup {
				setup = append(setup, e.node)
			} else {
				queue = append(queue, e.node)
			}
		}
	}
	return queue, setup
}

// startsJobs is true for start-up code that no request runs: what it spawns is a background job.
func (w *walk) startsJobs(id int32) bool { return w.startup[id] && !w.requested[id] }

func (w *walk) hit(id int32, routes []*Served, penalty int) {
	if len(routes) == 0 {
		return
	}
	chain := w.chain(id)
	var through []*Def
	for at := id; at >= 0; at = w.steps[at].previous {
		if def := w.nodes[at].def; def.File != "" && def.Kind != Import {
			through = append(through, def)
		}
	}
	for _, route := range routes {
		w.hits = append(w.hits, Hit{route, chain, through, int(w.steps[id].distance) + penalty})
	}
}

func (w *walk) sweep(id int32, what string) {
	w.sweeps = append(w.sweeps, Sweep{w.steps[id].change.File, fmt.Sprintf("reaches %s (%s)", what, w.chain(id))})
}

func (w *walk) throughSetup(visited []int32) {
	reached := map[*Change]int{}
	for _, id := range visited {
		reached[w.steps[id].change] += len(w.handles[id])
	}
	for _, id := range visited {
		if 2*reached[w.steps[id].change] <= len(w.Routes) {
			w.hit(id, w.handles[id], indirect)
		} else if w.nodes[id].def.Kind == Setup {
			w.sweep(id, "start-up code that most routes depend on")
		}
	}
}

func (w *walk) throughMiddleware(id int32) {
	wrapped := w.wraps[id]
	switch what, global := w.everywhere[id]; {
	case global:
		w.sweep(id, what)
	case len(wrapped) == 0:
	case w.outermost[w.nodes[id].def] && 2*len(wrapped) > len(w.Routes):
		w.sweep(id, "middleware around the whole service")
	case len(wrapped) >= len(w.Routes) && len(wrapped) > 1:
		w.sweep(id, "middleware around every route")
	default:
		w.hit(id, wrapped, indirect)
	}
}

// throughProcess sweeps for the changes that the process runs outside requests. Such code shares the
// CPU, the memory and the locks with every route.
func (w *walk) throughProcess(changes []Change) {
	// A guess is too weak to show that routes account for the whole of a change.
	served := w.spread(w.sinks(), downwards, refers|spawns)
	guessed := w.spread(w.sinks(), downwards, dependence)
	for _, change := range changes {
		switch id := w.index[change.Def]; {
		case w.startup[id] && !served[id] && (!guessed[id] || w.calledAtStartup(id)):
			w.sweep(id, "start-up code")
		case w.background[id], w.running[id] && !guessed[id]:
			w.sweep(id, "code that the process runs outside requests")
		}
	}
}

func (w *walk) calledAtStartup(id int32) bool {
	return slices.ContainsFunc(w.nodes[id].in, func(e edge) bool { return e.kind == refers && w.startup[e.node] })
}

func shown(def *Def) bool { return def.Name != "" && def.Kind != Import }

func (w *walk) chain(id int32) string {
	var names []string
	for ; w.steps[id].previous >= 0; id = w.steps[id].previous {
		if def := w.nodes[id].def; shown(def) {
			names = append(names, def.Name)
		}
	}
	change := w.steps[id].change
	start := change.File
	if change.Line > 0 {
		start += fmt.Sprintf(":%d", change.Line)
	}
	switch name := change.Def.Name; {
	case name == "":
	case change.File == change.Def.File:
		start += " " + name
	default:
		names = append(names, name)
	}
	names = append(names, start)
	slices.Reverse(names)
	return strings.Join(slices.Compact(names), " → ")
}
