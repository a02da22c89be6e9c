package impact

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// markWriters sets AltersWrites on each write that reaches changed code which no read does. Code that
// reads run too is taken to read, unless one of its changed lines writes.
func markWriters(reached []Pick) {
	ofReads := map[trace.Span]bool{}
	for _, p := range reached {
		for _, span := range p.Changed {
			ofReads[span] = ofReads[span] || p.Safe()
		}
	}
	for i, p := range reached {
		own := len(p.Changed) == 0 || slices.ContainsFunc(p.Changed, func(span trace.Span) bool { return !ofReads[span] })
		reached[i].AltersWrites = p.AltersWrites || own && !p.Safe()
	}
}

// pickSharers picks the endpoints that share a table or a service with one that runs changed code.
func (c *chooser) pickSharers(reached []Pick) {
	if len(c.Uses) == 0 {
		return
	}
	changed := make([]usage.Changed, len(reached))
	for i, p := range reached {
		changed[i] = usage.Changed{Endpoint: p.Endpoint, Writes: p.AltersWrites, Query: p.TouchesQuery, Call: p.TouchesCall}
	}
	// The map is of an earlier commit, which may have had other endpoints, or spelled them otherwise.
	present := map[string]endpoint.Endpoint{}
	for _, e := range c.available() {
		present[e.Key()] = e
	}
	for _, sharer := range usage.Spread(c.Uses, changed) {
		if e, ok := present[sharer.Key()]; ok {
			c.pickWith(Pick{Endpoint: e, Reason: sharer.Reason, Shares: true})
		}
	}
}
