package graph

import "slices"

const anyEdge = dependence | loads

// markProcess finds all that the server's process runs, and the part that it runs beside requests.
func (g *Graph) markProcess() {
	g.running = g.spread(append(members(g.startup), g.sinks()...), downwards, anyEdge)
	var jobs []int32
	for _, id := range members(g.startup) {
		for _, e := range g.nodes[id].out {
			if e.kind == spawns && !g.requested[id] {
				jobs = append(jobs, e.node)
			}
		}
	}
	g.background = g.spread(jobs, downwards, refers|spawns)
}

// Runs reports whether the server is seen to run the definition: as it starts, for a request, or in
// the background.
func (g *Graph) Runs(def *Def) bool { return g.running[g.index[def]] }

// Referred reports whether any definition uses this one.
func (g *Graph) Referred(def *Def) bool { return len(g.nodes[g.index[def]].in) > 0 }

// LoadedFiles returns the files of which the server runs some part, or that it imports.
func (g *Graph) LoadedFiles() map[string]bool {
	files := map[string]bool{}
	for _, id := range members(g.running) {
		if file := g.nodes[id].def.File; file != "" {
			files[file] = true
		}
	}
	for file, loader := range g.loaders {
		if g.Runs(loader) {
			files[file] = true
		}
	}
	return files
}

// RunBy returns the changes that are, or are used by, a definition that isEntry accepts.
func (g *Graph) RunBy(changes []Change, isEntry func(*Def) bool) []Change {
	var changed []int32
	for _, change := range changes {
		changed = append(changed, g.index[change.Def])
	}
	entries := slices.DeleteFunc(members(g.spread(changed, upwards, anyEdge)), func(id int32) bool {
		return g.nodes[id].def.File == "" || !isEntry(g.nodes[id].def)
	})
	// A guess is too weak to add anything to what is known of code that the server runs.
	surely := g.spread(slices.Clone(entries), downwards, refers|spawns)
	maybe := g.spread(entries, downwards, anyEdge)
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		id := g.index[c.Def]
		return !surely[id] && (g.running[id] || !maybe[id])
	})
}

// Code lists the route's handlers and then what they use, nearest first, up to a count.
func (g *Graph) Code(route *Served, count int) []*Def {
	defs := slices.Clone(route.Handlers)
	var found []*Def
	for i := 0; i < len(defs) && len(found) < count; i++ {
		if def := defs[i]; def.Kind == Setup {
			continue // The code that leads to a route's registration starts the whole service.
		} else if def.File != "" && def.Kind == Code {
			found = append(found, def)
		}
		for _, e := range g.nodes[g.index[defs[i]]].out {
			if len(defs) >= 4*count {
				break
			}
			if next := g.nodes[e.node].def; e.kind == refers && next.Kind != Setup && !slices.Contains(defs, next) {
				defs = append(defs, next)
			}
		}
	}
	return found
}
