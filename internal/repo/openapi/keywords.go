package openapi

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

type typeAndFormat struct{ name, format string }

// typeNames has the standard's types, and the names that people and generators write in their place.
var typeNames = map[string]typeAndFormat{
	"string": {name: "string"}, "integer": {name: "integer"}, "number": {name: "number"}, "boolean": {name: "boolean"},
	"array": {name: "array"}, "object": {name: "object"}, "null": {name: "null"},
	"str": {name: "string"}, "text": {name: "string"}, "bool": {name: "boolean"}, "list": {name: "array"}, "dict": {name: "object"},
	"int": {name: "integer"}, "int32": {"integer", "int32"}, "int64": {"integer", "int64"}, "long": {"integer", "int64"},
	"float": {"number", "float"}, "double": {"number", "double"}, "decimal": {name: "number"},
	"file": {"string", "binary"}, "uuid": {"string", "uuid"}, "email": {"string", "email"},
	"date": {"string", "date"}, "datetime": {"string", "date-time"}, "date-time": {"string", "date-time"},
}

func (l *loader) fillType(s *openapi3.Schema, n *node) {
	var types openapi3.Types
	for _, item := range n.items() {
		name := strings.ToLower(item.word())
		if item.is(kindNull) {
			name = openapi3.TypeNull
		}
		known, ok := typeNames[name]
		if !ok {
			l.warn(item, "the type %q is ignored; use string, integer, number, boolean, array or object", item.word())
		} else if !slices.Contains(types, known.name) {
			types, s.Format = append(types, known.name), cmp.Or(s.Format, known.format)
		}
	}
	if len(types) > 0 {
		s.Type = &types
	}
}

func (l *loader) fillValues(s *openapi3.Schema, n *node) {
	self := s.NewRef()
	s.Default, s.Const = valueFor(n.get("default"), self), valueFor(n.get("const"), self)
	s.Example = valueFor(l.followExample(cmp.Or(n.get("example"), n.get("x-example"))), self)
	for _, item := range l.follow(n.get("enum")).items() {
		s.Enum = append(s.Enum, valueFor(item, self))
	}
	if n.get("const").is(kindNull) {
		s.Enum = []value{nil}
	}
	// A mapping is the form that belongs to parameters and media types.
	if examples := n.get("examples"); examples.is(kindMapping) {
		for _, m := range examples.entries() {
			if given := l.follow(m.value).get("value"); given != nil {
				s.Examples = append(s.Examples, valueFor(given, self))
			}
		}
	} else {
		for _, item := range examples.items() {
			s.Examples = append(s.Examples, valueFor(item, self))
		}
	}
}

// valueFor reads a value as the type that its schema gives, whether or not it was quoted.
func valueFor(n *node, schema *openapi3.SchemaRef) value {
	if schema == nil || n.absent() {
		return n.value()
	}
	s := schema.Value
	switch {
	case n.is(kindList):
		list := []value{}
		for _, m := range n.visit() {
			list = append(list, valueFor(m.value, s.Items))
		}
		return list
	case n.is(kindMapping):
		object := map[string]value{}
		for _, m := range n.visit() {
			object[m.key] = valueFor(m.value, s.Properties[m.key])
		}
		return object
	}
	return scalarFor(n, s.Type)
}

func scalarFor(n *node, types *openapi3.Types) value {
	if n.kind == kindString && types.Includes(openapi3.TypeString) {
		return n.text
	}
	if number, ok := n.number(); ok && (types.Includes(openapi3.TypeInteger) || types.Includes(openapi3.TypeNumber)) {
		return number
	}
	if truth, ok := n.boolean(); ok && types.Includes(openapi3.TypeBoolean) {
		return truth
	}
	if types.Includes(openapi3.TypeString) {
		return n.text
	}
	return n.value()
}

func (l *loader) fillBounds(s *openapi3.Schema, n *node) {
	s.Min, s.Max = l.number(n, "minimum"), l.number(n, "maximum")
	s.ExclusiveMin, s.ExclusiveMax = l.exclusive(n, "exclusiveMinimum"), l.exclusive(n, "exclusiveMaximum")
	if step := l.number(n, "multipleOf"); step != nil && *step > 0 {
		s.MultipleOf = step
	}
	s.MinLength, s.MaxLength = orZero(l.count(n, "minLength")), l.count(n, "maxLength")
	s.MinItems, s.MaxItems = orZero(l.count(n, "minItems")), l.count(n, "maxItems")
	s.MinProps, s.MaxProps = orZero(l.count(n, "minProperties")), l.count(n, "maxProperties")
	s.MinContains, s.MaxContains = l.count(n, "minContains"), l.count(n, "maxContains")
}

func (l *loader) number(schema *node, keyword string) *float64 {
	n := schema.get(keyword)
	if n.absent() {
		return nil
	}
	number, ok := n.number()
	if !ok {
		l.warn(n, "%s is ignored; make it a number", keyword)
		return nil
	}
	return &number
}

// exclusive reads OpenAPI 3.0's flag or 3.1's number, in either version.
func (l *loader) exclusive(schema *node, keyword string) openapi3.ExclusiveBound {
	if flag, ok := schema.get(keyword).boolean(); ok {
		if flag {
			return openapi3.ExclusiveBound{Bool: &flag}
		}
		return openapi3.ExclusiveBound{}
	}
	return openapi3.ExclusiveBound{Value: l.number(schema, keyword)}
}

func (l *loader) count(schema *node, keyword string) *uint64 {
	number := l.number(schema, keyword)
	if number == nil || *number < 0 {
		return nil
	}
	return new(uint64(min(*number, math.MaxInt32)))
}

func orZero(count *uint64) uint64 {
	if count == nil {
		return 0
	}
	return *count
}
