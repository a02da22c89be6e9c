package request

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// link says that a parameter or a body's field takes its value from another operation.
type link struct {
	name       string
	from       endpoint.Endpoint
	expression string
}

func (c *Catalog) indexLinks() {
	c.links = map[endpoint.Endpoint][]link{}
	operations := c.spec.All()
	for i := range operations {
		from := &operations[i]
		for _, response := range successes(from) {
			for _, name := range slices.Sorted(maps.Keys(response.Links)) {
				if ref := response.Links[name]; ref != nil && ref.Value != nil && from.Method != "DELETE" && c.MaySetUp(from.Endpoint) {
					c.addLink(from.Endpoint, ref.Value)
				}
			}
		}
	}
}

func (c *Catalog) addLink(from endpoint.Endpoint, l *openapi3.Link) {
	operations := c.spec.All()
	i := slices.IndexFunc(operations, func(op openapi.Operation) bool { return leadsTo(l, op) })
	if i < 0 || operations[i].Endpoint == from {
		return
	}
	to := operations[i].Endpoint
	fields, _ := l.RequestBody.(map[string]values.Value)
	for _, values := range []map[string]values.Value{l.Parameters, fields} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if expression, ok := values[name].(string); ok && strings.HasPrefix(strings.Trim(expression, "{}"), "$") {
				name = strings.TrimPrefix(strings.TrimPrefix(name, "path."), "query.")
				c.links[to] = append(c.links[to], link{name: name, from: from, expression: strings.Trim(expression, "{}")})
			}
		}
	}
}

func leadsTo(l *openapi3.Link, op openapi.Operation) bool {
	if l.OperationID != "" {
		return l.OperationID == op.ID
	}
	_, pointer, _ := strings.Cut(l.OperationRef, "#/paths/")
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	return strings.NewReplacer("~1", "/", "~0", "~").Replace(pointer) == op.Template+"/"+strings.ToLower(op.Method)
}

// linked gives the sources that the spec's links name for a value.
func (c *Catalog) linked(e endpoint.Endpoint, name string) (lists, creates []values.Source) {
	for _, l := range c.links[e] {
		source := values.Source{Request: l.from.String(), Link: l.expression}
		switch {
		case l.name != name:
		case l.from.Safe():
			source.Way = values.List
			lists = append(lists, source)
		case l.from.Method == "POST":
			source.Way = values.Create
			creates = append(creates, source)
		}
	}
	return lists, creates
}
