package runbook

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loadgate/loadgate/report"
)

var today = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)

func regression(class report.Class) report.Report {
	return report.Report{
		Verdict: report.Regression, Cause: "979 log lines on head and none on base: saving order 12: database is locked (SQLITE_BUSY)",
		Diagnosis: &report.Diagnosis{Kind: "lock_contention"},
		Endpoints: []report.Endpoint{
			{Method: "POST", Path: "/api/orders/{id}", Verdict: report.Regression, Class: class},
			{Method: "GET", Path: "/api/carts", Verdict: report.Pass},
		},
	}
}

func tree(files map[string]string) fstest.MapFS {
	mapped := fstest.MapFS{}
	for name, text := range files {
		mapped[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return mapped
}

func TestWhatMatches(t *testing.T) {
	const class, name, quoted = "matches the class errors", "matches `POST /api/orders/{id}`", "matches the error"
	for text, want := range map[string]string{
		"---\nclass: Errors\nowner: [a, b]\n---\n":                                class,
		"\ufeff---\r\ntype: Runbook\r\ntags: [db, errors]\r\n---\r\n":             class,
		"---\ntriggers: {metrics: [lag, 5xx], match: any}\n---\n":                 class,
		"---\ntags: [lock-contention]\n---\n":                                     class,
		"# High error rate\n":                                                     class,
		"# Triage\n\n**Class:** errors\n":                                         class,
		"---\nendpoints: ['* /api/orders/**']\n---\n":                             name,
		"# Orders\n\nWhen `POST /api/orders/:key` misbehaves.":                    name,
		"# Orders\n\nIt serves /api/orders/{id}.":                                 name,
		"---\nerror: sqlite_busy\n---\n":                                          quoted,
		"# SQLite\n\nThe log says \"Database is locked\".":                        quoted,
		"# SQLite\n\nYou will see database is locked under load.":                 quoted,
		"---\nclass: errors\nerrors: [locked]\nmatch: all\n---\n":                 quoted + " and the class errors",
		"---\nclass: errors\nstale_after: 2025-06-01\n---\n":                      class + ", but is marked as stale",
		"---\nclass: errors\nstale_after: 2025-06-01T09:00:00+02:00\n---\n":       class,
		"---\nclass: errors\nstatus: draft\n---\n":                                class + ", but is a draft",
		"---\nclass: errors\nstatus: deprecated\n---\n":                           "",
		"---\nclass: errors\nendpoint: GET /api/carts\nmatch: all\n---\n":         "",
		"---\nclass: memory\n---\n# Not errors\nUnlike POST /api/orders/{id}":     "",
		"---\ntags: [errors]\ngenerated: {by: 'process:loadgate'}\n---\n":         "",
		"# Carts\n\nGET /api/carts, GET /api/orders/{id}, /api/orders and errors": "",
		"# Backups\n\nThe `database` is dumped, and the \"log lines\" kept.":      "",
		"# Links\n\nSee https://example.com/api/orders/{id}":                      "",
	} {
		books, warnings := Load(tree(map[string]string{"runbooks/a.md": text}), "")
		if cited := Cite(books, regression(report.Errors), today); len(warnings) > 0 || len(cited) != 1 || cited[0].Match != want {
			t.Errorf("%q: cited %+v with the warnings %v, want %q", text, cited, warnings, want)
		}
	}
}

func TestAPhraseInsideALongerErrorMatches(t *testing.T) {
	rep := regression(report.Errors)
	rep.Cause = "9 log lines on head and none on base: database is locked for order 12, and it could not be saved"
	for text, matches := range map[string]bool{"When the database is locked, wait.": true, "A backup could not be made.": false, "The door is locked for now.": false} {
		books, _ := Load(tree(map[string]string{"runbooks/a.md": text}), "")
		if cited := Cite(books, rep, today); (cited[0].File != "") != matches {
			t.Errorf("%s: cited %+v", text, cited)
		}
	}
}

func TestLoadFindsFoldersAndBundles(t *testing.T) {
	files := tree(map[string]string{
		"README.md":                       "# errors",
		"node_modules/x/runbooks/a.md":    "# errors",
		"docs/Runbooks/README.md":         "# errors",
		"docs/Runbooks/db/locks.MD":       "Locks\n=====\n\n```\n# not a title\n```\n\nWhen the database is locked,\nshorten it.\n\nMore.",
		"docs/Runbooks/broken.md":         "---\ntags: [a\n---\n",
		"docs/Runbooks/huge.md":           strings.Repeat("x", maxFileBytes+1),
		"knowledge/index.md":              "---\nokf_version: 0.2\n---\n# errors",
		"knowledge/index.yaml":            "{",
		"knowledge/ops/log.md":            "# errors",
		"knowledge/ops/5xx.md":            "---\ntype: Playbook\ntitle: Gateway 5xx\ndescription: Start at the gateway.\n---\nText",
		"elsewhere/no-index/orders.md":    "---\ntype: Odd\nendpoint: post /api/orders/*\n---\n",
		"elsewhere/no-index/unrelated.md": "---\ntype: Table\n---\n",
	})
	books, warnings := Load(files, "")
	want := []report.Runbook{
		{Title: "Locks", File: "docs/Runbooks/db/locks.MD", Match: "matches the error", Summary: "When the database is locked, shorten it."},
		{Title: "Gateway 5xx", File: "knowledge/ops/5xx.md", Match: "matches the class errors", Summary: "Start at the gateway."},
	}
	if cited := Cite(books, regression(report.Errors), today); !slices.Equal(cited, want) {
		t.Errorf("cited %+v", cited)
	}
	if len(warnings) != 2 || !strings.Contains(warnings[0], "`docs/Runbooks/broken.md` was left out: its front matter") {
		t.Errorf("warnings: %q", warnings)
	}

	books, warnings = Load(files, "elsewhere/")
	if cited := Cite(books, regression(report.Errors), today); len(cited) != 1 || cited[0].Title != "orders" || len(warnings) > 0 {
		t.Errorf("a named folder: %+v, %q", cited, warnings)
	}
	if _, warnings = Load(files, "gone"); len(warnings) != 1 {
		t.Errorf("a missing folder: %q", warnings)
	}
}

func TestEachClassHasABuiltInRunbook(t *testing.T) {
	for _, class := range []report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors, report.Memory, report.Growth, report.Latency, report.Scaling} {
		cited := Cite(nil, regression(class), today)
		if len(cited) != 1 || cited[0].File != "" || cited[0].Title == string(class) || len(cited[0].Summary) < 100 {
			t.Errorf("%s: %+v", class, cited)
		}
	}
	if cited := Cite(nil, report.Report{Verdict: report.Pass}, today); cited != nil {
		t.Errorf("a pass: %+v", cited)
	}
}

func TestScalingAndHeadsOwnDoubtsAreMatched(t *testing.T) {
	books, _ := Load(tree(map[string]string{"runbooks/rows.md": "# Slow queries", "runbooks/doubt.md": "---\nclass: inconclusive\n---\n"}), "")
	doubted := report.Report{Verdict: report.Inconclusive, Endpoints: []report.Endpoint{{Method: "GET", Path: "/a", Verdict: report.Inconclusive}}}
	if cited := Cite(books, doubted, today); cited != nil {
		t.Errorf("noise cites %+v", cited)
	}
	doubted.Endpoints[0].CausedByHead = true
	for file, rep := range map[string]report.Report{"runbooks/rows.md": regression(report.Scaling), "runbooks/doubt.md": doubted} {
		if cited := Cite(books, rep, today); len(cited) != 1 || cited[0].File != file {
			t.Errorf("want %s, cited %+v", file, cited)
		}
	}
	if cited := Cite(nil, doubted, today); len(cited) != 1 || !strings.Contains(cited[0].Title, "compared") {
		t.Errorf("the built-in one is %+v", cited)
	}
}
