// Package trace finds the HTTP routes that a diff reaches. It reads git objects only and runs none
// of the repository's code.
package trace

import "github.com/loadgate/loadgate/internal/repo/endpoint"

// Result is what a diff reaches.
type Result struct {
	// Reached is ranked: the route nearest to a change comes first.
	Reached []Reach
	// Base and Head are the routes of each commit. They are empty when the diff changes nothing
	// that a service could run.
	Base, Head []Route
	Broad      []Broad
	// Launched are the files of Broad that the service's own commands reach.
	Launched []string
	// Migrates is set when a database migration changed.
	Migrates bool
	// ChangedCode is a source file whose code changed, or empty when none did.
	ChangedCode string
	// Documents are the changed files that are, or may be part of, an OpenAPI document.
	Documents []string
	Warnings  []string
}

// Route is an endpoint and the place that declares it.
type Route struct {
	// Endpoint is empty when only OperationID is known.
	endpoint.Endpoint
	// OperationID is set for a handler that implements an operation of the spec. It is spelled as in
	// the code, so compare it ignoring case and punctuation.
	OperationID string
	// Prefix is set with OperationID when the code serves the spec's paths under a prefix, such as
	// Spring's context path. The spec's server path may or may not repeat it.
	Prefix string
	File   string
	Line   int
	// Code is the handler and what it uses, nearest first.
	Code []Span
}

// Reach is a route that a change reaches.
type Reach struct {
	Route
	// Chain leads from the change to the handler: "store.go:42 findOrder → showOrder".
	Chain string
	// Removed is true when only base has the route.
	Removed bool
	// Changed are head's changed definitions that the route reaches. It is empty for a very large diff.
	Changed []Span
	// Through are head's definitions along Chain, from the handler to the change.
	Through []Span
	// TouchesQuery is set when a changed line that the route reaches holds SQL or a call to an ORM.
	TouchesQuery bool
	// TouchesWrite is set when such a line writes to a database, and TouchesCall when it calls another service.
	TouchesWrite, TouchesCall bool
}

// Span is some lines of a file, both ends included.
type Span struct {
	File  string `json:"file"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// Broad is a change that reaches everything, or that could not be analysed.
type Broad struct {
	File string
	// Why is a clause that follows the file's name: "is a lock file".
	Why string
}

// Inert reports whether the path looks like that of a test, a document or a tool's settings. That is a
// hint: Analyze also checks that the service does not use the file.
func Inert(file string) bool { return roleOf(file) == inert }
