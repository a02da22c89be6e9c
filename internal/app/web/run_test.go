package web

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/audit/audittest"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

type journal struct{ records []pipeline.Record }

func (j *journal) Append(_ context.Context, r pipeline.Record) error {
	j.records = append(j.records, r)
	return nil
}

func (j *journal) Records(context.Context) ([]pipeline.Record, error) { return j.records, nil }

func walked(t *testing.T, facts webtest.Object) []pipeline.Record {
	var j journal
	webtest.Walk(t, &j, facts, pipeline.Report)
	return j.records
}

func pageOf(t *testing.T, source runSource) string {
	t.Helper()
	var page strings.Builder
	if err := render(&page, "run.html", newRunPage(source)); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

var markup = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>`)

// expectText looks in what a reader sees.
func expectText(t *testing.T, page string, parts ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, ""))), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.1500s", part, text)
		}
	}
	if bad := regexp.MustCompile(`NaN%|[+-]Inf\b|ZgotmplZ|%!`).FindString(page); bad != "" {
		t.Errorf("the page holds %q", bad)
	}
	for _, link := range regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page, -1) {
		if n := strings.Count(page, ` id="`+link[1]+`"`); n != 1 {
			t.Errorf("the link to %s has %d targets", link[1], n)
		}
	}
}

func TestFinishedRun(t *testing.T) {
	records := walked(t, webtest.Facts(t))
	page := pageOf(t, runSource{ID: "r1", records: records})
	expectText(t, page, "GET /items is 544% slower", "1 Regressed2 Unchanged", "Head runs 51 queries a request", "server.py:43",
		"Latency over time", "onset, 2.7 s", "Latency distribution", "+211% to +1234%", "Resident memory ends at 22 MB",
		"The cause rests on F5", "try_fix –not taken", "const PLAN", "listening "+webtest.HostileLine, "loadgate run --base",
		fmt.Sprintf("loadgate runs verify r1 --length 14 --hash %x", records[13].Hash))
	if !strings.Contains(page, `rests on <a class="cite" href="#F5">`) {
		t.Error("the analysis does not link to its findings")
	}
	for _, absent := range []string{"<script", "<img", "[31m", "data-live", "History of", "Confidence"} {
		if strings.Contains(page, absent) {
			t.Errorf("the page holds %q", absent)
		}
	}
}

func TestModelsTextsAreNeverShown(t *testing.T) {
	facts := webtest.Facts(t)
	webtest.Set(t, facts, "draft", "REJECTED draft")
	webtest.Set(t, facts, "calls", []calllog.Call{{Kind: "model", Target: "writer-7b", Request: "REJECTED prompt", Reply: "REJECTED reply", Error: "REJECTED error"}})
	records := walked(t, facts)
	for length := len(records) - 2; length <= len(records); length++ {
		page := pageOf(t, runSource{records: records[:length]})
		if expectText(t, page, "modelwriter-7b"); strings.Contains(page, "REJECTED") {
			t.Errorf("after %d entries, the page shows what a model was asked or wrote", length)
		}
	}
}

func TestRunsInEveryState(t *testing.T) {
	records := walked(t, webtest.Facts(t))
	edited := slices.Clone(records)
	edited[9].Entry = []byte("{}")
	head := strings.Repeat("ab", 20)
	reported := func(r report.Report) store.Run { return store.Run{Status: store.Reported, Report: &r} }
	for name, c := range map[string]struct {
		run     store.Run
		records []pipeline.Record
		live    bool
		want    []string
	}{
		"queued":     {store.Run{Status: store.Queued, Place: 3}, nil, true, []string{"Queued", "position 3", "head abababa"}},
		"running":    {store.Run{Status: store.Running, Step: "run_test"}, records[:7], true, []string{"Measuring base against head", "not measured yet", "run_test running"}},
		"measured":   {store.Run{Status: store.Running, Step: "preflight"}, records[:8], true, []string{"Running", "Latency over time"}},
		"cancelled":  {store.Run{Status: store.Cancelled, Reason: "Replaced by a newer run"}, records, false, []string{"CancelledReplaced by a newer run", "has no result"}},
		"unapproved": {store.Run{Status: store.Unapproved}, nil, false, []string{"Needs approval", "/loadtest " + head}},
		"skipped":    {reported(report.Report{Verdict: report.Skipped, Reason: "no config", SuggestedConfig: "start: ./app"}), nil, false, []string{"SkippedNo config", "start: ./app"}},
		"broken":     {reported(report.Report{Verdict: report.Error, Reason: "head does not build\nat all", Log: "undefined: <free>"}), records[:6], false, []string{"ErrorHead does not build", "at all", "undefined: <free>"}},
		"edited":     {reported(webtest.Report(t)), edited, false, []string{"The journal is damaged", "entry 9", "Latency over time"}},
		"cut":        {store.Run{Status: store.Cancelled, Reason: "Cancelled", JournalLength: 14}, records[:3], false, []string{"3 of the 14 entries"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.run.Head = head
			source := sourceOf(c.run)
			source.records = c.records
			page := pageOf(t, source)
			if expectText(t, page, c.want...); strings.Contains(page, "<script>") != c.live {
				t.Errorf("the page's being live is not %v", c.live)
			}
		})
	}
}

func TestJournalOfTheFirstFormat(t *testing.T) {
	expectText(t, pageOf(t, runSource{records: audittest.Records(t)}), "Regression", "GET /orders", "Median", "run_test", "const PLAN")
}

func TestFixPastAndAcceptance(t *testing.T) {
	r := webtest.Report(t)
	r.Fix = &report.Fix{Patch: "--- a/x\n+++ b/x\n-slow <a>\n+fast\n", Endpoints: []report.FixedEndpoint{{Method: "GET", Path: "/items", Fixed: report.Side{P50: 14.5}}}}
	r.SeenBefore = []report.Precedent{{PullRequest: 12, Match: "the same error", FixedBy: "#13", Lessons: []report.Lesson{{ID: "L1", Text: "join it", Author: "writer"}}}}
	r.Runbooks = []report.Runbook{{Title: "Slow lists", File: "runbooks/lists.md"}}
	r.Drift = []report.Drift{{Endpoint: "GET /items", Total: report.Change{Estimate: 0.08, Low: 0.06, High: 0.1}, PullRequests: []int{3, 4}}}
	r.Accepted = &report.Acceptance{By: "writer", Reason: "<b>worth it</b>", Commit: "1234567890"}
	r.Sources = append(r.Sources, report.Source{Name: "splunk", Problem: "it timed out"})
	r.LeftOut = []report.LeftOut{{Method: "GET", Path: "/admin", Reason: "never tested"}}
	expectText(t, pageOf(t, runSource{result: &r}), "-slow <a> +fast", "14.5 ms", "Seen before in #12", "from writer: join it", "Fixed by #13",
		"Slow lists, in runbooks/lists.md", "+8% (+6% to +10%) over #3, #4.", "by writer at 1234567, so the check passes: <b>worth it</b>",
		"splunk: it timed out", "GET /admin never tested")
	r.Fix = &report.Fix{Refusal: "the patch did not help"}
	expectText(t, pageOf(t, runSource{result: &r}), "No fix is offered: the patch did not help")
}

// ended is the journal of a run that has only its last state, which is quicker than walking it.
func ended(t *testing.T, facts webtest.Object) []pipeline.Record {
	encoded, err := json.Marshal(facts)
	var j journal
	if err == nil {
		var run *pipeline.Run
		if run, err = pipeline.Open(t.Context(), &j, nil); err == nil {
			err = run.Restore(t.Context(), "fork_from_past", nil, pipeline.State{Stage: pipeline.Report, Facts: encoded})
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return j.records
}

func signedHistory(e memory.Endpoint) string {
	return Site{}.historyLink("00000000-0000-0000-0000-000000000000", e)
}

func TestPageOfFourHundredEndpointsIsUnderOneMegabyte(t *testing.T) {
	t.Parallel()
	page := pageOf(t, runSource{records: ended(t, webtest.Large(t, 2, 200)), historyLink: signedHistory})
	if t.Logf("%d bytes", len(page)); len(page) >= 1_000_000 {
		t.Error("the page is too large")
	}
	expectText(t, page, "400 Regressed", "388 more: ✕Regressed", "things-199/{id} is 544% slower", "The JSON report has 1,700 more")
	if cards, links := strings.Count(page, "<b>Latency over time"), strings.Count(page, "/history?"); cards != worstCards || links != 400 {
		t.Errorf("%d endpoints are shown in full, and %d link to their history", cards, links)
	}
}

func TestPageOfFiftyEndpointsIsUnderOneMegabyte(t *testing.T) {
	t.Parallel()
	page := pageOf(t, runSource{records: ended(t, webtest.Large(t, 2, 25)), historyLink: signedHistory})
	if t.Logf("%d bytes", len(page)); len(page) >= 1_000_000 {
		t.Error("the page is too large")
	}
	for part, want := range map[string]int{
		"<b>Latency over time": 50, "<b>Failed requests over time": 50, "<b>Latency distribution": 50, `<g class="onset">`: 100,
		"<b>Memory over time": 2, "const PLAN": 2, "The rest is the same": 1,
	} {
		if got := strings.Count(page, part); got != want {
			t.Errorf("%q is there %d times, want %d", part, got, want)
		}
	}
}
