// Package syntax parses source with tree-sitter into plain Go values.
//
// The binding crosses into C for every property of every node, and back into Go for every
// allocation, which costs several times as much as parsing. Here a file crosses once.
package syntax

// #include <stdlib.h>
// #include "flatten.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

func init() { C.loadgate_use_c_allocator() }

// maxDepth keeps recursive walks of a tree well within the stack.
const maxDepth = 5000

// Grammar parses one language. It is safe for concurrent use.
type Grammar struct {
	language unsafe.Pointer
	kinds    []kind
	fields   []string
}

type kind struct {
	name           string
	named, comment bool
}

// NewGrammar takes the result of a grammar binding's Language function.
func NewGrammar(language unsafe.Pointer) *Grammar {
	l := sitter.NewLanguage(language)
	g := &Grammar{language: language, fields: []string{""}}
	for id := range uint16(l.NodeKindCount()) {
		name := l.NodeKindForId(id)
		g.kinds = append(g.kinds, kind{name, l.NodeKindIsNamed(id), strings.HasSuffix(name, "comment") || name == "line_continuation"})
	}
	for id := range uint16(l.FieldCount()) {
		g.fields = append(g.fields, l.FieldNameForId(id+1))
	}
	return g
}

// Parse returns the root of the file's tree, without comments. After a syntax error it returns both
// the error and the tree that it recovered, which is never nil.
func (g *Grammar) Parse(ctx context.Context, src []byte) (*Node, error) {
	return g.parse(ctx, src, &storage{})
}

// storage is the memory of one tree.
type storage struct {
	nodes    []Node
	children []*Node
}

var spare = sync.Pool{New: func() any { return &storage{} }}

// Read is Parse for a caller that keeps no node once use returns. The next file then reuses the
// tree's memory, which is most of what parsing allocates. A node's Text may be kept.
func (g *Grammar) Read(ctx context.Context, src []byte, use func(root *Node)) error {
	s := spare.Get().(*storage)
	root, err := g.parse(ctx, src, s)
	use(root)
	spare.Put(s)
	return err
}

func (g *Grammar) parse(ctx context.Context, src []byte, s *storage) (*Node, error) {
	text := string(src) + "\n"
	var first *C.FlatNode
	var broken C.bool
	cancelled := new(uintptr)
	defer context.AfterFunc(ctx, func() { atomic.StoreUintptr(cancelled, 1) })()
	//nolint:gocritic // it trips over the pointer check that cgo writes
	count := C.loadgate_flatten(g.language, (*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.uint32_t(len(text)),
		(*C.size_t)(unsafe.Pointer(cancelled)), &first, &broken)
	defer C.free(unsafe.Pointer(first))
	if count == 0 {
		return &Node{Kind: "ERROR"}, cmp.Or(ctx.Err(), errors.New("the parser gave up"))
	}
	root, err := g.build(unsafe.Slice(first, count), text, s)
	if err == nil && broken {
		err = errors.New("syntax error")
	}
	return root, err
}

func (g *Grammar) build(flat []C.FlatNode, text string, s *storage) (root *Node, err error) {
	s.nodes, s.children = slices.Grow(s.nodes, len(flat)), slices.Grow(s.children, len(flat))
	nodes := s.nodes
	counts := make([]int32, len(flat))
	var open []int
	for i := range flat {
		f, k := &flat[i], kind{name: "ERROR", named: true}
		if int(f.symbol) < len(g.kinds) {
			k = g.kinds[f.symbol]
		}
		if err == nil && (k.name == "ERROR" || bool(f.missing)) {
			err = fmt.Errorf("syntax error at line %d", f.first_row+1)
		}
		if f.depth > maxDepth {
			return &Node{Kind: "ERROR"}, fmt.Errorf("nested too deeply at line %d", f.first_row+1)
		}
		if int(f.depth) > len(open) {
			continue // inside a comment
		}
		if open = open[:f.depth]; k.comment {
			continue
		}
		node := Node{
			Kind: k.name, Field: g.fields[f.field], Named: k.named, Text: text[f.start:f.end],
			First: int(f.first_row) + 1, Last: int(f.last_row) + 1,
		}
		if len(open) > 0 {
			node.Parent = &nodes[open[len(open)-1]]
			counts[open[len(open)-1]]++
		}
		open = append(open, len(nodes))
		nodes = append(nodes, node)
	}
	children := s.children[:len(nodes)]
	for i := range nodes {
		node := &nodes[i]
		node.Children, children = children[:0:counts[i]], children[counts[i]:]
		if node.Parent != nil {
			node.Parent.Children = append(node.Parent.Children, node)
		}
	}
	return &nodes[0], err
}
