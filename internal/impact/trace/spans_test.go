package trace_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

func TestEachRouteListsAllTheChangedCodeThatItReaches(t *testing.T) {
	const file = "größe 一.go"
	result := tracetest.Analyze(t, shop, tracetest.Case{Edits: edits{
		{File: file, Old: `query("find")`, New: `query("all")`},
		{File: "main.go", Old: "func outer() { find() }", New: "func outer() { find(); find() }"},
	}})
	got := map[string][]trace.Span{}
	for _, reach := range result.Reached {
		got[reach.String()] = reach.Changed
	}
	find, outer := trace.Span{File: file, First: 3, Last: 3}, trace.Span{File: "main.go", First: 11, Last: 11}
	if diff := cmp.Diff(map[string][]trace.Span{"GET /a": {find, outer}, "GET /b": {find}}, got); diff != "" {
		t.Error(diff)
	}
}
