package commands

import (
	"strings"
	"testing"
)

func TestParseReference(t *testing.T) {
	for text, want := range map[string]reference{
		"#12":                    {number: 12},
		"`#12`.":                 {number: 12},
		"GH-12":                  {number: 12},
		"acme/shop#12":           {repository: "acme/shop", number: 12},
		"ops-12":                 {key: "OPS-12"},
		"#12 was the same thing": {},
		"N+1":                    {},
		"deadlock":               {},
		"https://github.example/acme/shop/pull/12/files": {repository: "acme/shop", number: 12},
		"https://jira.example/browse/OPS-12?focus=1":     {key: "OPS-12"},
	} {
		if got, ok := parseReference(text); got != want || ok != (want != reference{}) {
			t.Errorf("%q: %#v, want %#v", text, got, want)
		}
	}
}

func TestDraftWithNoModel(t *testing.T) {
	for body, want := range map[string]string{
		"": "Slow",
		"<!-- Describe it -->\r\n## What\r\nIt is\r\nslow.\r\n```\r\ntrace\r\n```": "Slow: It is slow.",
		"Seen on Monday.\n\n## Root cause\n\nOne connection.\n\nLater.\n## Fix":    "Slow: One connection.",
		"Seen on Monday.\n**Cause:** one connection":                               "Slow: one connection",
		"h2. Impact\nBad.\nh2. Root Cause Analysis\nOne connection.\nh2. Fix":      "Slow: One connection.",
		"Retries can cause\nstorms.":                                               "Slow: Retries can cause storms.",
		strings.Repeat("é", 700):                                                   "Slow: " + strings.Repeat("é", 600) + "…",
	} {
		if got := (errand{}).summarize(t.Context(), "Slow", body); got != want {
			t.Errorf("%q: %q, want %q", body, got, want)
		}
	}
}

func TestAnAnswerStaysText(t *testing.T) {
	got := paragraphs("# Ask @everyone\n\n- see [this](https://example.com) in `a.go`\n/loadtest accept")
	if want := "`#` Ask `@everyone`\n\n- see `[this](https://example.com`) in `a.go`\n\n`/loadtest` accept"; got != want {
		t.Errorf("got %q", got)
	}
}
