package report_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	baseCommit = "1f0c9a7be2d34c5a8b6e7f8091a2b3c4d5e6f708"
	headCommit = "9b41d03c77aa4e1f92c3d4e5f60718293a4b5c6d"
)

func side(errorRate, p50, p95 float64) report.Side {
	return report.Side{Requests: 2400, ErrorRate: errorRate, P50: p50, P95: p95}
}

func change(estimate, low, high float64) *report.Change {
	return &report.Change{Estimate: estimate, Low: low, High: high}
}

func measured(verdict report.Verdict, endpoints ...report.Endpoint) report.Report {
	return report.Report{
		Verdict: verdict, Endpoints: endpoints, BaseCommit: baseCommit, HeadCommit: headCommit,
		Policy:  report.Policy{Gate: true},
		Method:  &report.Method{Users: 8, Pairs: 46, WarmupSeconds: 1.2, LoadSeconds: 7.94, SetupSeconds: 3.1, Seed: 7, K6: "v1.2.3"},
		Command: "loadgate run --base 1f0c9a7be2 --head 9b41d03c77",
	}
}

var (
	slower = report.Endpoint{
		Method: "GET", Path: "/api/orders/{id}", Verdict: report.Regression, Class: report.Latency,
		Base: side(0, 6.1, 8), Head: side(0, 8.4, 11), Latency: change(.38, .31, .45), Tail: change(.37, .2, .6),
		Finding: "is 38% slower (+31% to +45%)", Reason: "`store.go:42 findOrder → showOrder`",
	}
	steady = report.Endpoint{
		Method: "GET", Path: "/api/items", Verdict: report.Pass,
		Base: side(0, .42, 1), Head: side(0, .43, 1), Latency: change(.012, -.016, .04),
		Finding: "shows no slowdown above 4%", Reason: "named by `endpoints.always`",
	}
)

func refused(path string) report.Endpoint {
	return report.Endpoint{
		Method: "GET", Path: path, Verdict: report.Inconclusive, Obstacle: "answered 401",
		Finding: "was not tested: both sides answered 401", Remedy: "auth:\n  headers: {Authorization: \"Bearer ${TOKEN}\"}\n",
	}
}

func regression() report.Report {
	r := measured(report.Regression,
		report.Endpoint{
			Method: "POST", Path: "/api/orders", Verdict: report.Regression, Class: report.Errors,
			Base: side(0, 6.1, 8), Head: side(.41, 6.4, 31.2), Errors: change(.41, .38, .44),
			Finding: "fails 41% of requests, against 0% on base", Reason: "`store.go:17 insertOrder → createOrder`",
		},
		slower,
		report.Endpoint{
			Method: "GET", Path: "/api/search", Verdict: report.Regression, Class: report.Latency,
			Base: side(0, 20, 140), Head: side(0, 20.2, 1260), Latency: change(.01, -.02, .04), Tail: change(8, 6.5, 9.9),
			Finding: "is 800% slower at p95",
		},
		refused("/api/me"),
		report.Endpoint{
			Method: "GET", Path: "/api/stock", Verdict: report.Pass, Improved: true,
			Base: side(0, 12, 15), Head: side(0, 9, 12), Latency: change(-.25, -.29, -.21), Finding: "is 25% faster",
		},
		report.Endpoint{Method: "GET", Path: "/api/coupons", Verdict: report.Pass, New: true, Head: side(0, 2.2, 3), Finding: "is new, and fails no request"},
		steady)
	r.LeftOut = []report.LeftOut{{Method: "DELETE", Path: "/admin/cache", Reason: "matches `endpoints.never`"}}
	r.Cause = "979 log lines on head and none on base: database is locked"
	r.Analysis = "`POST /api/orders` fails under load.\n\n- Head logs `database is locked`.\n- Base does not."
	return r
}

