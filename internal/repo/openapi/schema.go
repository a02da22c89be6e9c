package openapi

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// schema returns nil only when there is none. One that cannot be read is open: it allows anything.
func (l *loader) schema(n *node) *openapi3.SchemaRef {
	if n.absent() {
		return nil
	}
	ref := reference(n)
	if ref == nil {
		return &openapi3.SchemaRef{Value: l.schemaValue(n)}
	}
	if l.follow(n) == nil {
		return openapi3.NewSchema().NewRef()
	}
	return &openapi3.SchemaRef{Ref: l.canonical(ref), Value: l.schemaValue(n)}
}

func (l *loader) schemaOrOpen(n *node) *openapi3.SchemaRef {
	if n.absent() {
		return openapi3.NewSchema().NewRef()
	}
	return l.schema(n)
}

// schemaValue expects n's references to end somewhere.
func (l *loader) schemaValue(n *node) *openapi3.Schema {
	for reference(n) != nil && !slices.ContainsFunc(n.members, constrains) {
		n = l.target(reference(n), new(0))
	}
	if s, built := l.schemas[n]; built {
		return s
	}
	s := &openapi3.Schema{}
	l.schemas[n] = s
	switch {
	case reference(n) != nil:
		l.fillBesideReference(s, n)
	case n.is(kindMapping):
		l.fill(s, n)
	case n.is(kindBool):
		if !n.isTrue() {
			s.Always = new(false)
		}
	case n.is(kindString):
		l.fillType(s, n)
	case !n.absent():
		l.warn(n, "the schema is not a mapping, so it is left open")
	}
	return s
}

// constrains reports whether a keyword beside a $ref changes what the schema means or suggests.
func constrains(m member) bool {
	switch m.key {
	case "$ref", "description", "summary", "title", "$comment", "deprecated":
		return false
	case "required":
		return m.value.is(kindList)
	}
	return !isExtension(m.key)
}

// fillBesideReference applies the keywords that stand beside a $ref, as OpenAPI 3.1 does.
func (l *loader) fillBesideReference(s *openapi3.Schema, n *node) {
	// These add to the target's own, where any other keyword replaces it.
	if n.get("properties") == nil && n.get("required") == nil && n.get("allOf") == nil {
		l.fill(s, l.withSiblings(n))
		return
	}
	l.fill(s, n)
	s.AllOf = append(s.AllOf, l.schemaAt(reference(n)))
}

func (l *loader) schemaAt(ref *node) *openapi3.SchemaRef {
	return l.schema(&node{kind: kindMapping, file: ref.file, line: ref.line, members: []member{{"$ref", ref}}})
}

func (l *loader) fill(s *openapi3.Schema, n *node) {
	s.Extensions = n.extensions()
	s.Title, s.Description = n.get("title").string(), n.get("description").string()
	s.Format, s.Pattern = n.get("format").word(), n.get("pattern").string()
	s.ContentMediaType, s.ContentEncoding = n.get("contentMediaType").word(), n.get("contentEncoding").word()
	s.Nullable = n.get("nullable").isTrue() || n.get("x-nullable").isTrue()
	s.ReadOnly, s.WriteOnly, s.Deprecated = n.get("readOnly").isTrue(), n.get("writeOnly").isTrue(), n.get("deprecated").isTrue()
	l.fillType(s, n.get("type"))
	l.fillBounds(s, n)
	l.fillArray(s, n)
	l.fillObject(s, n)
	l.fillValues(s, n)
	s.AllOf, s.OneOf, s.AnyOf = l.schemaList(n.get("allOf")), l.schemaList(n.get("oneOf")), l.schemaList(n.get("anyOf"))
	s.Not, s.If, s.Then, s.Else = l.schema(n.get("not")), l.schema(n.get("if")), l.schema(n.get("then")), l.schema(n.get("else"))
	s.Discriminator = l.discriminator(n.get("discriminator"))
	if xml := n.get("xml"); xml.is(kindMapping) {
		s.XML = &openapi3.XML{
			Name: xml.get("name").word(), Namespace: xml.get("namespace").word(), Prefix: xml.get("prefix").word(),
			Attribute: xml.get("attribute").isTrue(), Wrapped: xml.get("wrapped").isTrue(),
		}
	}
}

