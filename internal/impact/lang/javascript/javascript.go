// Package javascript is the front end for JavaScript and TypeScript.
//
// In these languages a route is whatever the start-up code happens to register, so no pattern of
// syntax finds them all. Each file is lowered to a small tree without types or layout (lower*.go).
// Linking then interprets those trees on abstract values; none of the repository's code is run.
//
//   - First every module is "run": calls are followed, loops over known lists are unrolled, and both
//     sides of a condition are taken. The adapters (express.go, fastify.go, nest.go, operations.go)
//     see the calls into their frameworks, with real prefixes and handlers.
//   - Then every function that did not run is "probed" once, with what it captured and the declared
//     types of its parameters.
//
// In both phases, reading a variable or a member records a reference to its definition. A member of
// an unknown value is matched by name (guess.go).
package javascript

import (
	"context"
	"path"

	jsgrammar "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	tsgrammar "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// extensions are in the order in which an import without one tries them.
var extensions = []string{".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs"}

// Language is the front end.
var Language = graph.NewLanguage("JavaScript", extensions, parse, link)

var (
	plainGrammar = syntax.NewGrammar(jsgrammar.Language())
	typedGrammar = syntax.NewGrammar(tsgrammar.LanguageTypescript())
	tsxGrammar   = syntax.NewGrammar(tsgrammar.LanguageTSX())
)

func parse(ctx context.Context, name string, src []byte) (*file, error) {
	grammar := plainGrammar
	switch path.Ext(name) {
	case ".ts", ".mts", ".cts":
		grammar = typedGrammar
	case ".tsx":
		grammar = tsxGrammar
	}
	var lowered *file
	err := grammar.Read(ctx, src, func(root *syntax.Node) { lowered = lowerFile(name, root) })
	return lowered, err
}
