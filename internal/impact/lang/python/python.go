// Package python is the front end for Python: FastAPI and Starlette, Flask and its REST extensions,
// Django with its REST framework or Ninja, and Connexion.
//
// Python declares little, so names are resolved by evaluating expressions roughly: a [value] is the
// set of things that an expression may be. That is enough to follow imports, find a receiver's class,
// work out a prefix, and see which router a decorator belongs to.
//
// parse*.go reduce a file to the types in summary.go. link.go then runs the passes over one commit:
// the framework adapters (see [adapter]) declare routes, refer.go records references, and
// callbacks.go and startup.go cover the code that is run without being named.
package python

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// Language is the Python front end.
var Language = graph.NewLanguage("Python", []string{".py"}, parse, link)

type set map[string]bool

// words makes a set of the words in a text.
func words(text string) set {
	s := set{}
	for _, word := range strings.Fields(text) {
		s[word] = true
	}
	return s
}

func hasAnySuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func firstPart(dotted string) string {
	first, _, _ := strings.Cut(dotted, ".")
	return first
}

func lastPart(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func capitalized(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }

func upperCase(name string) bool { return capitalized(name) && name == strings.ToUpper(name) }
