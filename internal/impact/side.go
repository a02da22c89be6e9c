package impact

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// side joins one commit's routes to its document.
type side struct {
	spec *openapi.Spec
	// declared holds the keys of the routes as the code spells them.
	declared map[string]bool
	// served holds the routes after joining, by key.
	served map[string]endpoint.Endpoint
	// code holds the handler of each served route, by key.
	code   map[string][]trace.Span
	byName map[string][]endpoint.Endpoint
	// byTail lists, for the key of a route that lacks a prefix, the operations that end like it.
	byTail map[string][]tail
	// votes counts the routes of a file that a prefix would explain.
	votes map[filePrefix]int
}

type tail struct {
	prefix string
	op     *openapi.Operation
}

type filePrefix struct{ file, prefix string }

func newSide(spec *openapi.Spec, routes []trace.Route) *side {
	s := &side{
		spec:     spec,
		declared: map[string]bool{},
		served:   map[string]endpoint.Endpoint{},
		code:     map[string][]trace.Span{},
		byName:   indexNames(spec),
		byTail:   map[string][]tail{},
		votes:    map[filePrefix]int{},
	}
	for _, route := range routes {
		s.declared[route.Key()] = true
	}
	s.indexTails()
	for _, route := range routes {
		if route.Path != "" && len(s.exact(route.Endpoint)) == 0 {
			for _, prefix := range s.prefixes(route.Endpoint) {
				s.votes[filePrefix{route.File, prefix}]++
			}
		}
	}
	for _, route := range routes {
		for _, e := range s.join(route) {
			if _, seen := s.served[e.Key()]; !seen {
				s.served[e.Key()], s.code[e.Key()] = e, route.Code
			}
		}
	}
	return s
}

// indexTails leaves out the operations that a route spells in full, since they have their handler.
func (s *side) indexTails() {
	operations := s.spec.All()
	for i := range operations {
		op := &operations[i]
		if s.declared[op.Key()] || s.declared[withMethod(op.Endpoint, endpoint.Any).Key()] {
			continue
		}
		for prefix, rest := range splits(op.Path) {
			for _, method := range []string{op.Method, endpoint.Any} {
				key := endpoint.Endpoint{Method: method, Path: rest}.Key()
				s.byTail[key] = append(s.byTail[key], tail{prefix, op})
			}
		}
	}
}

// splits yields each way to cut a path into a prefix of one segment or more and the rest.
func splits(path string) func(yield func(prefix, rest string) bool) {
	return func(yield func(prefix, rest string) bool) {
		parts := segments(path)
		for i := 1; i <= len(parts); i++ {
			if !yield("/"+strings.Join(parts[:i], "/"), "/"+strings.Join(parts[i:], "/")) {
				return
			}
		}
	}
}

func withMethod(e endpoint.Endpoint, method string) endpoint.Endpoint {
	return endpoint.Endpoint{Method: method, Path: e.Path}
}

// join returns the endpoints that a route serves, in the document's spelling where it has them.
func (s *side) join(route trace.Route) []endpoint.Endpoint {
	if route.Path == "" {
		return s.byName[foldName(route.OperationID)]
	}
	if found := s.exact(route.Endpoint); len(found) > 0 {
		return found
	}
	if prefix, ok := s.missingPrefix(route); ok {
		var found []endpoint.Endpoint
		for _, t := range s.byTail[route.Key()] {
			if t.prefix == prefix {
				found = append(found, t.op.Endpoint)
			}
		}
		return found
	}
	if found := s.byName[foldName(route.OperationID)]; len(found) > 0 {
		return found
	}
	return []endpoint.Endpoint{route.Endpoint}
}

func (s *side) exact(e endpoint.Endpoint) []endpoint.Endpoint {
	if e.Method != endpoint.Any {
		if op, ok := s.spec.Lookup(e); ok {
			return []endpoint.Endpoint{op.Endpoint}
		}
		return nil
	}
	var found []endpoint.Endpoint
	for _, method := range endpoint.Methods() {
		// A method with a route of its own never gets to the handler of every method.
		if op, ok := s.spec.Lookup(withMethod(e, method)); ok && !s.declared[op.Key()] {
			found = append(found, op.Endpoint)
		}
	}
	return found
}

func (s *side) prefixes(e endpoint.Endpoint) []string {
	var prefixes []string
	for _, t := range s.byTail[e.Key()] {
		prefixes = append(prefixes, t.prefix)
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// missingPrefix finds what the document puts before a route: its base path, or else the one prefix
// that explains the most routes of the same file.
func (s *side) missingPrefix(route trace.Route) (string, bool) {
	for _, t := range s.byTail[route.Key()] {
		if t.prefix == t.op.BasePath {
			return t.prefix, true
		}
	}
	best, most, tied := "", -1, true
	for _, prefix := range s.prefixes(route.Endpoint) {
		switch votes := s.votes[filePrefix{route.File, prefix}]; {
		case votes > most:
			best, most, tied = prefix, votes, false
		case votes == most:
			tied = true
		}
	}
	// Every path ends like "/", so that route needs a neighbour to vouch for the prefix.
	return best, !tied && (route.Path != "/" || most > 1)
}

// routes reports whether the code has a route that answers e.
func (s *side) routes(e endpoint.Endpoint) bool {
	methods := []string{e.Method, endpoint.Any}
	if e.Method == endpoint.Any {
		methods = append(methods, endpoint.Methods()...)
	}
	return slices.ContainsFunc(methods, func(method string) bool {
		key := withMethod(e, method).Key()
		_, served := s.served[key]
		return served || s.declared[key]
	})
}

func (s *side) knows(e endpoint.Endpoint) bool {
	return s.routes(e) || len(s.exact(e)) > 0
}

func (s *side) endpoints() []endpoint.Endpoint {
	var documented, undocumented []endpoint.Endpoint
	for _, op := range s.spec.All() {
		documented = append(documented, op.Endpoint)
	}
	for _, e := range s.served {
		if _, ok := s.spec.Lookup(e); !ok {
			undocumented = append(undocumented, e)
		}
	}
	slices.SortFunc(undocumented, endpoint.Compare)
	return append(documented, undocumented...)
}