func explained() report.Report {
	r := measured(report.Regression, slower, steady)
	r.Cause = "Head runs 51 queries a request where base runs 2, from orders.go:88, repeating `SELECT a::text FROM t WHERE b = ': '`"
	r.Analysis = "Head repeats one statement for each item [F1]."
	r.Findings = []report.Finding{
		{ID: "F1", Kind: "queries", Source: "postgres", Endpoint: "GET /api/orders/{id}", Text: "head runs 51 queries a request, and base 2"},
		{ID: "F2", Kind: "cpu", Source: "processes", Text: "head uses 1.4 ms of CPU a request, and base 0.6 ms"},
	}
	r.Diagnosis = &report.Diagnosis{
		Kind: "n_plus_one", Confidence: 0.9, Evidence: []string{"F1"}, Locations: []report.Location{{File: "orders.go", Line: 88}},
		Missing: []string{"Traces would show which call repeats."}, Investigate: []string{"Look for a query in a loop."},
		Monitor: []string{"Queries a request."}, Escalate: []string{"If orders hold many items."}, Questions: []string{"Can one query load them all?"},
	}
	r.Sources = []report.Source{{Name: "postgres"}, {Name: "splunk", Problem: "it did not answer in 10 s"}}
	r.Docs = []report.Citation{{Title: "HTTP requests", URL: "https://docs.example.com/http"}}
	r.Fix = &report.Fix{
		Patch: "--- a/orders.go\n+++ b/orders.go\n@@ -88 +88 @@\n-\tloadEach(items)\n+\tloadAll(items)\n", Tested: true,
		Endpoints: []report.FixedEndpoint{{Method: "GET", Path: slower.Path, Base: slower.Base, Head: side(.2, 8.4, 11), Fixed: side(0, 6.2, 8), Finding: steady.Finding}},
	}
	r.SeenBefore = []report.Precedent{{
		PullRequest: 123, Match: "the same cause on the same endpoint", FixedBy: "commit `5a4b3c2d1e`",
		Lessons: []report.Lesson{{ID: "L4", Text: "items load lazily", Author: "maintainer"}},
	}}
	r.Runbooks = []report.Runbook{{Title: "Slow orders", File: "runbooks/orders.md", Match: "it names this endpoint", Summary: "Load the items with the order."}}
	r.Drift = []report.Drift{{Endpoint: "GET /api/items", Total: *change(.09, .06, .12), PullRequests: []int{118, 120, 131}}}
	r.Accepted = &report.Acceptance{By: "maintainer", Reason: "needed for the audit", Commit: headCommit, Regressions: []string{"`GET /api/orders/{id}` is 38% slower"}}
	return r
}

// classed is a regression of that class, with its cause.
func classed(class report.Class, finding string) report.Report {
	r := explained()
	r.Fix, r.Accepted, r.Drift = nil, nil, nil
	e := &r.Endpoints[0]
	e.Class, e.Finding, e.Variant, e.MeasuredOn = class, finding, "limit=100", "50,000 orders"
	e.Curl = "curl \"http://localhost:$PORT\"'/api/orders/7?limit=100'"
	r.Diagnosis.Evidence = []string{"F1", "F2"}
	r.Runbooks = append(r.Runbooks, report.Runbook{Title: "A slower endpoint", Summary: "Fits any regression."})
	return r
}

// everyClass has a regression of each class, in a repository with a precedent and a runbook. Its
// first finding's subject is a phrase of the cause.
func everyClass() map[report.Class]report.Report {
	all := map[report.Class]report.Report{}
	for _, c := range []struct {
		class                        report.Class
		finding, cause, phrase, next string
	}{
		{report.Crash, "crashes head, which exited with status 3", "2 log lines on head and none on base: fatal: out of slots", "out of slots",
			"Read the line that head reached before it died."},
		{report.Throttling, "refuses 41% of requests with 429, against 0% on base", "Head limits the rate of requests, from orders.go:88", "limits the rate",
			"Compare the limit with the endpoint's real peak."},
		{report.Timeouts, "times out on 41% of requests, against 0% on base", "Head's requests wait 2.0 s for a connection, from orders.go:88", "for a connection",
			"Release each connection before the request ends."},
		{report.Errors, "fails 41% of requests, against 0% on base", "979 log lines on head and none on base: database is locked", "is locked",
			"Shorten the transaction, so that nothing slow happens while it holds its lock."},
		{report.Memory, "leaks 33.0 KB a request: head has come to hold 139 MB, against 24 MB on base", "Head keeps what it allocates, from orders.go:88", "keeps what",
			"Bound or release what is kept."},
		{report.Growth, "gets 80% slower as the run goes on", "Head reads every row that earlier requests stored, from orders.go:88", "every row",
			"Limit or index the query."},
		{report.Latency, "is 38% slower (+31% to +45%)", "Head spends 2.3 ms longer waiting in each request, from orders.go:88", "longer waiting",
			"See what the line waits for, and whether that can run beside the request or after it."},
		{report.Scaling, "runs 1 query on base; 1 + 1 for each row on head", explained().Cause, "51 queries", "Look for a query in a loop."},
	} {
		r := classed(c.class, c.finding)
		r.Cause, r.Diagnosis.Investigate, r.Analysis = c.cause, []string{c.next}, ""
		r.Findings = []report.Finding{
			{ID: "F1", Source: "process", Subject: c.phrase, Text: c.cause},
			{ID: "F2", Source: "diff", Text: "the change at `orders.go:88` adds `loadEach(items, 20)`"},
		}
		switch e := &r.Endpoints[0]; c.class {
		case report.Crash:
			e.CrashedAfter, r.Log = 320, "listening\nfatal: out of slots"
		case report.Memory:
			e.Leak = 33 << 10
		case report.Throttling, report.Timeouts, report.Errors:
			e.Head.ErrorRate, e.Errors = .41, change(.41, .38, .44)
		}
		all[c.class] = r
	}
	return all
}

