package request

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

func (c *Catalog) referBodies(r *Recipe) {
	for _, body := range r.Bodies {
		for _, root := range body.Node.Alternatives() {
			for _, field := range root.Fields {
				if !echoPath(r, field) {
					c.referValue(r, field.Name, field.Node)
				}
			}
			for _, item := range root.Items {
				c.referValue(r, "", item)
			}
		}
	}
}

// echoPath makes a field repeat the path parameter that it stands for, since services refuse a
// body that disagrees with its path.
func echoPath(r *Recipe, field values.Field) bool {
	name := values.Fold(field.Name)
	for _, p := range r.Parameters {
		ref := p.Node.Reference
		if p.In != openapi3.ParameterInPath || ref == nil || field.Node.Kind != values.Scalar {
			continue
		}
		own := strings.HasSuffix(strings.TrimSuffix(r.Path, "/"), "{"+p.Name+"}")
		isID := parseName(p.Name).isID()
		if name == values.Fold(p.Name) && (own || name != "id") || isID && (own && name == "id" || name != "id" && slices.Contains(ref.Names, name)) {
			field.Node.Reference = &values.Reference{Slot: ref.Slot, Sources: []values.Source{{Way: values.Literal}}}
			return true
		}
	}
	return false
}

// referValue finds the values in a body or a query that name other resources.
func (c *Catalog) referValue(r *Recipe, name string, node *values.Node) {
	for _, item := range node.Items {
		c.referValue(r, name, item)
	}
	n := parseName(name)
	switch node.Kind {
	case values.Object:
		if node.Field("id") != nil && name != "" {
			model := modelOf(node.Schema)
			node.Reference = c.valueReference(r, name, append([]string{model}, n.nouns...), idKeys)
		}
		for _, field := range node.Fields {
			// A nested resource has its own id, but its parent's is the path's.
			if len(parseName(field.Name).nouns) == 0 || !parseName(field.Name).isID() || !echoPath(r, field) {
				c.referValue(r, field.Name, field.Node)
			}
		}
	case values.Scalar:
		if node.Type == "" || node.Type == openapi3.TypeBoolean {
			return
		}
		keys := n.keys("")
		switch {
		case n.key != "":
		case isWholeNumber(node) && len(n.nouns) > 0 && values.Singular(n.folded) == n.folded:
			// Django REST framework and others name a foreign key after its resource alone.
			n.nouns, keys = slices.DeleteFunc(n.nouns, func(noun string) bool { return noun != n.folded && noun != "user" }), idKeys
		default:
			n.nouns = nil
		}
		node.Reference = c.valueReference(r, name, n.nouns, keys)
	}
}

// isWholeNumber allows a number that only an example types.
func isWholeNumber(node *values.Node) bool {
	return node.Type == openapi3.TypeInteger || node.Type == openapi3.TypeNumber && values.TypeOf(node.Rules) == ""
}

// resource is the noun of the path's last fixed segment.
func (r *Recipe) resource() (noun string) {
	for _, segment := range segments(r.Path) {
		if !isParameter(segment) {
			noun = nounOf(segment)
		}
	}
	return noun
}

func (c *Catalog) valueReference(r *Recipe, name string, nouns, keys []string) *values.Reference {
	own := r.resource()
	switch {
	case slices.Contains(nouns, "parent"):
		nouns = append(nouns, own)
	case len(nouns) > 0 && nouns[0] == own && !r.Safe() && len(c.links[r.Endpoint]) == 0:
		return nil // order_number in POST /orders is the new order's own
	}
	collections := c.named(nouns...)
	lists, creates := c.linked(r.Endpoint, name)
	lists, creates = append(lists, sources(r, collections, values.List)...), append(creates, sources(r, collections, values.Create)...)
	if len(lists)+len(creates) == 0 {
		return nil
	}
	if len(collections) > 0 {
		keys = unique(append(slices.Clone(keys), parseName(name).keys(collections[0].noun)...))
	}
	if me, ok := c.WhoAmI(); ok && slices.Contains(nouns, "user") {
		creates = append(creates, values.Source{Way: values.List, Request: me.String()})
	}
	all := slices.Concat(lists, creates, fresh(creates), []values.Source{{Way: values.Literal}})
	return &values.Reference{Keys: keys, Sources: unique(all)}
}
