package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// identity is what two versions of a definition share. A field left empty matches loosely.
type identity struct {
	file, name string
	hash       uint64
}

// compare finds the definitions that differ between the commits.
func (m *model) compare() {
	base, head := m.base.editedDefs(), m.head.editedDefs()
	base, head = unmatched(base, head, func(d *graph.Def) identity { return identity{d.File, d.Name, d.Hash} })
	// What is left under one name in one file was edited. Anything else may have only moved.
	baseNames, headNames := namesOf(base), namesOf(head)
	base, head = unmatched(base, head, func(d *graph.Def) identity {
		if name := (identity{file: d.File, name: d.Name}); d.Name != "" && baseNames[name] && headNames[name] {
			return identity{d.File, d.Name, d.Hash}
		}
		return identity{name: d.Name, hash: d.Hash}
	})
	m.base.record(base, headNames)
	m.head.record(head, baseNames)
}

func (v *version) editedDefs() []*graph.Def {
	return slices.DeleteFunc(v.graph.Defs(), func(def *graph.Def) bool {
		_, edited := v.edits[def.File]
		return !edited
	})
}

func namesOf(defs []*graph.Def) map[identity]bool {
	names := map[identity]bool{}
	for _, def := range defs {
		names[identity{file: def.File, name: def.Name}] = true
	}
	return names
}

// unmatched pairs definitions off one to one, and returns those of each side that found no partner.
func unmatched(base, head []*graph.Def, key func(*graph.Def) identity) (onlyBase, onlyHead []*graph.Def) {
	without := func(defs, others []*graph.Def) (left []*graph.Def) {
		partners := map[identity]int{}
		for _, def := range others {
			partners[key(def)]++
		}
		for _, def := range defs {
			if partners[key(def)]--; partners[key(def)] < 0 {
				left = append(left, def)
			}
		}
		return left
	}
	return without(base, head), without(head, base)
}

func (v *version) record(defs []*graph.Def, otherSide map[identity]bool) {
	v.edited = map[*graph.Def]bool{}
	for _, def := range defs {
		v.edited[def] = otherSide[identity{file: def.File, name: def.Name}]
		if def.Kind == graph.Import && !v.edited[def] {
			continue
		}
		line := def.First
		for _, lines := range v.edits[def.File] {
			if lines.First <= def.Last && lines.Last >= def.First {
				line = max(lines.First, def.First)
				break
			}
		}
		v.changes = append(v.changes, graph.Change{Def: def, File: def.File, Line: line})
	}
}

// rewired ranks a route whose middleware was reordered behind every route whose code changed.
const rewired = 1000

// compareRoutes finds what changed in the routing itself, even if no definition did.
func (a *analysis) compareRoutes(m *model) {
	base, head := byKey(m.base.graph), byKey(m.head.graph)
	changed := map[*graph.Def]bool{}
	for _, change := range slices.Concat(m.base.changes, m.head.changes) {
		changed[change.Def] = true
	}
	var moved []graph.Hit
	for _, route := range m.head.graph.Routes {
		switch before := base[route.Key()]; {
		case before == nil:
			m.head.hits = append(m.head.hits, graph.Hit{Route: route, Chain: place(route) + " new route", Distance: 1})
		case head[route.Key()] == route && !slices.Equal(wrapping(before, changed), wrapping(route, changed)):
			moved = append(moved, graph.Hit{Route: route, Chain: place(route) + " different middleware", Distance: rewired})
		}
	}
	if len(moved) > 1 && len(moved) == len(head) {
		a.broad = append(a.broad, Broad{moved[0].Route.File, "has routes whose middleware changed, as did every other route's"})
	} else {
		m.head.hits = append(m.head.hits, moved...)
	}
	for _, route := range m.base.graph.Routes {
		if head[route.Key()] == nil {
			m.base.hits = append(m.base.hits, graph.Hit{Route: route, Chain: place(route) + " removed route"})
		}
	}
}

func place(route *graph.Served) string { return fmt.Sprintf("%s:%d", route.File, route.Line) }

// wrapping lists the unchanged middleware of a route; the walk accounts for the rest.
func wrapping(route *graph.Served, changed map[*graph.Def]bool) (hashes []uint64) {
	for _, def := range route.Middleware {
		if !changed[def] && def.File != "" {
			hashes = append(hashes, def.Hash)
		}
	}
	return hashes
}

func byKey(g *graph.Graph) map[string]*graph.Served {
	routes := make(map[string]*graph.Served, len(g.Routes))
	for _, route := range slices.Backward(g.Routes) {
		routes[route.Key()] = route
	}
	return routes
}

func exported(route *graph.Served) Route {
	return Route{Endpoint: route.Endpoint, OperationID: route.OperationID, Prefix: route.Prefix, File: route.File, Line: route.Line}
}

func routesOf(g *graph.Graph) (routes []Route) {
	for _, route := range byKey(g) {
		const mostSpans = 8
		r := exported(route)
		r.Code = spansOf(g.Code(route, mostSpans))
		routes = append(routes, r)
	}
	slices.SortFunc(routes, compareRoutes)
	return routes
}

func compareRoutes(a, b Route) int {
	return cmp.Or(endpoint.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.OperationID, b.OperationID), cmp.Compare(a.Prefix, b.Prefix))
}

// ranked keeps each route's best hit, and orders the routes by how near they are to a change.
func (a *analysis) ranked() []Reach {
	type candidate struct {
		Reach
		key      string
		distance int
	}
	var candidates []candidate
	queries, writes, calls := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, m := range a.models {
		for _, v := range []*version{m.base, m.head} {
			maps.Copy(queries, v.routesWithChanged(queryText, ".sql"))
			maps.Copy(writes, v.routesWithChanged(writeText, ".sql"))
			maps.Copy(calls, v.routesWithChanged(callText, ".proto"))
		}
		head, changed := byKey(m.head.graph), m.head.spansByRoute()
		for _, hit := range m.head.hits {
			key := hit.Route.Key()
			candidates = append(candidates, candidate{Reach{Route: exported(hit.Route), Chain: hit.Chain, Changed: changed[key], Through: spansOf(hit.Through)}, key, 2 * hit.Distance})
		}
		// Base's chains are for deleted code: at the same distance, head's lines are the ones to cite.
		for _, hit := range m.base.hits {
			key := hit.Route.Key()
			if route := head[key]; route != nil {
				candidates = append(candidates, candidate{Reach{Route: exported(route), Chain: hit.Chain, Changed: changed[key]}, key, 2*hit.Distance + 1})
			} else {
				candidates = append(candidates, candidate{Reach{Route: exported(hit.Route), Chain: hit.Chain, Removed: true}, key, 2*(rewired+hit.Distance) + 2})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), compareRoutes(a.Route, b.Route))
	})
	var reached []Reach
	seen := map[string]bool{}
	for _, c := range candidates {
		if !seen[c.key] {
			seen[c.key], c.TouchesQuery, c.TouchesWrite, c.TouchesCall = true, queries[c.key], writes[c.key], calls[c.key]
			reached = append(reached, c.Reach)
		}
	}
	return reached
}

// spansByRoute gives up on a diff so large that its lines would point to nothing in particular.
func (v *version) spansByRoute() map[string][]Span {
	const most = 100
	if len(v.changes) > most {
		return nil
	}
	spans := map[string][]Span{}
	for key, defs := range v.graph.ChangesByRoute(v.changes) {
		spans[key] = spansOf(defs)
	}
	return spans
}

func spansOf(defs []*graph.Def) (spans []Span) {
	for _, def := range defs {
		spans = append(spans, Span{def.File, def.First, def.Last})
	}
	return spans
}
