package graph

import "slices"

// Graph is a finished commit.
type Graph struct {
	Routes []*Served
	// Limit, if set, is why the graph may lack routes or references. See Builder.Limit.
	Limit string

	index      map[*Def]int32
	nodes      []node
	everywhere map[int32]string
	loaders    map[string]*Def
	handles    map[int32][]*Served
	wraps      map[int32][]*Served
	outermost  map[*Def]bool
	// startup marks the nodes that run as the server starts, and requested those that requests run.
	startup, requested []bool
	// running marks all that the process runs, and background the jobs that it starts.
	running, background []bool
}

// Scope narrows a repository to one service.
type Scope struct {
	// Declares reports whether routes and servers in a file are the service's.
	Declares func(file string) bool
	// Foreign reports whether a file belongs to another project.
	Foreign func(file string) bool
}

// Finish resolves the routes. The Builder must not be used afterwards.
func (b *Builder) Finish(scope Scope) *Graph {
	g := &Graph{
		Limit: b.limit, index: b.index, nodes: b.nodes, everywhere: b.everywhere, loaders: b.loaders,
		handles: map[int32][]*Served{}, wraps: map[int32][]*Served{}, outermost: map[*Def]bool{},
	}
	for _, route := range b.routes {
		if scope.Declares(route.File) {
			p := placement{route: route, outermost: g.outermost}
			p.climb(route.router, Template(route.Path), route.sequence, nil)
			g.Routes = append(g.Routes, p.served...)
			if p.cutShort {
				g.Limit = "a route that is mounted in too many places"
			}
		}
	}
	for _, route := range g.Routes {
		for _, def := range route.Handlers {
			g.handles[g.index[def]] = append(g.handles[g.index[def]], route)
		}
		for _, def := range route.Middleware {
			g.wraps[g.index[def]] = append(g.wraps[g.index[def]], route)
		}
	}
	for id := range g.everywhere {
		if scope.Foreign(g.nodes[id].def.File) {
			delete(g.everywhere, id)
		}
	}
	var serving []int32
	for _, id := range b.serving {
		if file := g.nodes[id].def.File; file == "" || scope.Declares(file) {
			serving = append(serving, id)
		}
	}
	g.startup = g.spread(members(g.spread(serving, upwards, refers|spawns)), downwards, refers|guesses|loads)
	g.requested = g.spread(slices.DeleteFunc(g.sinks(), func(id int32) bool { return g.nodes[id].def.Kind == Setup }), beforeSetup, dependence)
	g.markProcess()
	return g
}

// sinks lists the nodes at which a walk finds routes.
func (g *Graph) sinks() (ids []int32) {
	for id := range int32(len(g.nodes)) {
		if len(g.handles[id])+len(g.wraps[id]) > 0 || g.everywhere[id] != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// Defs lists the definitions that come from files, in the order they were added.
func (g *Graph) Defs() []*Def {
	defs := make([]*Def, 0, len(g.nodes))
	for _, n := range g.nodes {
		if n.def.File != "" {
			defs = append(defs, n.def)
		}
	}
	return defs
}

func upwards(n *node) []edge   { return n.in }
func downwards(n *node) []edge { return n.out }

func beforeSetup(n *node) []edge {
	if n.def.Kind == Setup {
		return nil
	}
	return n.out
}

// spread marks every node that can be reached from the given ones along edges of these kinds.
func (g *Graph) spread(from []int32, edges func(*node) []edge, kinds edgeKind) []bool {
	marked := make([]bool, len(g.nodes))
	for _, id := range from {
		marked[id] = true
	}
	for i := 0; i < len(from); i++ {
		for _, e := range edges(&g.nodes[from[i]]) {
			if e.kind&kinds != 0 && !marked[e.node] {
				marked[e.node] = true
				from = append(from, e.node)
			}
		}
	}
	return marked
}

func members(marked []bool) []int32 {
	var ids []int32
	for id, in := range marked {
		if in {
			ids = append(ids, int32(id))
		}
	}
	return ids
}
