package values

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// choice builds the branches of a oneOf, an anyOf or an if. Those that satisfy the whole schema
// come first, since a branch's value may match its siblings too.
func (b *builder) choice(whole *openapi3.SchemaRef, flat *openapi3.Schema, at Place) *Node {
	rest := *flat
	rest.Examples, rest.Default, rest.Discriminator = nil, nil, nil
	branches := flat.OneOf
	if rest.OneOf = nil; len(branches) == 0 {
		branches = openapi3.SchemaRefs{both(flat.If, flat.Then), cmp.Or(flat.Else, openapi3.NewSchema().NewRef())}
		rest.If = nil
	}
	var valid, doubtful []*Node
	for _, branch := range b.exampleFirst(branches, at.Examples) {
		if len(valid) >= maxAlternatives || len(valid)+len(doubtful) > 0 && b.nodes > maxOptionalNodes || b.exhausted() {
			break
		}
		node := b.branch(&rest, branch, at)
		if node == nil {
			continue
		}
		for _, option := range node.Alternatives() {
			discriminate(option, flat.Discriminator, branch)
			if b.settle(option, whole.Value) {
				valid = append(valid, option)
			} else {
				doubtful = append(doubtful, option)
			}
		}
	}
	options := slices.Concat(valid, doubtful)
	if len(options) == 0 && !b.exhausted() && slices.ContainsFunc(branches, b.isNull) {
		return Constant(nil)
	}
	return oneOf(options[:min(len(options), maxAlternatives)])
}

func (b *builder) isNull(ref *openapi3.SchemaRef) bool {
	return TypeOf(b.flatten(ref)) == openapi3.TypeNull
}

func (b *builder) branch(rest *openapi3.Schema, branch *openapi3.SchemaRef, at Place) *Node {
	if branch == nil || branch.Value == nil || b.open[branch.Value] || b.isNull(branch) {
		return nil
	}
	b.open[branch.Value] = true
	defer delete(b.open, branch.Value)

	// A branch often extends the schema that lists it, whose choice must not be offered again.
	merged := &openapi3.Schema{Properties: openapi3.Schemas{}}
	seen := maps.Clone(b.open)
	maps.DeleteFunc(seen, func(s *openapi3.Schema, _ bool) bool { return s == branch.Value || len(s.OneOf)+len(s.AnyOf) == 0 })
	b.merge(merged, branch, seen)
	b.merge(merged, rest.NewRef(), seen)
	at.Examples = slices.DeleteFunc(slices.Clone(at.Examples), func(example Value) bool { return !b.accepts(branch.Value, example) })
	node := b.build(merged.NewRef(), at)
	if node != nil {
		for _, option := range node.Alternatives() {
			option.Schema = SchemaName(branch)
		}
	}
	return node
}

func (b *builder) exampleFirst(branches openapi3.SchemaRefs, examples []Value) openapi3.SchemaRefs {
	if len(examples) == 0 {
		return branches
	}
	i := slices.IndexFunc(branches, func(branch *openapi3.SchemaRef) bool {
		return branch != nil && branch.Value != nil && b.accepts(branch.Value, examples[0])
	})
	if i <= 0 {
		return branches
	}
	return slices.Concat(branches[i:i+1], branches[:i], branches[i+1:])
}

// discriminate names the branch in the property that the discriminator reads.
func discriminate(node *Node, d *openapi3.Discriminator, branch *openapi3.SchemaRef) {
	if d == nil || node.Kind != Object || branch.Ref == "" {
		return
	}
	name := path.Base(branch.Ref)
	if property := Flatten(Flatten(branch).Properties[d.PropertyName]); len(property.Enum) == 1 {
		name, _ = property.Enum[0].(string)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Mapping)) {
		if path.Base(d.Mapping[key].Ref) == path.Base(branch.Ref) {
			name = key
			break
		}
	}
	if name != "" {
		node.set(Field{Name: d.PropertyName, Node: Constant(name)})
	}
}

func (n *Node) set(field Field) {
	if known := n.Field(field.Name); known != nil {
		*known = field
		return
	}
	n.Fields = append(n.Fields, field)
}

// settle reports whether the node satisfies the schema, with more or fewer optional fields if
// that is what it takes.
func (b *builder) settle(node *Node, schema *openapi3.Schema) bool {
	for _, upTo := range []Need{Usual, Required, Optional} {
		if !b.accepts(schema, node.Sample(upTo)) {
			continue
		}
		for i := range node.Fields {
			switch field := &node.Fields[i]; {
			case upTo == Required && field.Need == Usual:
				field.Need = Optional
			case upTo == Optional && field.Need == Optional:
				field.Need = Usual
			}
		}
		return true
	}
	return false
}
