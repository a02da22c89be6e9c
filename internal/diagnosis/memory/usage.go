package memory

import (
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/impact/usage"
)

// usageKind has one node, since the map is always read and written whole.
const usageKind Kind = "usage_map"

type usageRecord struct{ usage.Map }

func (usageRecord) node() Node { return Node{usageKind, "default"} }

func (g *graph) usage() usage.Map {
	stored, _ := loadOne[usageRecord](g, usageRecord{}.node())
	return stored.Map
}

// Usage returns what the sweeps have mapped. It is empty when none has run.
func (s *Store) Usage(ctx context.Context) (m usage.Map, err error) {
	err = s.read(ctx, func(g *graph) { m = g.usage() })
	return m, err
}

// RecordSweep adds what a sweep saw to the map, and returns the result.
func (s *Store) RecordSweep(ctx context.Context, sweep usage.Sighting) (m usage.Map, err error) {
	sweep.At, sweep.Edges = moment(sweep.At), slices.Clone(sweep.Edges)
	for i, e := range sweep.Edges {
		sweep.Edges[i].Name = name(e.Name)
	}
	err = s.update(ctx, func(g *graph) {
		m = g.usage().After(sweep)
		g.put(usageRecord{m})
	})
	return m, err
}

// forgetUses drops the edges that no sweep has seen since that time.
func (g *graph) forgetUses(before time.Time) {
	m := g.usage()
	known := len(m.Edges)
	if m.Edges = slices.DeleteFunc(m.Edges, func(e usage.Edge) bool { return e.Seen.Before(before) }); len(m.Edges) < known {
		g.put(usageRecord{Map: usage.Map{Sweep: m.Sweep, Edges: m.Edges}})
	}
}
