package report_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestAFixThatNeedsNoModelIsShownWithinTheWordLimit(t *testing.T) {
	t.Parallel()
	fixed := explained().Fix.Endpoints
	for want, fix := range map[string]report.Fix{
		"CREATE INDEX i ON t (a);\n": {SQL: "CREATE INDEX i ON t (a);\n", Endpoints: fixed, Unmended: 1},
		"+0.40 ms": {SQL: "CREATE INDEX i ON t (a);\n", Endpoints: fixed, Writes: []report.WriteCost{
			{Method: "POST", Path: "/api/orders", Without: side(0, 2, 3), With: side(0, 2.4, 3), Clear: true},
		}},
		"DB_POOL=12": {Patch: "-a: 2\n+a: 12\n", Endpoints: fixed, Settings: []report.Setting{{Name: "a", To: "12", Variable: "DB_POOL"}}},
	} {
		for class, r := range everyClass() {
			r.Fix = &fix
			comment := r.Markdown(0)
			if words := wordsAboveTheFold(comment); words > 120 || !strings.Contains(comment, want) || strings.Contains(comment, "model") {
				t.Errorf("%s: want %q, and got %d words in:\n%s", class, want, words, comment)
				break
			}
			if text := r.Text(); !strings.Contains(text, want) {
				t.Errorf("%s: the text lacks %q:\n%s", class, want, text)
			}
		}
	}
}
