// Package golang is the front end for Go.
//
// It works in three steps. A light type inference, which needs none of the dependencies, resolves
// the names in every declaration. An interpreter then runs just the functions that register routes,
// so that routers and prefixes are followed through parameters, fields, helpers and tables. Last,
// the statements that registered something are cut out of their functions as definitions of their own.
package golang

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"hash/maphash"
	"regexp"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// Language analyses Go.
var Language = graph.NewLanguage("Go", []string{".go"}, parse, link)

// source is a parsed file, shared by both commits.
type source struct {
	path   string
	text   []byte
	syntax *ast.File
	lines  *token.File
	// constraint is the build constraint, which is part of the meaning of everything in the file.
	constraint []byte
}

var buildConstraint = regexp.MustCompile(`(?m)^//go:build .*`)

func parse(_ context.Context, path string, text []byte) (*source, error) {
	mode := parser.SkipObjectResolution
	if bytes.Contains(text, []byte("//go:embed")) {
		mode |= parser.ParseComments
	}
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, path, text, mode)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		err = fmt.Errorf("line %d: %s", list[0].Pos.Line, list[0].Msg)
	}
	if syntax == nil || !syntax.Package.IsValid() {
		return nil, err
	}
	s := &source{path: path, text: text, syntax: syntax, lines: files.File(syntax.Package)}
	s.constraint = buildConstraint.Find(text[:s.lines.Offset(syntax.Package)])
	return s, err
}

func link(b *graph.Builder, sources []*source) {
	p := declare(b, sources)
	for _, decl := range p.declarations {
		p.resolve(decl, nil)
	}
	p.linkTypes()
	p.declareGatewayOperations()
	registrations := p.interpret()
	for _, decl := range p.declarations {
		p.connect(decl)
	}
	registrations.emit(b)
}

// span is a range of a file.
type span struct{ from, to token.Pos }

func spanOf(node ast.Node) span { return span{node.Pos(), node.End()} }

func (s span) holds(pos token.Pos) bool { return s.from <= pos && pos < s.to }

// define makes the definition of a span, less the holes, which must be sorted and apart.
func (s *source) define(name string, whole span, holes ...span) *graph.Def {
	var h maphash.Hash
	h.SetSeed(seed)
	_, _ = h.Write(s.constraint)
	from := whole.from
	for _, hole := range holes {
		hashTokens(&h, s.slice(span{from, hole.from}))
		from = hole.to
	}
	hashTokens(&h, s.slice(span{from, whole.to}))
	return &graph.Def{Name: name, File: s.path, First: s.line(whole.from), Last: s.line(whole.to), Hash: h.Sum64()}
}

func (s *source) slice(part span) []byte {
	from := s.lines.Offset(part.from)
	return s.text[from:max(from, s.lines.Offset(part.to))]
}

// line ignores //line directives, which would point into another file.
func (s *source) line(pos token.Pos) int { return s.lines.PositionFor(pos, false).Line }

var seed = maphash.MakeSeed()

// mix adds to a hash something that gives a definition its meaning from outside its own text.
func mix(hash uint64, context string) uint64 { return hash*31 + maphash.String(seed, context) }

func hashTokens(h *maphash.Hash, text []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.EOF:
			return
		case token.SEMICOLON, token.COMMA:
		default:
			_ = h.WriteByte(byte(kind))
			_, _ = h.WriteString(literal)
		}
	}
}
