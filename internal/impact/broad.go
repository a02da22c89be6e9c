package impact

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// pickEverything answers a change that may reach any endpoint. It runs after every other reason, so
// what it adds was picked for no other.
func (c *chooser) pickEverything() {
	if len(c.broad) == 0 {
		return
	}
	cause := c.broad[0].File + " " + c.broad[0].Why
	causes := cause
	if more := len(c.broad) - 1; more > 0 {
		causes += fmt.Sprintf(" (and %d more like it)", more)
	}
	all := c.available()
	if len(all) == 0 {
		c.result.unanswered = true
		c.note("%s, so any endpoint may be affected, but none is known. "+
			"Set `openapi:` to the service's document, or list endpoints under `endpoints.always`.", causes)
		return
	}
	c.note("%s, so any endpoint may be affected, and all are picked.", causes)
	c.pickBroadly(all, cause)
}

// pickUntraced adds the operations whose handler the trace did not find, since it cannot tell
// whether they run the changed code.
func (c *chooser) pickUntraced() {
	if c.Impact.ChangedCode != "" {
		c.pickBroadly(slices.DeleteFunc(c.available(), c.head.routes), c.Impact.ChangedCode+" changed, and this operation's handler was not found")
	}
}

// pickBroadly ranks reads first and deletions last, and within each the paths that need the fewest ids.
func (c *chooser) pickBroadly(endpoints []endpoint.Endpoint, cause string) {
	slices.SortStableFunc(endpoints, func(a, b endpoint.Endpoint) int {
		return cmp.Or(cmp.Compare(methodRank(a), methodRank(b)), cmp.Compare(strings.Count(a.Path, "{"), strings.Count(b.Path, "{")))
	})
	for _, e := range endpoints {
		if !c.picked[asSent(e)] {
			c.pickWith(Pick{Endpoint: e, Reason: chain(cause, e), Broad: true})
		}
	}
}

func methodRank(e endpoint.Endpoint) int {
	switch {
	case asSent(e).Safe():
		return 0
	case e.Method == http.MethodDelete:
		return 2
	}
	return 1
}

// isCatchAll reports whether a route only hands requests on: to a gateway, another router or a
// front end's fallback page.
func isCatchAll(e endpoint.Endpoint) bool {
	return strings.HasSuffix(e.Path, "*") && (e.Method == endpoint.Any || strings.Trim(e.Path, "/*") == "")
}