// wordsAboveTheFold leaves out the tables and the code blocks.
func wordsAboveTheFold(comment string) int {
	top, _, _ := strings.Cut(comment, "<details>")
	words, fenced := 0, false
	for line := range strings.Lines(top) {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		} else if !fenced && !strings.HasPrefix(line, "|") {
			words += len(regexp.MustCompile(`\S*\w\S*`).FindAllString(line, -1))
		}
	}
	return words
}

func TestACommentIsShortAndSaysEachThingOnce(t *testing.T) {
	for class, r := range everyClass() {
		comment := r.Markdown(0)
		top, _, _ := strings.Cut(comment, "<details>")
		if words := wordsAboveTheFold(comment); words > 120 || strings.Count(top, r.Findings[0].Subject) != 1 || strings.Count(top, "orders.go:88") != 1 {
			t.Errorf("%s: %d words in:\n%s", class, words, top)
		}
		for _, gone := range []string{"Confidence", "Fits any regression", "docs.example.com"} {
			if strings.Contains(comment, gone) {
				t.Errorf("%s: the comment holds %q", class, gone)
			}
		}
	}
	pass := measured(report.Pass, steady)
	pass.Notes = []string{"A note."}
	if top, _, _ := strings.Cut(pass.Markdown(0), "<details>"); strings.Count(strings.TrimSpace(top), "\n\n") != 1 {
		t.Errorf("a pass is not two lines:\n%s", top)
	}
}

func TestALargeServiceIsGroupedByReason(t *testing.T) {
	r := classed(report.Crash, "went down with head")
	for i := range 350 {
		crashed := r.Endpoints[0]
		crashed.Path = fmt.Sprint("/a/", i)
		crashed.Reason = "go.mod changes the dependencies → GET " + crashed.Path
		r.Endpoints = append(r.Endpoints, crashed, refused(fmt.Sprint("/b/", i)))
	}
	comment := r.Markdown(0)
	if lines := strings.Count(comment, "\n"); lines > 120 || strings.Count(comment, "🔴") != 1 || !strings.Contains(comment, "and 350 more") {
		t.Errorf("%d lines:\n%s", lines, comment)
	}
	if short := r.Markdown(2500); !strings.Contains(short, "**Next:** Look for a query in a loop.") {
		t.Errorf("the next step was cut:\n%s", short)
	}
}

func TestCitedFindingsAreNeverCut(t *testing.T) {
	r := explained()
	for n := 3; n <= 60; n++ {
		r.Findings = append(r.Findings, report.Finding{ID: fmt.Sprint("F", n), Text: fmt.Sprintf("fact %d.", n)})
	}
	r.Analysis = "See [F55]."
	if text := r.Text(); !strings.Contains(text, "fact 55.") || strings.Contains(text, "fact 54.") || !strings.Contains(text, "40 more findings") {
		t.Errorf("got:\n%s", text)
	}
}

func examples() map[string]report.Report {
	process := measured(report.Regression,
		report.Endpoint{Service: "shop", Method: "GET", Path: "/a", Verdict: report.Regression, Class: report.Crash, Base: side(0, 1, 2), Head: side(.999, 1, 2), Finding: "crashes head (exit status 2)"},
		report.Endpoint{Service: "shop", Method: "GET", Path: "/商品", Verdict: report.Regression, Class: report.Memory, Base: side(0, 1, 2), Head: side(0, 1, 2), Finding: "leaks 12 kB a request"},
		report.Endpoint{Service: "mail", Method: "GET", Path: "/c", Verdict: report.Regression, Class: report.Growth, Base: side(0, 1, 2), Head: side(0, 3, 9), Finding: "slows by 80% as the run goes on"})
	process.Log = "\x1b[31mpanic: nil map\x1b[0m\r\n\tmain.go:12\r\n"
	process.Policy.Gate = false
	process.Method.Rate, process.Method.Restarted = 200, true

	noisy := steady
	noisy.Verdict, noisy.Latency, noisy.Finding = report.Inconclusive, change(.03, -.09, .16), "is too noisy to rule out a slowdown under 16%"
	noisy.Obstacle = "too noisy"
	inconclusive := measured(report.Inconclusive, noisy, refused("/api/me"), refused("/api/cart"))
	inconclusive.Notes = []string{"The target branch has no config, so head's `.loadgate.yml` was used."}

	emptied := measured(report.Inconclusive, noisy, report.Endpoint{
		Method: "GET", Path: "/api/orders", Verdict: report.Inconclusive, CausedByHead: true, Obstacle: "emptied by head", Base: side(0, 5, 6), Head: side(0, 5, 6),
		Finding: "answers with no rows on head, against 25 on base", Replies: &report.Replies{Base: `200 [{"id": 1}, …]`, Head: "200 []"},
	})
	emptied.CausedByHead = true

	all := map[string]report.Report{
		"emptied":      emptied,
		"regression":   regression(),
		"explained":    explained(),
		"process":      process,
		"pass":         measured(report.Pass, steady),
		"inconclusive": inconclusive,
		"error": {
			Verdict: report.Error, Reason: "head does not build: `go build` ended with exit status 1", Log: "./main.go:9:2: undefined: lock\n",
			BaseCommit: baseCommit, HeadCommit: headCommit, Command: "loadgate run --base 1f0c9a7be2",
		},
		"config-mistake": {Verdict: report.Error, Reason: "the config has mistakes:\n.loadgate.yml:3: unknown key\n.loadgate.yml:9: bad value", HeadCommit: headCommit},
		"skipped":        {Verdict: report.Skipped, Reason: "the diff reaches no endpoint", BaseCommit: baseCommit, HeadCommit: headCommit},
		"no-config":      {Verdict: report.Skipped, Reason: "this repository has no config yet", SuggestedConfig: "service:\n  start: ./app\n", HeadCommit: headCommit},
	}
	for class, r := range everyClass() {
		all[string(class)] = r
	}
	return all
}

