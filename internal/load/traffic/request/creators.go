package request

import (
	"net/http"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// notData are collections whose new member is a credential, a setting or a piece of background work.
var notData = anyWord(`(login|session|token|key|secret|credential|backup|export|import|job|migration|setting|preference)s?$`)

// Creators lists the harmless operations that add a row, those with the fewest parents first.
func (c *Catalog) Creators() []endpoint.Endpoint {
	operations := c.operations
	// A POST to a path that can be listed, or that has members, creates. Any other is an action.
	homes := map[string]bool{}
	for _, op := range operations {
		if path := segments(op.Path); len(path) > 0 && isParameter(path[len(path)-1]) {
			homes[slot(path[:len(path)-1])] = true
		} else if op.Method == http.MethodGet {
			homes[slot(path)] = true
		}
	}
	var found []endpoint.Endpoint
	for i := range operations {
		op := &operations[i]
		k, ok := asCollection(op)
		if !ok || op.Method != http.MethodPost {
			continue
		}
		namedCreate := k.home != slot(segments(op.Path))
		if (homes[k.home] || namedCreate || answers(op, http.StatusCreated)) && !notData.MatchString(phrase(k.home)) &&
			!c.isLogin(op.Endpoint) && !changesOwnAccount(op.Endpoint) && c.MaySetUp(op.Endpoint) && c.Hazard(op.Endpoint) == "" {
			found = append(found, op.Endpoint)
		}
	}
	slices.SortStableFunc(found, func(a, b endpoint.Endpoint) int { return strings.Count(a.Path, "{") - strings.Count(b.Path, "{") })
	return found
}

func answers(op *openapi.Operation, status int) bool {
	return op.Op != nil && op.Op.Responses != nil && op.Op.Responses.Status(status) != nil
}
