package otlp

import (
	"context"
	"errors"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
)

// Calls lists what head's spans show each endpoint to call, by the endpoint's name. Queries are left out.
func (t *Traces) Calls(ctx context.Context, q source.Query) (map[string][]string, error) {
	if _, err := t.Preflight(ctx, q); errors.Is(err, ErrSilent) {
		return nil, nil
	}
	head, err := t.head.profile(ctx, q)
	calls := map[string][]string{}
	for name, e := range head.endpoints {
		for op := range e.operations {
			if called := t.Clean(op.dependency); called != "" && !op.query && !slices.Contains(calls[name], called) {
				calls[name] = append(calls[name], called)
			}
		}
	}
	return calls, err
}
