package values_test

import (
	"testing"
	"unicode/utf8"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

func TestFormsMatchAndDiffer(t *testing.T) {
	tests := []struct {
		source            string
		shortest, longest int
	}{
		{`^[A-Z]{2}-\d{5}$`, 0, 99},
		{`^[a-z0-9]+(-[a-z0-9]+)*$`, 20, 24},
		{`^[\p{L}]+([ '-][\p{L}]+){0,2}\.?$`, 1, 5},
		{`^(\d{2}:)+\d{2}$`, 11, 11},
		{`^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[@$!%*?&])[A-Za-z\d@$!%*?&]{8,}$`, 8, 64},
		{`^(?!admin)[\u0430-\u044f]{3,}$`, 0, 9},
		{`^(?:[a-z]{30}|\d{4})$`, 0, 10},
		{`^id_`, 12, 20},
		{`^.{1,5000}$`, 0, 8},
	}
	for _, test := range tests {
		p, ok := values.Parse(test.source)
		if !ok {
			t.Fatalf("%s: not understood", test.source)
		}
		form, seen := p.Form(test.shortest, test.longest), map[string]bool{}
		for n := range 1000 {
			text := form.Nth(n)
			if length := utf8.RuneCountInString(text); !p.Match(text) || length < test.shortest || length > test.longest || seen[text] {
				t.Fatalf("%s: string %d is %q", test.source, n, text)
			}
			seen[text] = true
		}
	}
}

func TestLookaheadsAreChecked(t *testing.T) {
	p, _ := values.Parse(`^(?=.*\d)(?!root)[(a-z\d]+$`)
	for text, want := range map[string]bool{"abc1": true, "(1": true, "abc": false, "root1": false} {
		if p.Match(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestBrokenPatternsAreRefused(t *testing.T) {
	for _, source := range []string{`[a-`, `(a)\1`, `a\`, `(`} {
		if _, ok := values.Parse(source); ok {
			t.Errorf("%s was taken", source)
		}
	}
}
