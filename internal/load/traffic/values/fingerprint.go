package values

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// Fingerprint writes what a schema demands, without its examples and prose, so that two versions
// of a spec can be compared.
func Fingerprint(w io.Writer, ref *openapi3.SchemaRef) {
	fingerprint(w, ref, map[*openapi3.Schema]int{})
}

func fingerprint(w io.Writer, ref *openapi3.SchemaRef, seen map[*openapi3.Schema]int) {
	if ref == nil || ref.Value == nil {
		fmt.Fprint(w, "-")
		return
	}
	s := ref.Value
	if number, ok := seen[s]; ok {
		fmt.Fprint(w, "#", number)
		return
	}
	seen[s] = len(seen)
	demands, _ := json.Marshal(&openapi3.Schema{
		Type: s.Type, Format: s.Format, Enum: s.Enum, Const: s.Const, Default: s.Default, Pattern: s.Pattern,
		Nullable: s.Nullable, ReadOnly: s.ReadOnly, Min: s.Min, Max: s.Max, MultipleOf: s.MultipleOf,
		ExclusiveMin: s.ExclusiveMin, ExclusiveMax: s.ExclusiveMax, MinLength: s.MinLength, MaxLength: s.MaxLength,
		MinItems: s.MinItems, MaxItems: s.MaxItems, UniqueItems: s.UniqueItems, MinProps: s.MinProps, MaxProps: s.MaxProps,
		Required: slices.Sorted(slices.Values(s.Required)), Discriminator: s.Discriminator, DependentRequired: s.DependentRequired,
		AdditionalProperties: openapi3.AdditionalProperties{Has: s.AdditionalProperties.Has},
	})
	fmt.Fprintf(w, "(%s", demands)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		fmt.Fprintf(w, "%q", name)
		fingerprint(w, s.Properties[name], seen)
	}
	singles := openapi3.SchemaRefs{s.Items, s.AdditionalProperties.Schema, s.Not, s.Contains, s.If, s.Then, s.Else}
	for _, group := range []openapi3.SchemaRefs{s.AllOf, s.OneOf, s.AnyOf, s.PrefixItems, singles} {
		for _, child := range group {
			fingerprint(w, child, seen)
		}
		fmt.Fprint(w, ";")
	}
}
