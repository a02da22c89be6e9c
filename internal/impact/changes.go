package impact

import (
	"fmt"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/diff"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// pickChangedOperations picks the operations whose meaning differs between the two documents.
func (c *chooser) pickChangedOperations() {
	base, head := c.base.spec, c.head.spec
	if base == nil || head == nil || (len(c.Impact.Documents) == 0 && !head.Served()) {
		return
	}
	for _, op := range base.Operations {
		_, kept := head.Lookup(op.Endpoint)
		_, never := c.never(op.Endpoint)
		untraced := !c.base.routes(op.Endpoint) && !c.head.routes(op.Endpoint) && (len(c.broad) > 0 || c.Impact.ChangedCode != "")
		switch {
		case kept:
		case untraced && !never && !isCatchAll(op.Endpoint):
			c.pickWith(Pick{Endpoint: op.Endpoint, Reason: chain(head.Source+": operation dropped, though it may still be served", op.Endpoint), Dropped: true})
		default:
			c.remove(op.Endpoint)
		}
	}
	changes, err := compare(base, head)
	if err != nil {
		c.broad = append(c.broad, trace.Broad{File: head.Source, Why: fmt.Sprintf("could not be compared with base's (%v)", err)})
		return
	}
	for i, op := range head.Operations {
		if changes[i] != "" && !c.removed[op.Key()] {
			c.pick(op.Endpoint, chain(head.Source+": "+changes[i], op.Endpoint))
		}
	}
}

// compare says what changed in each of head's operations, or "" where nothing did.
func compare(base, head *openapi.Spec) ([]string, error) {
	changes := make([]string, len(head.Operations))
	before, after := &openapi3.T{Paths: openapi3.NewPaths()}, &openapi3.T{Paths: openapi3.NewPaths()}
	// oasdiff gets the pairs that Lookup makes, each under a path of its own.
	paths, schemas := map[string]int{}, newShapes()
	for i := range head.Operations {
		op := &head.Operations[i]
		old, ok := base.Lookup(op.Endpoint)
		if !ok {
			changes[i] = "operation added"
			continue
		}
		path := fmt.Sprintf("/%d", i)
		before.Paths.Set(path, schemas.contract(old))
		after.Paths.Set(path, schemas.contract(op))
		paths[path] = i
		if schemesDiffer(base, head, op) {
			changes[i] = "security changed"
		}
	}
	if err := schemas.settle(); err != nil {
		return nil, err
	}
	found, err := diff.Get(diff.NewConfig(diff.WithExcludeElements([]string{diff.ExcludeEndpointsOption})), before, after)
	if err != nil || found == nil || found.PathsDiff == nil {
		return changes, err
	}
	for path, item := range found.PathsDiff.Modified {
		if item.OperationsDiff == nil {
			continue
		}
		for _, method := range item.OperationsDiff.Modified {
			if what := describe(method); what != "" {
				changes[paths[path]] = what
			}
		}
	}
	return changes, nil
}

func describe(method *diff.MethodDiff) string {
	var parts []string
	if !method.ParametersDiff.Empty() {
		parts = append(parts, "parameters")
	}
	if !method.RequestBodyDiff.Empty() {
		parts = append(parts, "request body")
	}
	if !method.ResponsesDiff.Empty() {
		parts = append(parts, "responses")
	}
	if !method.SecurityDiff.Empty() {
		parts = append(parts, "security")
	}
	if len(parts) == 0 {
		return ""
	}
	return list(parts) + " changed"
}

// schemesDiffer reports whether a security scheme that op names now sends its credential another way.
func schemesDiffer(base, head *openapi.Spec, op *openapi.Operation) bool {
	for _, requirement := range op.Security {
		for name := range requirement {
			if transport(base, name) != transport(head, name) {
				return true
			}
		}
	}
	return false
}

func transport(spec *openapi.Spec, scheme string) string {
	if spec.Doc.Components == nil || spec.Doc.Components.SecuritySchemes[scheme] == nil {
		return ""
	}
	s := spec.Doc.Components.SecuritySchemes[scheme].Value
	return strings.ToLower(strings.Join([]string{s.Type, s.Scheme, s.In, s.Name}, " "))
}

func list(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
