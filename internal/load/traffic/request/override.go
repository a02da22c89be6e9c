package request

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// override puts the user's values in place of the generated ones. A null leaves a value out.
func (r *Recipe) override(request config.Request) {
	if request.Function != "" {
		*r = Recipe{Endpoint: r.Endpoint, Function: request.Function}
		request.Params, request.Body = nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(request.Params)) {
		r.setParameter(name, openapi3.ParameterInQuery, request.Params[name], func(p Parameter) bool { return p.Name == name })
	}
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		value, _ := json.Marshal(request.Headers[name])
		r.setParameter(name, openapi3.ParameterInHeader, value, func(p Parameter) bool {
			return p.In == openapi3.ParameterInHeader && strings.EqualFold(p.Name, name)
		})
	}
	if len(request.Body) == 0 {
		return
	}
	if len(r.Bodies) == 0 && !r.Safe() {
		r.Bodies = []Body{jsonBody(&values.Node{Kind: values.Object})}
	}
	for i := range r.Bodies {
		r.Bodies[i].Node = overlay(r.Bodies[i].Node, request.Body)
	}
}

func (r *Recipe) setParameter(name, in string, value json.RawMessage, matches func(Parameter) bool) {
	if isNull(value) {
		r.Parameters = slices.DeleteFunc(r.Parameters, func(p Parameter) bool { return matches(p) && p.In != openapi3.ParameterInPath })
		return
	}
	if i := slices.IndexFunc(r.Parameters, matches); i >= 0 {
		node := fixed(value)
		// The slot is how an id in the body, or a nested one, agrees with this one.
		for _, old := range r.Parameters[i].Node.Alternatives() {
			if old.Reference != nil && old.Reference.Slot != "" {
				node.Reference = &values.Reference{Slot: old.Reference.Slot, Sources: []values.Source{{Way: values.Literal}}}
			}
		}
		r.Parameters[i].Need, r.Parameters[i].Node = values.Required, node
		return
	}
	r.Parameters = append(r.Parameters, newParameter(name, in, fixed(value)))
}

func overlay(node *values.Node, value json.RawMessage) *values.Node {
	var given map[string]json.RawMessage
	if json.Unmarshal(value, &given) != nil || given == nil {
		return fixed(value)
	}
	if node.Kind == values.Choice {
		for i, option := range node.Items {
			node.Items[i] = overlay(option, value)
		}
		return node
	}
	if node.Kind != values.Object {
		return fixed(value)
	}
	node.Reference = nil
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch field := node.Field(name); {
		case isNull(given[name]):
			node.Fields = slices.DeleteFunc(node.Fields, func(f values.Field) bool { return f.Name == name })
		case field != nil:
			field.Need, field.Node = values.Required, overlay(field.Node, given[name])
		default:
			node.Fields = append(node.Fields, values.Field{Name: name, Node: fixed(given[name])})
		}
	}
	return node
}

func fixed(value json.RawMessage) *values.Node {
	return &values.Node{Kind: values.Fixed, Values: []json.RawMessage{value}}
}

func isNull(value json.RawMessage) bool { return string(bytes.TrimSpace(value)) == "null" }
