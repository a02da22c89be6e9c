package values

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// These bound a template, since schemas that refer to each other have no end.
const (
	maxAlternatives  = 4
	maxOptionalDepth = 3
	maxDepth         = 24
	maxOptionalNodes = 300
	maxNodes         = 5000
)

// Place says where a value goes.
type Place struct {
	// Name is the field's or parameter's name, which hints at what it holds.
	Name string
	// Examples come before the schema's own.
	Examples []Value
	// Stored is set where the service may keep the value, and so refuse a repeat.
	Stored bool

	depth int
	// nth tells apart the items of an array.
	nth int
}

// Build makes the template of a schema's values.
func Build(ref *openapi3.SchemaRef, at Place) *Node {
	for _, lenient := range []bool{false, true} {
		b := builder{open: map[*openapi3.Schema]bool{}, lenient: lenient}
		if node := b.build(ref, at); node != nil {
			return node
		}
	}
	return &Node{Kind: Object}
}

type builder struct {
	// open holds the schemas being built, so that recursion is seen.
	open  map[*openapi3.Schema]bool
	nodes int
	// lenient leaves out required fields that have no finite value, as the service must allow.
	lenient bool
}

// build returns nil when the schema has no finite value from here.
func (b *builder) build(ref *openapi3.SchemaRef, at Place) *Node {
	b.nodes++
	if at.depth > maxDepth || b.nodes > maxNodes {
		return nil
	}
	if ref != nil && ref.Value != nil {
		// An example is finite, so it may be followed into a schema that is already open.
		if b.open[ref.Value] && len(at.Examples) == 0 {
			return nil
		}
		if !b.open[ref.Value] {
			b.open[ref.Value] = true
			defer delete(b.open, ref.Value)
		}
	}
	flat := Flatten(ref)
	if flat.Always != nil && !*flat.Always {
		return nil
	}
	at.Examples = slices.Concat(at.Examples, flat.Examples)
	if flat.Default != nil {
		at.Examples = append(at.Examples, flat.Default)
	}
	if len(flat.OneOf) > 0 || flat.If != nil {
		return b.choice(ref, flat, at)
	}
	node := b.plain(flat, at)
	if node != nil && node.Kind != Scalar {
		for _, option := range node.Alternatives() {
			option.Schema = SchemaName(ref)
		}
	}
	return node
}

// SchemaName is the component that a schema refers to, if any.
func SchemaName(ref *openapi3.SchemaRef) string {
	switch {
	case ref == nil:
		return ""
	case ref.Ref != "":
		return path.Base(ref.Ref)
	case ref.Value != nil && len(ref.Value.AllOf) == 1 && ref.Value.AllOf[0].Ref != "":
		return path.Base(ref.Value.AllOf[0].Ref)
	}
	return ""
}

func (b *builder) plain(s *openapi3.Schema, at Place) *Node {
	kind := TypeOf(s)
	if kind == "" && len(at.Examples) > 0 {
		kind = typeOfValue(at.Examples[0])
	}
	switch {
	case len(s.Enum) > 0:
		return enumeration(s, at)
	case kind == openapi3.TypeObject:
		return eachExample(at, func(example map[string]Value) *Node { return b.object(s, example, at) })
	case kind == openapi3.TypeArray:
		return eachExample(at, func(example []Value) *Node { return b.array(s, example, at) })
	case kind == "file" || s.Format == "binary" || s.ContentMediaType != "" && s.ContentEncoding == "" && isUpload(s.ContentMediaType):
		return &Node{Kind: File, Type: s.ContentMediaType}
	}
	return scalar(s, cmp.Or(kind, openapi3.TypeString), at)
}

// eachExample builds a container around each of its examples, and then around none.
func eachExample[T map[string]Value | []Value](at Place, build func(T) *Node) *Node {
	var options []*Node
	for _, example := range at.Examples {
		if typed, ok := example.(T); ok && len(typed) > 0 && len(options) < maxAlternatives {
			options = appendNode(options, build(typed))
		}
	}
	if len(options) == 0 || at.depth == 0 {
		options = appendNode(options, build(nil))
	}
	return oneOf(options)
}

func appendNode(nodes []*Node, node *Node) []*Node {
	if node == nil {
		return nodes
	}
	return append(nodes, node)
}

