package impact

import (
	"maps"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// mountPrefix finds what the code puts before the document's paths, when the document leaves it out.
func mountPrefix(spec *openapi.Spec, routes []trace.Route) string {
	if len(spec.All()) == 0 {
		return ""
	}
	names := indexNames(spec)
	explained := map[string]map[endpoint.Endpoint]bool{"": {}}
	explain := func(prefix string, e endpoint.Endpoint) {
		if explained[prefix] == nil {
			explained[prefix] = map[endpoint.Endpoint]bool{}
		}
		explained[prefix][e] = true
	}
	stated := map[string]bool{}
	for _, route := range routes {
		if route.Path == "" {
			for _, e := range names[foldName(route.OperationID)] {
				op, _ := spec.Lookup(e)
				prefix := unstated(route.Prefix, op)
				explain(prefix, e)
				stated[prefix] = true
			}
			continue
		}
		for _, op := range lookupAll(spec, route.Endpoint) {
			explain("", op)
		}
		for prefix, rest := range splits(route.Path) {
			for _, op := range lookupAll(spec, endpoint.Endpoint{Method: route.Method, Path: rest}) {
				explain(prefix, op)
			}
		}
	}
	best := ""
	for _, prefix := range slices.Sorted(maps.Keys(explained)) {
		if len(explained[prefix]) > len(explained[best]) {
			best = prefix
		}
	}
	// A few paths that happen to end alike, such as /admin/users and /users, prove nothing.
	count := len(explained[best])
	if stated[best] || (count > 1 && 2*count > len(spec.All()) && count > 2*len(explained[""])) {
		return best
	}
	return ""
}

// unstated is the part of the code's prefix that the operation's path lacks.
func unstated(prefix string, op *openapi.Operation) string {
	prefix = strings.TrimSuffix(prefix, "/")
	if strings.HasPrefix(op.Path+"/", prefix+"/") {
		return ""
	}
	if rest, ok := strings.CutSuffix(prefix, op.BasePath); ok {
		return rest
	}
	return ""
}

func lookupAll(spec *openapi.Spec, e endpoint.Endpoint) []endpoint.Endpoint {
	methods := []string{e.Method}
	if e.Method == endpoint.Any {
		methods = endpoint.Methods()
	}
	var found []endpoint.Endpoint
	for _, method := range methods {
		if op, ok := spec.Lookup(withMethod(e, method)); ok {
			found = append(found, op.Endpoint)
		}
	}
	return found
}
