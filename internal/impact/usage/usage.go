// Package usage holds the map of which tables, needs and outside services each endpoint uses, and the
// rules by which a sweep renews it and a change spreads over it.
package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Kind is how an endpoint uses something. The values are stored.
type Kind string

// The kinds. The first two are of tables.
const (
	Reads  Kind = "reads"
	Writes Kind = "writes"
	// Needs is a call to one of the config's needs, and Calls to a service that the run does not start.
	Needs Kind = "needs"
	Calls Kind = "calls"
)

// Use is one thing that an endpoint uses.
type Use struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// OfTable reports whether the thing is a table.
func (u Use) OfTable() bool { return u.Kind == Reads || u.Kind == Writes }

// Edge leads from an endpoint to something that it uses.
type Edge struct {
	// Service is empty unless the repository has several.
	Service string `json:"service,omitempty"`
	endpoint.Endpoint
	Use
	// Seen is when a sweep last saw it, and Misses how many complete sweeps since then have not.
	Seen   time.Time `json:"seen,omitzero"`
	Misses int       `json:"misses,omitempty"`
}

// Caller identifies an endpoint of a service, however its parameters are named.
type Caller struct{ service, key string }

// CallerOf names an endpoint of a service.
func CallerOf(service string, e endpoint.Endpoint) Caller { return Caller{service, e.Key()} }

func (e Edge) caller() Caller { return CallerOf(e.Service, e.Endpoint) }

// Map is what the sweeps of one repository have seen.
type Map struct {
	// Sweep is the id of the last one, and Retired the edges that it retired.
	Sweep   string `json:"sweep,omitempty"`
	Retired []Edge `json:"retired,omitempty"`
	Edges   []Edge `json:"edges,omitempty"`
}

// Sighting is what one sweep saw.
type Sighting struct {
	ID    string
	At    time.Time
	Edges []Edge
	// Complete is set when every service started, stayed up, and could be watched.
	Complete bool
	// Unwatched are the endpoints that exist but did not work, so their edges could not have been seen.
	Unwatched map[Caller]bool
}

// MissesToRetire is how many complete sweeps in a row must miss an edge.
const MissesToRetire = 3

// After returns the map once the sweep is added. Adding the same sweep again, as a resumed one does,
// counts no miss twice.
func (m Map) After(sweep Sighting) Map {
	type identity struct {
		Caller
		Use
	}
	next, seen := Map{Sweep: sweep.ID}, map[identity]bool{}
	for _, e := range sweep.Edges {
		if id := (identity{e.caller(), e.Use}); !seen[id] {
			seen[id], e.Seen = true, sweep.At
			next.Edges = append(next.Edges, e)
		}
	}
	repeated := sweep.ID != "" && sweep.ID == m.Sweep
	if repeated {
		next.Retired = m.Retired
	}
	for _, e := range m.Edges {
		if seen[identity{e.caller(), e.Use}] {
			continue
		}
		if sweep.Complete && !repeated && !sweep.Unwatched[e.caller()] {
			e.Misses++
		}
		if e.Misses >= MissesToRetire {
			next.Retired = append(next.Retired, e)
		} else {
			next.Edges = append(next.Edges, e)
		}
	}
	slices.SortFunc(next.Edges, compareEdges)
	return next
}

func compareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), endpoint.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// Of lists one service's edges.
func (m Map) Of(service string) []Edge {
	return slices.DeleteFunc(slices.Clone(m.Edges), func(e Edge) bool { return e.Service != service })
}