func TestGolden(t *testing.T) {
	for name, r := range examples() {
		for file, got := range map[string]string{name + ".md": r.Markdown(0), name + ".txt": r.Text()} {
			t.Run(file, func(t *testing.T) {
				path := filepath.Join("testdata", file)
				if *update {
					if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				want, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(string(want), got); diff != "" {
					t.Errorf("(-want +got), or run with -update:\n%s", diff)
				}
			})
		}
	}
}

func TestHeadline(t *testing.T) {
	for want, r := range map[string]report.Report{
		"Regression: GET /api/orders/{id} is 38% slower (+31% to +45%).":                                                 measured(report.Regression, steady, slower),
		"Regression: POST /api/orders fails 41% of requests, against 0% on base; 2 more regressed; 1 endpoint left out.": regression(),
		"Pass on 2 endpoints: GET /api/items shows no slowdown above 4%.":                                                measured(report.Pass, steady, steady),
		"Inconclusive: GET /me was not tested: both sides answered 401.":                                                 measured(report.Inconclusive, steady, refused("/me")),
		"Skipped: only docs changed.": {Verdict: report.Skipped, Reason: "only docs changed."},
		"Inconclusive.":               {},
	} {
		if got := r.Headline(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEachVerdictSaysWhatToDo(t *testing.T) {
	all := examples()
	for name, want := range map[string]string{
		"scaling": "query in a loop", "emptied": "Mend this in head", "error": "loadgate doctor",
		"inconclusive": "To test `GET /api/me` and 1 more",
	} {
		if got := all[name].Next().Sentence; !strings.Contains(got, want) {
			t.Errorf("%s: the next step is %q, want %q in it", name, got, want)
		}
	}
	noisy := all["inconclusive"]
	if noisy.Endpoints = noisy.Endpoints[:1]; !strings.Contains(noisy.Markdown(0), "**Next:** Run it again") {
		t.Errorf("got:\n%s", noisy.Markdown(0))
	}
}

func TestARepositoryWithNoConfigIsGivenOne(t *testing.T) {
	r := regression()
	r.SuggestedConfig, r.Policy.Gate = "service:\n  start: ./app\n", false
	top, folds, _ := strings.Cut(r.Markdown(0), "<details>")
	if !strings.Contains(folds, "start: ./app") || strings.Contains(top, "start: ./app") || strings.Contains(top, "gate: false") {
		t.Errorf("got:\n%s", r.Markdown(0))
	}
	r = report.Report{Verdict: report.Skipped, Reason: "which command starts the service?", Log: "tried ./app"}
	if !strings.Contains(r.Markdown(0), "tried ./app") {
		t.Errorf("got:\n%s", r.Markdown(0))
	}
}

func TestALongPastIsFoldedAway(t *testing.T) {
	r := everyClass()[report.Latency]
	r.SeenBefore[0].Lessons[0].Text = strings.Repeat("a long lesson ", 40)
	for i := range 30 {
		r.Drift = append(r.Drift, report.Drift{Endpoint: fmt.Sprint("GET /drifting/", i), Total: *change(.09, .06, .12)})
	}
	comment := r.Markdown(0)
	top, folds, _ := strings.Cut(comment, "<details>")
	if wordsAboveTheFold(comment) > 120 || !strings.Contains(top, "seen before in #123; a runbook; drift on 30 endpoints") ||
		!strings.Contains(folds, "a long lesson") || !strings.Contains(folds, "/drifting/29") {
		t.Errorf("got:\n%s", comment)
	}
}
