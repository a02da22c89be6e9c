package impact

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Handler is each side's code for a write that no document describes, from which its body can be read.
type Handler struct {
	endpoint.Endpoint
	Base []trace.Span `json:"base,omitempty"`
	Head []trace.Span `json:"head,omitempty"`
}

func (c *chooser) handlers() []Handler {
	// The handler and the nearest code that it uses are enough, and keep the journal small.
	const mostSpans = 5
	var all []Handler
	for _, e := range c.available() {
		_, described := c.head.spec.Lookup(e)
		base, head := c.base.code[e.Key()], c.head.code[e.Key()]
		if !described && len(head) > 0 && slices.Contains([]string{"POST", "PUT", "PATCH"}, e.Method) {
			all = append(all, Handler{e, base[:min(len(base), mostSpans)], head[:min(len(head), mostSpans)]})
		}
	}
	return all
}