func oneOf(options []*Node) *Node {
	switch len(options) {
	case 0:
		return nil
	case 1:
		return options[0]
	}
	return &Node{Kind: Choice, Items: options}
}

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
	for _, branch := range exampleFirst(branches, at.Examples) {
		if len(valid) >= maxAlternatives || len(valid)+len(doubtful) > 0 && b.nodes > maxOptionalNodes {
			break
		}
		node := b.branch(&rest, branch, at)
		if node == nil {
			continue
		}
		for _, option := range node.Alternatives() {
			discriminate(option, flat.Discriminator, branch)
			if settle(option, whole.Value) {
				valid = append(valid, option)
			} else {
				doubtful = append(doubtful, option)
			}
		}
	}
	options := slices.Concat(valid, doubtful)
	if len(options) == 0 && slices.ContainsFunc(branches, isNull) {
		return Constant(nil)
	}
	return oneOf(options[:min(len(options), maxAlternatives)])
}

func isNull(ref *openapi3.SchemaRef) bool { return TypeOf(Flatten(ref)) == openapi3.TypeNull }

func (b *builder) branch(rest *openapi3.Schema, branch *openapi3.SchemaRef, at Place) *Node {
	if branch == nil || branch.Value == nil || b.open[branch.Value] || isNull(branch) {
		return nil
	}
	b.open[branch.Value] = true
	defer delete(b.open, branch.Value)

	// A branch often extends the schema that lists it, whose choice must not be offered again.
	merged := &openapi3.Schema{Properties: openapi3.Schemas{}}
	seen := maps.Clone(b.open)
	maps.DeleteFunc(seen, func(s *openapi3.Schema, _ bool) bool { return s == branch.Value || len(s.OneOf)+len(s.AnyOf) == 0 })
	merge(merged, branch, seen)
	merge(merged, rest.NewRef(), seen)
	at.Examples = slices.DeleteFunc(slices.Clone(at.Examples), func(example Value) bool { return !accepts(branch.Value, example) })
	node := b.build(merged.NewRef(), at)
	if node != nil {
		for _, option := range node.Alternatives() {
			option.Schema = SchemaName(branch)
		}
	}
	return node
}

func exampleFirst(branches openapi3.SchemaRefs, examples []Value) openapi3.SchemaRefs {
	if len(examples) == 0 {
		return branches
	}
	i := slices.IndexFunc(branches, func(branch *openapi3.SchemaRef) bool {
		return branch != nil && branch.Value != nil && accepts(branch.Value, examples[0])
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
func settle(node *Node, schema *openapi3.Schema) bool {
	for _, upTo := range []Need{Usual, Required, Optional} {
		if !accepts(schema, node.Sample(upTo)) {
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

// accepts validates a value. The validator follows a schema that is a branch of itself for ever,
// so such a schema accepts anything.
func accepts(schema *openapi3.Schema, value Value) bool {
	return loops(schema, map[*openapi3.Schema]bool{}, map[*openapi3.Schema]bool{}) ||
		schema.VisitJSON(value, openapi3.VisitAsRequest(), openapi3.FailFast()) == nil
}

// loops looks for a cycle of allOf, oneOf and anyOf at or under the schema.
func loops(s *openapi3.Schema, chain, done map[*openapi3.Schema]bool) bool {
	if chain[s] || done[s] {
		return chain[s]
	}
	chain[s], done[s] = true, true
	defer delete(chain, s)
	for _, part := range slices.Concat(s.AllOf, s.OneOf, s.AnyOf) {
		if part == nil || part.Value == nil || loops(part.Value, chain, done) {
			return true
		}
	}
	for _, child := range append(slices.Collect(maps.Values(s.Properties)), s.Items, s.AdditionalProperties.Schema) {
		if child != nil && (child.Value == nil || loops(child.Value, map[*openapi3.Schema]bool{}, done)) {
			return true
		}
	}
	return false
}

func typeOfValue(value Value) string {
	switch value.(type) {
	case map[string]Value:
		return openapi3.TypeObject
	case []Value:
		return openapi3.TypeArray
	case bool:
		return openapi3.TypeBoolean
	case float64, int, int64, uint64:
		return openapi3.TypeNumber
	case nil:
		return openapi3.TypeNull
	}
	return openapi3.TypeString
}
