package report

import (
	"strings"
	"testing"
)

func TestOnlyAHeadlineThatIsNoPassNamesAVariant(t *testing.T) {
	t.Parallel()
	for verdict, want := range map[Verdict]bool{Pass: false, Regression: true} {
		r := Report{Verdict: verdict, Endpoints: []Endpoint{{Method: "GET", Path: "/orders", Variant: "limit=100", Verdict: verdict}}}
		if headline := r.Headline(); strings.Contains(headline, "limit=100") != want || !strings.Contains(headline, "GET /orders") {
			t.Errorf("%s: %s", verdict, headline)
		}
	}
}
