package logs

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// Whatever a service prints, what is quoted of it is short, and safe for a terminal and a database.
func FuzzLogLines(f *testing.F) {
	for _, seed := range []string{
		"2026/01/02 10:00:00 order 17: database is locked\n",
		`{"level":50,"msg":"boom \u0000 \u001b[31m","err":{"stack":"Error: x\n    at f (/app/a.js:1:2)"}}` + "\n",
		"Traceback (most recent call last):\n  File \"app.py\", line 99999999999999999999, in f\nKeyError: '\xff'\n",
		"level=error msg=\"unclosed \x1b[\n\x00\x01\x02\r\n",
		"INFO SELECT a FROM t WHERE b = 'cut" + strings.Repeat("é", 3000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		var base, head Digest
		for range 3 {
			head.Add([]byte(output), Origin{Endpoint: "GET /", Weight: 1})
		}
		head.Statements(strings.Clone)
		for _, line := range Compare(&base, &head, true).Best("GET /", 0, 3) {
			obeyed := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
			if !utf8.ValidString(line.Message) || strings.ContainsFunc(line.Message, obeyed) || len(line.Message) > 4*shortExample {
				t.Errorf("%q is quoted as %q", output, line.Message)
			}
		}
	})
}
