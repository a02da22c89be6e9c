package values

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"
)

const maxItems = 200

// risky are optional fields that a made-up value is likely to get refused, or to harm.
var risky = regexp.MustCompile(`(^|_)(ids?|uuid|guid|password|token|secret|version|etag|created|updated|deleted|disabled|archived|locked|callback|webhook)(_|$)`)

func (b *builder) object(s *openapi3.Schema, example map[string]Value, at Place) *Node {
	node := &Node{Kind: Object}
	names := slices.Concat(slices.Collect(maps.Keys(s.Properties)), s.Required)
	if open := s.AdditionalProperties.Has; open == nil || *open {
		names = slices.AppendSeq(names, maps.Keys(example))
	}
	slices.Sort(names)
	required := map[string]bool{}
	for _, name := range s.Required {
		required[name] = true
	}
	for _, name := range slices.Compact(names) {
		if b.exhausted() && !required[name] {
			continue
		}
		field, ok := b.field(s, name, required[name], example, at)
		if ok {
			node.Fields = append(node.Fields, field)
			continue
		}
		if field.Need == Required && !b.lenient {
			return nil
		}
		if b.exhausted() {
			break
		}
	}
	b.countFields(node, s, at)
	for _, name := range slices.Sorted(maps.Keys(s.DependentRequired)) {
		for _, other := range s.DependentRequired[name] {
			if field, needed := node.Field(name), node.Field(other); field != nil && needed != nil {
				needed.Need = min(needed.Need, field.Need)
			}
		}
	}
	return node
}

func (b *builder) field(s *openapi3.Schema, name string, required bool, example map[string]Value, at Place) (Field, bool) {
	ref, declared := s.Properties[name]
	if !declared {
		ref = s.AdditionalProperties.Schema
	}
	flat := b.flatten(ref)
	inner := Place{Name: name, Stored: at.Stored, depth: at.depth + 1, nth: at.nth}
	given, shown := example[name]
	if given != nil {
		inner.Examples = []Value{given}
	}
	field := Field{Name: name, Need: Optional}
	switch {
	case flat.ReadOnly:
		field.Need = ReadOnly
	case required:
		field.Need = Required
	case given != nil:
		field.Need = Usual
	case example == nil && !flat.Deprecated && !risky.MatchString(snake(name)):
		field.Need = Usual
	}
	if field.Need != Required && !shown && (at.depth >= maxOptionalDepth || b.nodes > maxOptionalNodes) {
		return field, false
	}
	if field.Node = b.build(ref, inner); field.Node == nil && flat.Nullable && field.Need == Required {
		field.Node = Constant(nil)
	}
	return field, field.Node != nil
}

// countFields meets minProperties and maxProperties, and gives a map one entry.
func (b *builder) countFields(node *Node, s *openapi3.Schema, at Place) {
	count := func(upTo Need) (n uint64) {
		for _, field := range node.Fields {
			if field.Need <= upTo {
				n++
			}
		}
		return n
	}
	for i := range node.Fields {
		if s.MinProps > 0 && node.Fields[i].Need < ReadOnly && count(Required) < s.MinProps {
			node.Fields[i].Need = Required
		}
	}
	wanted := min(s.MinProps, maxItems)
	if len(node.Fields) == 0 && s.AdditionalProperties.Schema != nil {
		wanted = max(wanted, 1)
	}
	for i := count(Required); i < wanted; i++ {
		name := "key" + strconv.FormatUint(i+1, 10)
		if s.PropertyNames != nil {
			if key := b.build(s.PropertyNames, Place{Name: "key", depth: at.depth + 1, nth: int(i)}); key != nil {
				name, _ = key.Sample(Required).(string)
			}
		}
		if value := b.build(s.AdditionalProperties.Schema, Place{Name: "value", depth: at.depth + 1}); value != nil {
			node.set(Field{Name: name, Node: value})
		}
	}
	for i := range slices.Backward(node.Fields) {
		if s.MaxProps != nil && node.Fields[i].Need == Usual && count(Usual) > *s.MaxProps {
			node.Fields[i].Need = Optional
		}
	}
}

func (b *builder) array(s *openapi3.Schema, example []Value, at Place) *Node {
	contained := 0
	if s.Contains != nil {
		contained = 1
		if s.MinContains != nil {
			contained = int(min(*s.MinContains, maxItems))
		}
	}
	least := max(int(min(s.MinItems, maxItems)), contained)
	count := min(max(least, len(example), len(s.PrefixItems), 1), maxItems)
	if s.MaxItems != nil {
		count = int(min(uint64(count), *s.MaxItems))
	}
	node := &Node{Kind: Array}
	for i := range count {
		ref := s.Items
		if i < len(s.PrefixItems) {
			ref = s.PrefixItems[i]
		} else if i-len(s.PrefixItems) < contained {
			ref = both(ref, s.Contains)
		}
		inner := Place{Name: at.Name, Stored: at.Stored, depth: at.depth + 1}
		if i < len(example) && example[i] != nil {
			inner.Examples = example[i : i+1]
		} else if s.UniqueItems {
			inner.nth = i
		}
		item := b.build(ref, inner)
		if item == nil && i < least {
			return nil
		}
		if item == nil {
			break
		}
		node.Items = append(node.Items, item)
	}
	return node
}
