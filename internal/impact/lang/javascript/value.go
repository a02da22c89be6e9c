package javascript

import (
	"slices"
	"strings"
)

type kind uint8

// The comments say what a value's text or object holds.
const (
	unknown     kind = iota // text and on: the member it was read as, and the name of its receiver
	missing                 // undefined
	isText                  // text, with a hole for each unknown piece
	external                // text: a package and a path into it, such as express.Router
	foreign                 // what a package returned; text: the callee; items: the arguments
	isObjectLit             // an object literal or a module's exports
	isInstance              // class: its class
	isArray                 // items
	isClosure               // closure
	isClass                 // class
	isRouter                // router
	either                  // items: the possibilities
	declared                // typed: an instance of a type that is looked up when needed
)

// hole stands in a text for a piece that could not be worked out.
const hole = "\x00"

// value is what is known about a value at run time. The zero value knows nothing.
type value struct {
	kind     kind
	text, on string
	*object
	// row is the row of a route table that the value came from.
	row *unit
	// giver handed the value to a factory of handlers, and is charged for what they do with it.
	giver *unit
}

type object struct {
	props   table
	items   []value
	closure *closure
	class   *class
	router  *router
	typed   *slot
	// inherits lists the objects that supply missing members: prototypes and `export *`.
	inherits []*slot
	// open is true when the object may have members that are not in props.
	open bool
	// escaped is true once code that was not followed may call its methods.
	escaped bool
	// whole and data stand for all the members, and for those that are not functions.
	whole, data *unit
}

// A slot is a variable or a member.
type slot struct {
	value value
	// unit defines it; nil when it is only a part of the code around it.
	unit *unit
	// lazy, if set, gives the value when it is first read.
	lazy func() value
	busy bool
}

func (s *slot) get() value {
	if s.lazy != nil && !s.busy {
		s.busy = true
		s.value = s.lazy()
		s.busy = false
		// In a cycle of imports, the name may be there later.
		if s.value.kind != missing {
			s.lazy = nil
		}
	}
	return s.value
}

// table keeps slots in order. Most are tiny, so the index comes late.
type table struct {
	keys  []string
	slots []*slot
	index map[string]int
}

const smallTable = 12

func (t *table) find(key string) int {
	if t.index == nil {
		return slices.Index(t.keys, key)
	}
	return t.index[key] - 1
}

func (t *table) get(key string) *slot {
	if i := t.find(key); i >= 0 {
		return t.slots[i]
	}
	return nil
}

func (t *table) put(key string, s *slot) {
	if i := t.find(key); i >= 0 {
		t.slots[i] = s
		return
	}
	t.keys, t.slots = append(t.keys, key), append(t.slots, s)
	if t.index == nil && len(t.keys) > smallTable {
		t.index = map[string]int{}
		for i, k := range t.keys {
			t.index[k] = i + 1
		}
	} else if t.index != nil {
		t.index[key] = len(t.keys)
	}
}

type scope struct {
	table
	parent *scope
}

func (s *scope) lookup(name string) *slot {
	for ; s != nil; s = s.parent {
		if found := s.get(name); found != nil {
			return found
		}
	}
	return nil
}

func textValue(text string) value    { return value{kind: isText, text: text} }
func arrayValue(items []value) value { return value{kind: isArray, object: &object{items: items}} }
func newObject() value               { return value{kind: isObjectLit, object: &object{}} }

func (v value) vague() bool { return v.kind == unknown || v.kind == missing || v.kind == foreign }

// options lists the values that v may be.
func (v value) options() []value {
	if v.kind == either {
		return v.items
	}
	return []value{v}
}

// as returns the first possibility of the given kind.
func (v value) as(k kind) (value, bool) {
	for _, option := range v.options() {
		if option.kind == k {
			return option, true
		}
	}
	return value{}, false
}

func (v value) has(k kind) bool {
	_, ok := v.as(k)
	return ok
}

// exact returns the text of a value that can only be that text.
func (v value) exact() (string, bool) {
	return v.text, v.kind == isText && !strings.Contains(v.text, hole)
}

// likelyText is the best guess at a value's text: a default wins over what might override it, and
// an environment variable that nothing sets is empty.
func (v value) likelyText() string {
	if text, ok := v.as(isText); ok {
		return text.text
	}
	if variable, ok := v.as(external); ok && strings.HasPrefix(variable.text, "process.env.") {
		return ""
	}
	return hole
}

// prop returns an own member, without recording a reference.
func (v value) prop(key string) value {
	if o, ok := v.as(isObjectLit); ok {
		if s := o.props.get(key); s != nil {
			return s.get()
		}
	}
	return value{kind: missing}
}

// flatten opens nested arrays.
func flatten(values ...value) []value {
	var out []value
	var open func(v value, depth int)
	open = func(v value, depth int) {
		if list, ok := v.as(isArray); ok && depth < 4 {
			for _, item := range list.items {
				open(item, depth+1)
			}
		} else if v.kind != missing {
			out = append(out, v)
		}
	}
	for _, v := range values {
		open(v, 0)
	}
	return out
}

func argument(args []value, i int) value {
	if i < 0 || i >= len(args) {
		return value{kind: missing}
	}
	return args[i]
}

// lastName is the name of an external function, or of the one that returned a foreign value.
func (v value) lastName() string { return v.text[strings.LastIndexByte(v.text, '.')+1:] }

// packageName is the package that an external or foreign value comes from.
func (v value) packageName() string {
	name, _, _ := strings.Cut(v.text, ".")
	return name
}
