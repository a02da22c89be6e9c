package openapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

func location(parameter *node) string { return strings.ToLower(parameter.get("in").word()) }

func (l *loader) parameterNodes(n *node) []*node {
	var nodes []*node
	for _, item := range l.follow(n).items() {
		if item = l.mapping(item, "this parameter"); len(item.entries()) > 0 {
			nodes = append(nodes, item)
		}
	}
	return nodes
}

// parameterList leaves Swagger 2's body and form parameters to swaggerBody.
func (l *loader) parameterList(nodes []*node) openapi3.Parameters {
	var list openapi3.Parameters
	seen := map[[2]string]bool{}
	for _, n := range nodes {
		switch in, name := location(n), n.get("name").word(); {
		case in == inBody || in == inForm:
		case name == "":
			l.warn(n, "the parameter is ignored; give it a `name`")
		case !slices.Contains([]string{"path", "query", "header", "cookie"}, in):
			l.warn(n, "the parameter %q is ignored, because its `in` is %q; make that path, query, header or cookie", name, in)
		case seen[[2]string{in, name}]:
			l.warn(n, "the parameter %q is there twice; remove one", name)
		default:
			seen[[2]string{in, name}] = true
			list = append(list, &openapi3.ParameterRef{Value: l.parameter(n)})
		}
	}
	return list
}

func (l *loader) parameter(n *node) *openapi3.Parameter {
	if p, built := l.parameters[n]; built {
		return p
	}
	p := &openapi3.Parameter{
		Name:            n.get("name").word(),
		In:              location(n),
		Description:     n.get("description").string(),
		Style:           n.get("style").word(),
		Explode:         optionalBool(n.get("explode")),
		AllowEmptyValue: n.get("allowEmptyValue").isTrue(),
		AllowReserved:   n.get("allowReserved").isTrue(),
		Deprecated:      n.get("deprecated").isTrue(),
		Required:        n.get("required").isTrue() || location(n) == openapi3.ParameterInPath,
	}
	l.parameters[n] = p
	if p.Content = l.content(n.get("content"), true); len(p.Content) == 0 {
		p.Content, p.Schema = nil, l.parameterSchema(n)
	}
	if p.Schema != nil && n.get("type").word() == openapi3.TypeArray && p.Style == "" {
		p.Style, p.Explode = swaggerStyle(n, p.In)
	}
	p.Example = valueFor(cmp.Or(n.get("example"), n.get("x-example")), p.Schema)
	p.Examples = l.exampleMap(n.get("examples"), p.Schema)
	l.checkStyle(n, p)
	return p
}

// parameterSchema also reads Swagger 2's form, which has the schema's keywords in the parameter.
func (l *loader) parameterSchema(n *node) *openapi3.SchemaRef {
	if schema := l.schema(n.get("schema")); schema != nil {
		return schema
	}
	if n.get("type").absent() && n.get("enum").absent() {
		return openapi3.NewStringSchema().NewRef()
	}
	return l.schema(n)
}

// checkStyle falls back to the default for a style that the parameter's place does not have.
func (l *loader) checkStyle(n *node, p *openapi3.Parameter) {
	if p.Style == "" {
		return
	}
	bare := openapi3.Parameter{Name: p.Name, In: p.In, Style: p.Style, Required: p.Required, Schema: openapi3.NewSchema().NewRef()}
	if bare.Explode = new(p.Style == openapi3.SerializationDeepObject); bare.Validate(context.Background()) != nil {
		l.warn(n, "a %s parameter cannot have the style %q, so %q gets the default; correct the style", p.In, p.Style, p.Name)
		p.Style = ""
	}
}

func optionalBool(n *node) *bool {
	if value, ok := n.boolean(); ok {
		return &value
	}
	return nil
}

func (l *loader) exampleMap(n *node, schema *openapi3.SchemaRef) openapi3.Examples {
	var examples openapi3.Examples
	for _, m := range l.follow(n).entries() {
		example := l.follow(m.value)
		if example.get("externalValue") != nil || example.absent() {
			continue
		}
		if l.examples[example] == nil {
			// Many documents give the value itself, without the object around it.
			given := example
			if example.get("value") != nil || example.get("summary") != nil {
				given = example.get("value")
			}
			l.examples[example] = &openapi3.Example{Value: valueFor(given, schema)}
		}
		if examples == nil {
			examples = openapi3.Examples{}
		}
		examples[m.key] = &openapi3.ExampleRef{Value: l.examples[example]}
	}
	return examples
}
