package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/source"
	"github.com/loadgate/loadgate/internal/run/change"
)

// handlerBodies reads what each handler takes from both sides' source, by Endpoint.Key.
func handlerBodies(ctx context.Context, c *change.Change, handlers []impact.Handler) (map[string]source.Body, error) {
	if len(handlers) == 0 {
		return nil, nil
	}
	bodies := map[string]source.Body{}
	read := func(commit string, code func(impact.Handler) []trace.Span) error {
		tree, err := c.Repo.Tree(ctx, commit)
		if err != nil {
			return err
		}
		defer tree.Close()
		reader := source.NewReader(tree.Files(), sourceFiles(tree))
		for _, h := range handlers {
			if err := ctx.Err(); err != nil {
				return err
			}
			var body source.Body
			if !h.Described {
				body = reader.Body(code(h))
			}
			// Where base has the handler, head's cannot change what it is sent.
			soleKey := bodies[h.Key()].SoleKey
			if commit == c.Base || len(h.Base) == 0 {
				soleKey = reader.SoleKey(code(h))
			}
			if commit != c.Base {
				body = request.BodyOnBothSides(bodies[h.Key()], body)
			}
			body.SoleKey = soleKey
			bodies[h.Key()] = body
		}
		return nil
	}
	if err := read(c.Base, func(h impact.Handler) []trace.Span { return h.Base }); err != nil {
		return nil, err
	}
	return bodies, read(c.Head, func(h impact.Handler) []trace.Span { return h.Head })
}
