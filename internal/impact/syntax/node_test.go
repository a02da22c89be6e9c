package syntax_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	python "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"github.com/loadgate/loadgate/internal/impact/syntax"
)

var grammar = syntax.NewGrammar(python.Language())

func parse(t *testing.T, src string) *syntax.Node {
	t.Helper()
	root, err := grammar.Parse(t.Context(), []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestParseGivesFieldsAndLines(t *testing.T) {
	function := parse(t, "# note\ndef größe(a, b):\n    return a\n").Item(0)
	if name := function.Get("name").String(); name != "größe" || function.First != 2 || function.Last != 3 {
		t.Errorf("got %s on lines %d to %d", name, function.First, function.Last)
	}
	if got := function.Get("parameters").Item(1); got.String() != "b" || got.Parent.Parent != function {
		t.Errorf("second parameter = %q", got)
	}
}

func TestParseReportsErrors(t *testing.T) {
	for src, want := range map[string]string{
		"x = 1\ndef f(:\n": "syntax error at line 2",
		"x = " + strings.Repeat("[", 6000) + strings.Repeat("]", 6000): "nested too deeply",
	} {
		if root, err := grammar.Parse(t.Context(), []byte(src)); root == nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHashSeesMeaningOnly(t *testing.T) {
	for _, c := range []struct {
		before, after string
		same          bool
	}{
		{"f(a, 'x')", "f(\n  a,  # why\n  \"x\",\n)", true},
		{"x = a + b", "x = (a + b)", true},
		{"", "# only a comment", true},
		{"x = (a + b) * c", "x = a + b * c", false},
		{"if a:\n  b()\nc()", "if a:\n  b()\n  c()", false},
		{`x = "a\nb"`, `x = "a\nc"`, false},
		{`x = "{a}"`, `x = f"{a}"`, false},
		{"x = (a,)", "x = (a)", false},
	} {
		if same := syntax.Hash(nil, parse(t, c.before)) == syntax.Hash(nil, parse(t, c.after)); same != c.same {
			t.Errorf("%q and %q: same = %v", c.before, c.after, same)
		}
	}
}

func TestParsingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := grammar.Parse(ctx, []byte(strings.Repeat("a = f(b, [c])\n", 300_000))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
