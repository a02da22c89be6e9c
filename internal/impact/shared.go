package impact

import (
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// pickSharers picks the endpoints that share a table or a service with one that runs changed code.
func (c *chooser) pickSharers(reached []Pick) {
	if len(c.Uses) == 0 {
		return
	}
	changed := make([]usage.Changed, len(reached))
	for i, p := range reached {
		changed[i] = usage.Changed{Endpoint: p.Endpoint, Query: p.TouchesQuery, Call: p.TouchesCall}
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
