// Package tracetest runs tables of cases for front ends: these files, this edit, these picks. It
// imports package impact, so tests that use it belong in an external test package.
package tracetest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

// Files maps paths to contents.
type Files = map[string]string

// Edit replaces text that occurs exactly once in a file. With no Old, it appends, creating the file
// if need be.
type Edit struct{ File, Old, New string }

// Case is one change to a fixture.
type Case struct {
	Name string
	// Given adds to the fixture, or replaces its files, before the change.
	Given  Files
	Edits  []Edit
	Delete []string
	Dir    string
	// Command builds and starts both sides.
	Command string
	// Want lists every route reached, in any order: "GET /orders/{id}", "-GET /removed", or
	// "op:listOrders" for a route known only by its operationId.
	Want []string
	// Broad says that the change must reach everything; when false, it must not.
	Broad bool
	// Chain, if set, must be the chain of the route that ranks first.
	Chain string
	// Warning must be part of a warning. When it is empty there must be none.
	Warning string
}

// Run commits the fixture and each case's change to a real repository, and checks the analysis.
func Run(t *testing.T, fixture Files, cases []Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.check(t, Analyze(t, fixture, c))
		})
	}
}

// Routes checks that the fixture declares exactly these routes, written as in Case.Want.
func Routes(t *testing.T, fixture Files, want ...string) {
	t.Helper()
	result := Analyze(t, fixture, Case{Edits: []Edit{{File: ".loadgate.yml", New: "gate: true\n"}}})
	var got []string
	for _, route := range result.Head {
		got = append(got, label(route))
	}
	compare(t, got, want)
}

// Analyze makes the case's change and returns the analysis unchecked.
func Analyze(t *testing.T, fixture Files, c Case) trace.Result {
	t.Helper()
	files := Files{}
	maps.Copy(files, fixture)
	maps.Copy(files, c.Given)
	base := maps.Clone(files)
	for _, edit := range c.Edits {
		text := files[edit.File]
		if edit.Old == "" {
			files[edit.File] = text + edit.New
			continue
		}
		if n := strings.Count(text, edit.Old); n != 1 {
			t.Fatalf("%s holds %q %d times, want once", edit.File, edit.Old, n)
		}
		files[edit.File] = strings.Replace(text, edit.Old, edit.New, 1)
	}
	for _, path := range c.Delete {
		delete(files, path)
	}
	repo := gittest.New(t)
	repo.Import(base, files)
	opened, err := git.Open(t.Context(), repo.Dir)
	if err != nil {
		t.Fatal(err)
	}
	diff, err := opened.Diff(t.Context(), "main~1", "main")
	if err != nil {
		t.Fatal(err)
	}
	result, err := trace.Analyze(t.Context(), trace.Request{Diff: diff, Dir: c.Dir, BaseCommands: []string{c.Command}, HeadCommands: []string{c.Command}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (c Case) check(t *testing.T, result trace.Result) {
	t.Helper()
	var got []string
	for _, reach := range result.Reached {
		name := label(reach.Route)
		if reach.Removed {
			name = "-" + name
		}
		got = append(got, name)
		t.Logf("%s: %s", name, reach.Chain)
	}
	compare(t, got, c.Want)
	if c.Broad != (len(result.Broad) > 0) {
		t.Errorf("broad changes = %v, want any: %v", result.Broad, c.Broad)
	}
	if c.Chain != "" && (len(result.Reached) == 0 || result.Reached[0].Chain != c.Chain) {
		t.Errorf("the first chain is not %q", c.Chain)
	}
	warnings := strings.Join(result.Warnings, "\n")
	if !strings.Contains(warnings, c.Warning) || c.Warning == "" && warnings != "" {
		t.Errorf("warnings = %q, want %s", warnings, cmp.Or(c.Warning, "none"))
	}
}

func label(route trace.Route) string {
	if route.Path == "" {
		return "op:" + route.OperationID
	}
	return route.String()
}

func compare(t *testing.T, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Errorf("routes:\n got %q\nwant %q", got, want)
	}
}
