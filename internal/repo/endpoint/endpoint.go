// Package endpoint names HTTP endpoints and matches them against the config's patterns.
package endpoint

import (
	"cmp"
	"regexp"
	"strings"
)

// Any is the method of a route that takes every method.
const Any = "ANY"

// Endpoint is a method in upper case and a whole path, with parameters written {name}.
type Endpoint struct {
	Method string `json:"method"`
	Path   string `json:"path"`
}

func (e Endpoint) String() string { return e.Method + " " + e.Path }

var parameter = regexp.MustCompile(`\{[^{}/]*\}`)

// Key identifies the endpoint across sources that spell it differently: the code and the spec
// often disagree on a parameter's name or on a trailing slash.
func (e Endpoint) Key() string {
	path := parameter.ReplaceAllString(e.Path, "{}")
	if path != "/" {
		path = strings.TrimSuffix(path, "/")
	}
	return e.Method + " " + path
}

// Safe reports whether the method is one that HTTP defines as changing nothing.
func (e Endpoint) Safe() bool {
	return e.Method == "GET" || e.Method == "HEAD" || e.Method == "OPTIONS"
}

// Compare orders endpoints by path, then by method.
func Compare(a, b Endpoint) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Method, b.Method))
}
