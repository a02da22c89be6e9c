package values

import (
	"cmp"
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
	// maxWork counts the properties that are read, the steps of checks and the bytes of values.
	maxWork = 1_000_000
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
	open        map[*openapi3.Schema]bool
	nodes, work int
	// lenient leaves out required fields that have no finite value, as the service must allow.
	lenient bool
}

func (b *builder) exhausted() bool { return b.nodes > maxNodes || b.work > maxWork }

func (b *builder) flatten(ref *openapi3.SchemaRef) *openapi3.Schema {
	flat, seen := &openapi3.Schema{Properties: openapi3.Schemas{}}, map[*openapi3.Schema]bool{}
	b.merge(flat, ref, seen)
	return flat
}

func (b *builder) merge(into *openapi3.Schema, ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	merge(into, ref, seen)
	b.work += len(seen) + len(into.Properties) + len(into.Required) + len(into.OneOf)
}

// accepts stops checking once half of the work is spent, so that the rest can still make a value.
func (b *builder) accepts(schema *openapi3.Schema, value Value) bool {
	if b.work > maxWork/2 {
		return true
	}
	accepted, steps := check(schema, value)
	b.work += steps
	return accepted
}

// build returns nil when the schema has no finite value from here.
func (b *builder) build(ref *openapi3.SchemaRef, at Place) *Node {
	b.nodes++
	if at.depth > maxDepth || b.exhausted() {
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
	flat := b.flatten(ref)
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
	if node != nil && node.Kind == Scalar {
		b.work += len(node.Values[0])
	} else if node != nil {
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