func (l *loader) fillArray(s *openapi3.Schema, n *node) {
	s.UniqueItems = n.get("uniqueItems").isTrue()
	s.PrefixItems, s.Contains = l.schemaList(n.get("prefixItems")), l.schema(n.get("contains"))
	// A list is JSON Schema's old form of a tuple, or more often a stray dash before the one schema.
	if items := n.get("items"); items.is(kindList) && len(items.members) != 1 {
		s.PrefixItems = l.schemaList(items)
	} else if items.is(kindList) {
		s.Items = l.schema(items.members[0].value)
	} else {
		s.Items = l.schema(items)
	}
	if s.Items == nil && s.Type.Is(openapi3.TypeArray) {
		s.Items = openapi3.NewSchema().NewRef()
	}
}

func (l *loader) fillObject(s *openapi3.Schema, n *node) {
	if required := n.get("required"); required.is(kindList) || (required.scalar() && optionalBool(required) == nil) {
		s.Required = required.strings()
	}
	s.Properties = l.schemaMap(n.get("properties"))
	for _, m := range l.follow(n.get("properties")).entries() {
		if m.value.get("required").isTrue() && !slices.Contains(s.Required, m.key) {
			s.Required = append(s.Required, m.key)
		}
	}
	s.PatternProperties, s.DependentSchemas = l.schemaMap(n.get("patternProperties")), l.schemaMap(n.get("dependentSchemas"))
	s.PropertyNames = l.schema(n.get("propertyNames"))
	s.AdditionalProperties = l.boolOrSchema(n.get("additionalProperties"))
	s.UnevaluatedProperties = l.boolOrSchema(n.get("unevaluatedProperties"))
	for _, m := range n.get("dependentRequired").entries() {
		if s.DependentRequired == nil {
			s.DependentRequired = map[string][]string{}
		}
		s.DependentRequired[m.key] = m.value.strings()
	}
}

func (l *loader) boolOrSchema(n *node) openapi3.BoolSchema {
	if allowed := optionalBool(n); allowed != nil {
		return openapi3.BoolSchema{Has: allowed}
	}
	return openapi3.BoolSchema{Schema: l.schema(n)}
}

func (l *loader) schemaList(n *node) openapi3.SchemaRefs {
	var list openapi3.SchemaRefs
	for _, item := range n.items() {
		list = append(list, l.schemaOrOpen(item))
	}
	return list
}

func (l *loader) schemaMap(n *node) openapi3.Schemas {
	entries := l.mapping(n, "this set of schemas").entries()
	if len(entries) == 0 {
		return nil
	}
	schemas := make(openapi3.Schemas, len(entries))
	for _, m := range entries {
		schemas[m.key] = l.schemaOrOpen(m.value)
	}
	return schemas
}

func (l *loader) discriminator(n *node) *openapi3.Discriminator {
	if n.scalar() {
		return &openapi3.Discriminator{PropertyName: n.word()}
	}
	if n.get("propertyName").absent() {
		return nil
	}
	d := &openapi3.Discriminator{PropertyName: n.get("propertyName").word()}
	for _, m := range n.get("mapping").entries() {
		if !m.value.is(kindString) {
			continue
		}
		target := *m.value
		if !strings.ContainsAny(target.text, "#/") && !hasDocumentExtension(target.text) {
			target.text = "#/components/schemas/" + target.text
		}
		if d.Mapping == nil {
			d.Mapping = map[string]openapi3.MappingRef{}
		}
		d.Mapping[m.key] = openapi3.MappingRef{Ref: l.canonical(&target), Value: l.schemaAt(&target).Value}
	}
	return d
}
