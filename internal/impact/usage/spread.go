package usage

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Changed is an endpoint that runs changed code.
type Changed struct {
	endpoint.Endpoint
	// Writes says that the change may decide what the endpoint writes.
	Writes bool
	// Query and Call say that a changed line holds a query, or a call to another service.
	Query, Call bool
}

// Sharer is an endpoint that uses something which a changed one writes or calls.
type Sharer struct {
	endpoint.Endpoint
	Reason string
}

// fewestForPlumbing is how many endpoints must write or call a thing before it can count as plumbing.
const fewestForPlumbing = 5

// Spread lists the endpoints that share a table which a changed endpoint writes, or a service which it
// calls. The edges are one service's. No changed line need look like a query or a call, since
// any may decide what is sent. The exception is plumbing, such as a session table that most endpoints
// write: it would make every change pick everything, so there a changed line must hold a query or a call.
func Spread(edges []Edge, changed []Changed) []Sharer {
	byEndpoint, byThing, users := map[string][]Edge{}, map[Use][]Edge{}, map[Use]int{}
	for _, e := range edges {
		byEndpoint[e.Key()] = append(byEndpoint[e.Key()], e)
		byThing[e.asWritten()] = append(byThing[e.asWritten()], e)
		users[e.Use]++
	}
	taken := map[string]bool{}
	for _, c := range changed {
		taken[c.Key()] = true
	}
	var sharers []Sharer
	for _, c := range changed {
		for _, own := range byEndpoint[c.Key()] {
			plumbing := users[own.Use] >= fewestForPlumbing && 2*users[own.Use] > len(byEndpoint)
			if own.OfTable() && !c.Writes || plumbing && !c.touches(own.Use) {
				continue
			}
			// A read is no key of byThing, so it spreads nowhere.
			for _, other := range byThing[own.Use] {
				if !taken[other.Key()] {
					taken[other.Key()] = true
					sharers = append(sharers, Sharer{other.Endpoint, reason(own, other)})
				}
			}
			delete(byThing, own.Use)
		}
	}
	return sharers
}

// asWritten makes a table's readers and writers one group.
func (u Use) asWritten() Use {
	if u.Kind == Reads {
		u.Kind = Writes
	}
	return u
}

func (c Changed) touches(u Use) bool {
	if u.OfTable() {
		return c.Query
	}
	return c.Call
}

func reason(changed, other Edge) string {
	what := "calls " + changed.Name
	if changed.OfTable() {
		what = "writes the table " + changed.Name
	}
	return fmt.Sprintf("%s changed, and %s → %s, which shares it", changed.Endpoint, what, other.Endpoint)
}
