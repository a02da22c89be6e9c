package impact

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/recorded"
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

// withRecorded lets the config's recorded traffic say which endpoints exist, where neither a document nor the code does.
func (s Selection) withRecorded(ctx context.Context, q Query, in Input) Selection {
	requests, err := q.Settings.Recorded(ctx, q.Diff.Repo)
	switch {
	case s.Err != nil:
	case err != nil:
		s.Result, s.Err = Result{}, err
	case len(requests) > 0 && in.Head == nil && len(in.Impact.Head) == 0:
		in.Head = openapi.Listing(recorded.Endpoints(requests))
		in.Base = in.Head
		s.Result = Choose(in)
		chosen := chooser{Input: in}
		s.Routes = slices.DeleteFunc(recorded.Endpoints(requests), func(e endpoint.Endpoint) bool {
			_, never := chosen.never(e)
			return never
		})
	}
	return s
}
