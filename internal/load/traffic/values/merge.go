package values

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// Flatten copies a schema with its allOf parts merged in. A missing schema allows anything.
func Flatten(ref *openapi3.SchemaRef) *openapi3.Schema {
	flat := &openapi3.Schema{Properties: openapi3.Schemas{}}
	merge(flat, ref, map[*openapi3.Schema]bool{})
	return flat
}

func merge(into *openapi3.Schema, ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	if ref == nil || ref.Value == nil || seen[ref.Value] {
		return
	}
	from := ref.Value
	seen[from] = true
	mergeNotes(into, from)
	mergeScalar(into, from)
	mergeContainer(into, from)
	for _, part := range from.AllOf {
		merge(into, part, seen)
	}
}

func mergeNotes(into, from *openapi3.Schema) {
	for _, example := range append([]Value{from.Example}, from.Examples...) {
		if example != nil {
			into.Examples = append(into.Examples, example)
		}
	}
	if into.Default == nil {
		into.Default = from.Default
	}
	if unique, _ := from.Extensions["x-unique"].(bool); unique {
		into.Description += " unique"
	}
	into.Description += " " + from.Description
	into.Nullable = into.Nullable || from.Nullable || from.Type.IncludesNull()
	into.ReadOnly = into.ReadOnly || from.ReadOnly
	into.Deprecated = into.Deprecated || from.Deprecated
	keep(&into.Discriminator, from.Discriminator)
	keep(&into.Not, from.Not)
	keep(&into.Always, from.Always)
	if into.If == nil {
		into.If, into.Then, into.Else = from.If, from.Then, from.Else
	}
	for _, branches := range []openapi3.SchemaRefs{from.OneOf, from.AnyOf} {
		switch {
		case len(branches) == 0:
		case into.OneOf == nil:
			into.OneOf = branches
		default:
			// A further choice waits in AllOf until a branch of the first has been taken.
			into.AllOf = append(into.AllOf, (&openapi3.Schema{OneOf: branches}).NewRef())
		}
	}
}

func mergeScalar(into, from *openapi3.Schema) {
	if into.Type.IsEmpty() || from.Type.IsSingle() && !into.Type.Is(openapi3.TypeInteger) {
		into.Type = from.Type
	}
	keep(&into.Format, from.Format)
	keep(&into.Pattern, from.Pattern)
	keep(&into.ContentMediaType, from.ContentMediaType)
	keep(&into.ContentEncoding, from.ContentEncoding)
	enum := from.Enum
	if from.Const != nil {
		enum = []Value{from.Const}
	}
	into.Enum = intersect(into.Enum, enum)
	into.MinLength = max(into.MinLength, from.MinLength)
	into.MaxLength = smaller(into.MaxLength, from.MaxLength)
	into.Min = larger(into.Min, from.Min)
	into.Max = smaller(into.Max, from.Max)
	into.ExclusiveMin.Value = larger(into.ExclusiveMin.Value, exclusive(from.ExclusiveMin, from.Min))
	into.ExclusiveMax.Value = smaller(into.ExclusiveMax.Value, exclusive(from.ExclusiveMax, from.Max))
	if into.MultipleOf != nil && from.MultipleOf != nil && math.Mod(*into.MultipleOf, *from.MultipleOf) != 0 {
		into.MultipleOf = new(*into.MultipleOf * *from.MultipleOf)
	}
	keep(&into.MultipleOf, from.MultipleOf)
}

func mergeContainer(into, from *openapi3.Schema) {
	into.Items = both(into.Items, from.Items)
	keep(&into.Contains, from.Contains)
	keep(&into.MinContains, from.MinContains)
	if into.PrefixItems == nil {
		into.PrefixItems = from.PrefixItems
	}
	into.MinItems = max(into.MinItems, from.MinItems)
	into.MaxItems = smaller(into.MaxItems, from.MaxItems)
	into.UniqueItems = into.UniqueItems || from.UniqueItems

	for name, property := range from.Properties {
		into.Properties[name] = both(into.Properties[name], property)
	}
	into.Required = append(into.Required, from.Required...)
	into.MinProps = max(into.MinProps, from.MinProps)
	into.MaxProps = smaller(into.MaxProps, from.MaxProps)
	keep(&into.AdditionalProperties, from.AdditionalProperties)
	keep(&into.PropertyNames, from.PropertyNames)
	if into.DependentRequired == nil {
		into.DependentRequired = maps.Clone(from.DependentRequired)
	}
}

// both is a schema that asks for everything that a and b do.
func both(a, b *openapi3.SchemaRef) *openapi3.SchemaRef {
	if a == nil || b != nil && a.Value == b.Value {
		return b
	}
	if b == nil {
		return a
	}
	return (&openapi3.Schema{AllOf: openapi3.SchemaRefs{a, b}}).NewRef()
}

func intersect(a, b []Value) []Value {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	inB := map[string]bool{}
	for _, value := range b {
		inB[fmt.Sprintf("%#v", value)] = true
	}
	common := slices.DeleteFunc(slices.Clone(a), func(value Value) bool { return !inB[fmt.Sprintf("%#v", value)] })
	if len(common) == 0 {
		return a
	}
	return common
}

func contains(values []Value, value Value) bool {
	return slices.ContainsFunc(values, func(other Value) bool { return reflect.DeepEqual(other, value) })
}

// exclusive reads both spellings of an exclusive bound: 3.0's flag and 3.1's number.
func exclusive(bound openapi3.ExclusiveBound, inclusive *float64) *float64 {
	if bound.Bool != nil && *bound.Bool {
		return inclusive
	}
	return bound.Value
}

func keep[T comparable](into *T, from T) {
	var unset T
	if *into == unset {
		*into = from
	}
}

func smaller[T uint64 | float64](a, b *T) *T {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

func larger(a, b *float64) *float64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// TypeOf is the type of value to make for a flattened schema, which may name none or several.
func TypeOf(s *openapi3.Schema) string {
	for _, name := range s.Type.Slice() {
		if name != openapi3.TypeNull {
			return name
		}
	}
	switch {
	case s.Type.IncludesNull():
		return openapi3.TypeNull
	case len(s.Properties) > 0 || len(s.Required) > 0 || s.AdditionalProperties.Schema != nil:
		return openapi3.TypeObject
	case s.Items != nil || len(s.PrefixItems) > 0:
		return openapi3.TypeArray
	case s.Min != nil || s.Max != nil || s.MultipleOf != nil || s.ExclusiveMin.IsSet() || s.ExclusiveMax.IsSet():
		return openapi3.TypeNumber
	}
	return ""
}
