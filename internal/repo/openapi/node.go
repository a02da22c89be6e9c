package openapi

import (
	"math"
	"strconv"
	"strings"
)

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindMapping
)

// node is a JSON or YAML value with its place. Every method takes a nil node, which is a missing
// value, so that a lookup needs no checks on its way.
type node struct {
	// text is a scalar as it was written, so that an unquoted 1.10 or 007 can still be a string.
	text string
	// members holds a mapping's entries, or a list's items with empty keys.
	members []member
	file    *file
	line    int32
	kind    kind
}

type member struct {
	key   string
	value *node
}

type file struct {
	name string
	root *node
	used *budget
	// indexes speeds up lookups in the wide mappings that references point into.
	indexes map[*node]map[string]*node
	// named holds the schemas that a reference can reach by $anchor, $id or $defs name.
	named map[string]*node
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

// absent is true for an empty section too.
func (n *node) absent() bool { return n == nil || n.kind == kindNull }

func (n *node) scalar() bool { return !n.absent() && n.kind < kindList }

func (n *node) entries() []member {
	if !n.is(kindMapping) {
		return nil
	}
	return n.visit()
}

// visit returns the members and counts them. Once references have led to the same values too often,
// or the call is cancelled, it returns none, so that the loader ends quickly and refuses the document.
func (n *node) visit() []member {
	if n.file.used.visited += len(n.members); n.file.used.overVisited() || n.file.used.ctx.Err() != nil {
		return nil
	}
	return n.members
}

// items treats a lone value as a list of one.
func (n *node) items() []*node {
	if n.absent() {
		return nil
	}
	if !n.is(kindList) {
		return []*node{n}
	}
	var items []*node
	for _, m := range n.visit() {
		items = append(items, m.value)
	}
	return items
}

// get returns the last value of a key that is repeated.
func (n *node) get(key string) *node {
	const wide = 32
	if !n.is(kindMapping) {
		return nil
	}
	entries := n.members
	if len(entries) > wide {
		return n.file.index(n)[key]
	}
	for i := len(entries) - 1; i >= 0; i-- {
		if entries[i].key == key {
			return entries[i].value
		}
	}
	return nil
}

func (f *file) index(n *node) map[string]*node {
	if f.indexes[n] == nil {
		f.indexes[n] = make(map[string]*node, len(n.members))
		for _, m := range n.members {
			f.indexes[n][m.key] = m.value
		}
	}
	return f.indexes[n]
}

func (n *node) string() string {
	if !n.scalar() {
		return ""
	}
	return n.text
}

// word is for keywords' values, where spaces around the text mean nothing.
func (n *node) word() string { return strings.TrimSpace(n.string()) }

func (n *node) strings() []string {
	var texts []string
	for _, item := range n.items() {
		if item.scalar() {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// boolean also reads quoted booleans and those of YAML 1.1.
func (n *node) boolean() (value, ok bool) {
	switch strings.ToLower(n.word()) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func (n *node) isTrue() bool {
	value, _ := n.boolean()
	return value
}

func (n *node) number() (float64, bool) {
	text := strings.ReplaceAll(n.word(), "_", "")
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value, !math.IsInf(value, 0) && !math.IsNaN(value)
	}
	value, err := strconv.ParseInt(text, 0, 64)
	return float64(value), err == nil
}

// value is arbitrary JSON, in the form that kin-openapi keeps examples, defaults and enums.
type value = any

func (n *node) value() value {
	switch {
	case n.absent():
		return nil
	case n.kind == kindBool:
		return n.isTrue()
	case n.kind == kindList:
		list := []value{}
		for _, m := range n.visit() {
			list = append(list, m.value.value())
		}
		return list
	case n.kind == kindMapping:
		object := map[string]value{}
		for _, m := range n.visit() {
			object[m.key] = m.value.value()
		}
		return object
	case n.kind == kindNumber:
		if number, ok := n.number(); ok {
			return number
		}
	}
	return n.text
}

func (n *node) extensions() map[string]value {
	var extensions map[string]value
	for _, m := range n.entries() {
		if isExtension(m.key) {
			if extensions == nil {
				extensions = map[string]value{}
			}
			extensions[m.key] = m.value.value()
		}
	}
	return extensions
}

func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }
