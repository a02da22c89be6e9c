// Package openapi reads OpenAPI 3.0, 3.1 and Swagger 2 documents into one OpenAPI 3 model.
package openapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// ErrNotFound says that there is no document, as opposed to a broken one.
var ErrNotFound = errors.New("no OpenAPI document found")

// Spec is a document with every reference resolved: each ref's Value is set, and recursive schemas
// are cycles of pointers.
type Spec struct {
	// Source is the file or the route that the document came from.
	Source string
	// Files lists every file or route that was read, Source first.
	Files []string
	Doc   *openapi3.T
	// Operations is ordered by path, then by method.
	Operations []Operation
	Warnings   []string

	byKey map[string][]int
}

// Operation is one method on one whole path.
type Operation struct {
	endpoint.Endpoint
	// BasePath is the part of Path that comes from the server's URL.
	BasePath string
	// Template is the operation's key in Doc.Paths.
	Template string
	ID       string
	Op       *openapi3.Operation
	// Parameters has the path item's merged in, and one for each {name} in Path.
	Parameters openapi3.Parameters
	// Security is the operation's own, or else the document's.
	Security openapi3.SecurityRequirements
}

// Lookup finds an endpoint's operation, whatever its parameters are called and with or without a
// trailing slash. A nil Spec has no operations.
func (s *Spec) Lookup(e endpoint.Endpoint) (*Operation, bool) {
	if s == nil {
		return nil, false
	}
	alike := s.byKey[e.Key()]
	if len(alike) == 0 {
		return nil, false
	}
	for _, i := range alike {
		if s.Operations[i].Path == e.Path {
			return &s.Operations[i], true
		}
	}
	return &s.Operations[alike[0]], true
}

// All returns the operations. A nil Spec has none.
func (s *Spec) All() []Operation {
	if s == nil {
		return nil
	}
	return s.Operations
}

// Served reports whether the document came from a running service, not from the repository.
func (s *Spec) Served() bool { return s != nil && strings.HasPrefix(s.Source, "/") }

// Under returns a copy for a service that mounts the document's paths under prefix. Paths that
// already start with it are unchanged.
func (s *Spec) Under(prefix string) *Spec {
	if s == nil || prefix == "" {
		return s
	}
	moved := *s
	moved.Operations = slices.Clone(s.Operations)
	for i := range moved.Operations {
		if op := &moved.Operations[i]; !strings.HasPrefix(op.Path+"/", prefix+"/") {
			op.Path, op.BasePath = prefix+op.Path, prefix+op.BasePath
			op.Parameters = withImplied(slices.Clip(op.Parameters), op.Path, "")
		}
	}
	moved.index()
	return &moved
}

func (s *Spec) index() {
	slices.SortFunc(s.Operations, func(a, b Operation) int {
		return cmp.Or(endpoint.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Template, b.Template))
	})
	// Templates that differ only after ? or # are one endpoint to a client.
	s.Operations = slices.CompactFunc(s.Operations, func(a, b Operation) bool { return a.Endpoint == b.Endpoint })
	s.byKey = make(map[string][]int, len(s.Operations))
	for i, op := range s.Operations {
		s.byKey[op.Key()] = append(s.byKey[op.Key()], i)
	}
}

// Listing is a document that says only which endpoints exist.
func Listing(endpoints []endpoint.Endpoint) *Spec {
	s := &Spec{Doc: &openapi3.T{Paths: openapi3.NewPaths()}}
	for _, e := range endpoints {
		s.Operations = append(s.Operations, Operation{Endpoint: e, Template: e.Path, Op: &openapi3.Operation{}})
	}
	s.index()
	return s
}
