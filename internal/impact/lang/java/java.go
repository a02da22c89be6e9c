// Package java is the front end for Java and Spring.
package java

import (
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-java/bindings/go"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// Language analyses Java.
var Language = graph.NewLanguage("Java", []string{".java"}, parse, link)

var parser = syntax.NewGrammar(grammar.Language())

// file is the summary of a source file.
type file struct {
	path, pkg string
	// imports are by simple name, static ones too, and wildcards are what comes before a ".*".
	imports   map[string]imported
	wildcards []string
	// classes includes the nested ones, each after the class around it.
	classes []*class
}

type imported struct {
	name string
	def  *graph.Def
}

// code is a definition and what it uses.
type code struct {
	def         *graph.Def
	annotations annotations
	types       []string
	uses        []*expr
}

// class is also an interface, an enum, a record or an annotation. Its own code is its header.
type class struct {
	code
	file        *file
	outer       *class
	name        string // Outer.Inner
	isInterface bool
	abstract    bool
	isRecord    bool
	supers      []typeRef
	members     []*member
}

type memberKind uint8

const (
	method memberKind = iota
	field
	constructor
	initializer
)

type member struct {
	code
	kind  memberKind
	class *class
	name  string
	// typ is a field's type or a method's result.
	typ                             typeRef
	parameters                      []typeRef
	variadic, public, static, empty bool
	// value is a field's initial value.
	value *expr
}

type typeRef struct {
	name      string
	arguments []typeRef
}

type annotation struct {
	name      string
	arguments map[string][]*expr
}

type annotations []annotation

func (as annotations) find(names ...string) *annotation {
	for i, a := range as {
		if slices.Contains(names, a.name) {
			return &as[i]
		}
	}
	return nil
}

func (as annotations) has(names ...string) bool { return as.find(names...) != nil }

func (m *member) accepts(arguments int) bool {
	return arguments == anyArity || arguments == len(m.parameters) || m.variadic && arguments >= len(m.parameters)-1
}

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
