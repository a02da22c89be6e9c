package impact

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Handler is each side's code for a write, from which its body can be read.
type Handler struct {
	endpoint.Endpoint
	Base []trace.Span `json:"base,omitempty"`
	Head []trace.Span `json:"head,omitempty"`
	// Described is set when the document gives its body, though perhaps without the key that wraps it.
	Described bool `json:"described,omitempty"`
}

func (c *chooser) handlers() []Handler {
	// The handler and the nearest code that it uses are enough, and keep the journal small.
	const mostSpans, mostIfDescribed = 5, 2
	var all []Handler
	for _, e := range c.available() {
		op, inSpec := c.head.spec.Lookup(e)
		described, most := inSpec && op.Op.RequestBody != nil, mostSpans
		if described {
			most = mostIfDescribed
		}
		base, head := c.base.code[e.Key()], c.head.code[e.Key()]
		if len(head) > 0 && slices.Contains([]string{"POST", "PUT", "PATCH"}, e.Method) {
			all = append(all, Handler{e, base[:min(len(base), most)], head[:min(len(head), most)], described})
		}
	}
	return all
}
