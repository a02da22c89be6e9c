package impact

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"
)

// deepestChange is how many schemas down two documents are compared. Each level costs a pass over all schemas.
const deepestChange = 100

// shapes gives schemas that mean the same one number, whatever they are called and however they are
// described. oasdiff compares those numbers in place of the schemas, because its own comparison
// takes exponential time and memory on schemas that refer to each other a lot.
type shapes struct {
	seed  maphash.Seed
	index map[*openapi3.Schema]int
	// hashes and edges are by index.
	hashes []uint64
	edges  [][]edge
	stubs  map[int]*openapi3.SchemaRef
}

type edge struct {
	label uint64
	to    int
}

func newShapes() *shapes {
	return &shapes{seed: maphash.MakeSeed(), index: map[*openapi3.Schema]int{}, stubs: map[int]*openapi3.SchemaRef{}}
}

// stub returns a schema that holds ref's number once settle has run.
func (s *shapes) stub(ref *openapi3.SchemaRef) *openapi3.SchemaRef {
	if ref == nil {
		return nil
	}
	i := s.add(ref.Value)
	if s.stubs[i] == nil {
		s.stubs[i] = openapi3.NewSchema().NewRef()
	}
	return s.stubs[i]
}

func (s *shapes) add(schema *openapi3.Schema) int {
	schema = unwrap(schema)
	if i, seen := s.index[schema]; seen {
		return i
	}
	i := len(s.hashes)
	s.index[schema] = i
	s.hashes, s.edges = append(s.hashes, maphash.String(s.seed, ownKeywords(*schema))), append(s.edges, nil)
	for _, sub := range subschemas(schema) {
		to := s.add(sub.schema)
		s.edges[i] = append(s.edges[i], edge{maphash.String(s.seed, sub.label), to})
	}
	return i
}

// unwrap looks through an allOf of one, which is how OpenAPI 3.0 puts a description beside a $ref.
func unwrap(schema *openapi3.Schema) *openapi3.Schema {
	for range deepestChange {
		if len(schema.AllOf) != 1 || len(subschemas(schema)) != 1 || ownKeywords(*schema) != "{}" {
			break
		}
		schema = schema.AllOf[0].Value
	}
	return schema
}

// settle mixes each schema's number with those of its subschemas, until that tells no more apart.
func (s *shapes) settle() error {
	next, kinds := make([]uint64, len(s.hashes)), 0
	for depth := 0; ; depth++ {
		if depth == deepestChange {
			return fmt.Errorf("its schemas are nested more than %d deep", deepestChange)
		}
		distinct := map[uint64]bool{}
		for i, edges := range s.edges {
			// A sum, since the order of properties and of alternatives means nothing.
			var sum uint64
			for _, e := range edges {
				sum += maphash.Comparable(s.seed, [2]uint64{e.label, s.hashes[e.to]})
			}
			next[i] = maphash.Comparable(s.seed, [2]uint64{s.hashes[i], sum})
			distinct[next[i]] = true
		}
		if s.hashes, next = next, s.hashes; len(distinct) == kinds {
			break
		}
		kinds = len(distinct)
	}
	for i, stub := range s.stubs {
		stub.Value.Format = strconv.FormatUint(s.hashes[i], 16)
	}
	return nil
}

// ownKeywords spells out what a schema demands, apart from its subschemas.
func ownKeywords(s openapi3.Schema) string {
	s.Extensions, s.Title, s.Description, s.Example, s.Examples, s.Deprecated = nil, "", "", nil, nil, false
	s.AllOf, s.OneOf, s.AnyOf, s.PrefixItems = nil, nil, nil, nil
	s.Not, s.If, s.Then, s.Else, s.Items, s.Contains, s.PropertyNames = nil, nil, nil, nil, nil, nil, nil
	s.Properties, s.PatternProperties, s.DependentSchemas = nil, nil, nil
	s.AdditionalProperties.Schema, s.UnevaluatedProperties.Schema = nil, nil
	if s.Discriminator != nil {
		s.Discriminator = &openapi3.Discriminator{PropertyName: s.Discriminator.PropertyName}
	}
	if s.Type != nil {
		s.Type = new(openapi3.Types(slices.Sorted(slices.Values(*s.Type))))
	}
	s.Required = slices.Sorted(slices.Values(s.Required))
	var allowed []string
	for _, value := range s.Enum {
		allowed = append(allowed, fmt.Sprintf("%#v", value))
	}
	slices.Sort(allowed)
	s.Enum = nil
	text, err := json.Marshal(&s)
	switch {
	case err != nil:
		return err.Error()
	case len(allowed) > 0:
		return fmt.Sprintf("%s %q", text, allowed)
	}
	return string(text)
}

type subschema struct {
	label  string
	schema *openapi3.Schema
}

func subschemas(s *openapi3.Schema) []subschema {
	var all []subschema
	add := func(label string, refs ...*openapi3.SchemaRef) {
		for _, ref := range refs {
			if ref != nil {
				all = append(all, subschema{label, ref.Value})
			}
		}
	}
	addNamed := func(label string, schemas openapi3.Schemas) {
		for name, ref := range schemas {
			add(label+" "+name, ref)
		}
	}
	add("allOf", s.AllOf...)
	add("oneOf", s.OneOf...)
	add("anyOf", s.AnyOf...)
	positional := []*openapi3.SchemaRef{
		s.Not, s.If, s.Then, s.Else, s.Items, s.Contains, s.PropertyNames, s.AdditionalProperties.Schema, s.UnevaluatedProperties.Schema,
	}
	for i, ref := range slices.Concat(positional, s.PrefixItems) {
		add(strconv.Itoa(i), ref)
	}
	addNamed("properties", s.Properties)
	addNamed("patternProperties", s.PatternProperties)
	addNamed("dependentSchemas", s.DependentSchemas)
	if s.Discriminator != nil {
		for name, mapped := range s.Discriminator.Mapping {
			add("mapping "+name, mapped.Value.NewRef())
		}
	}
	return all
}
