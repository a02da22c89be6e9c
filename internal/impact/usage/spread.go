package usage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/stem"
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
// calls. The edges are one service's. No changed line need look like a query or a call, since any may
// decide what is sent. The exception is plumbing: a table that many reads write, such as one of sessions,
// or a service that most endpoints call. It would make every change pick everything.
func Spread(edges []Edge, changed []Changed) []Sharer {
	byEndpoint, byThing, users := map[string][]Edge{}, map[Use][]Edge{}, map[Use]int{}
	for _, e := range edges {
		byEndpoint[e.Key()] = append(byEndpoint[e.Key()], e)
		byThing[e.asWritten()] = append(byThing[e.asWritten()], e)
		if e.Safe() || !e.OfTable() {
			users[e.Use]++
		}
	}
	taken := map[string]bool{}
	for _, c := range changed {
		taken[c.Key()] = true
	}
	var sharers []Sharer
	for _, c := range changed {
		for _, own := range byEndpoint[c.Key()] {
			plumbing := users[own.Use] >= fewestForPlumbing && (own.OfTable() || 2*users[own.Use] > len(byEndpoint))
			if own.OfTable() && !c.Writes || plumbing && !c.isAbout(own.Use, byEndpoint[c.Key()]) {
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

// isAbout reports whether the change concerns that piece of plumbing itself. For a table, the endpoint's
// path names it, or a query changed and the endpoint writes no other.
func (c Changed) isAbout(u Use, own []Edge) bool {
	if !u.OfTable() {
		return c.Call
	}
	lastWord := u.Name[strings.LastIndexAny(u.Name, "._")+1:]
	names := func(segment string) bool {
		return stem.Of(strings.ToLower(segment)) == stem.Of(strings.ToLower(lastWord))
	}
	writesOther := slices.ContainsFunc(own, func(e Edge) bool { return e.Kind == Writes && e.Name != u.Name })
	return slices.ContainsFunc(strings.Split(c.Path, "/"), names) || c.Query && !writesOther
}

func reason(changed, other Edge) string {
	what := "calls " + changed.Name
	if changed.OfTable() {
		what = "writes the table " + changed.Name
	}
	return fmt.Sprintf("%s changed, and %s → %s, which shares it", changed.Endpoint, what, other.Endpoint)
}
