package web

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/report"
)

// between returns the part of the page from one mark up to the next.
func between(t *testing.T, page, from, to string) string {
	t.Helper()
	_, rest, began := strings.Cut(page, from)
	part, _, stopped := strings.Cut(rest, to)
	if !began || !stopped {
		t.Fatalf("the page has nothing between %q and %q", from, to)
	}
	return part
}

func expectAbsent(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(page, part) {
			t.Errorf("the page holds %q", part)
		}
	}
}

func TestLeakHasOneFigureAndItsOnsetIsOnTheMemoryChart(t *testing.T) {
	page := pageOf(t, runSource{records: ended(t, webtest.Leak(t))})
	expectAbsent(t, page, "Resident memory ends at")
	lead := between(t, page, `id="endpoint-1"`, "</summary>")
	expectText(t, lead, "+33.0 KB")
	expectAbsent(t, lead, "2.4%")
	first := between(t, page, "<figure>", "</figure>")
	if expectText(t, first, "Memory over time", "onset, 2.0 s"); strings.Count(page, `<g class="onset">`) != 1 {
		t.Error("the onset is on another chart too")
	}
}

func TestCrashHasOneCountAndWhatLedUpToIt(t *testing.T) {
	page := pageOf(t, runSource{records: ended(t, webtest.Crash(t))})
	expectText(t, page, "Head answered 320 requests", "it held 22 MB of memory", "Under requests to GET /items, it exited with status 3.", "fatal: out of slots")
	expectAbsent(t, between(t, page, `id="endpoint-1"`, `id="endpoint-2"`), "<figure>", ">56<", "<table")
	expectAbsent(t, page, "0 pairs", "Memory over time")
}

func TestCardShowsTheVariantItsDataAndBothReplies(t *testing.T) {
	page := pageOf(t, runSource{records: ended(t, webtest.Scaling(t))})
	expectText(t, page, "What was filled: 2 tables", "items50,00049,950", "Refused them: a trigger raised an error")
	expectText(t, between(t, page, "<h1>", "</h1>"), "GET /items?limit=100 runs a query")
	card := between(t, page, `id="endpoint-1"`, `id="endpoint-2"`)
	expectText(t, strings.ReplaceAll(card, `href="#`, ""), "GET /items?limit=100", "growing with the data", "Measured on 50,000 items", `"name": "<pen>"`, `200 [{"id": 1}]`, "Latency over time")
}

func TestWhatToDoComesFirst(t *testing.T) {
	r := webtest.Report(t)
	r.Endpoints[0].Curl = "curl localhost/items"
	top := between(t, pageOf(t, runSource{result: &r}), "</header>", "<section")
	expectText(t, top, "Next: Fetch the rows that server.py:43", "curl localhost/items")
}

func TestLongLogSaysThatItIsCut(t *testing.T) {
	r := report.Report{Verdict: report.Error, Log: strings.Repeat(strings.Repeat("x", 399)+"\n", 586)}
	expectText(t, pageOf(t, runSource{result: &r}), "The last 40 of 586 lines")
}

func TestConfigThatWasFoundIsShownAfterAMeasurement(t *testing.T) {
	r := webtest.Report(t)
	r.SuggestedConfig, r.Policy.Gate = "service: {start: ./app}", false
	page := pageOf(t, runSource{result: &r})
	expectText(t, page, "The config that was used", "service: {start: ./app}", "until the repository has a .loadgate.yml")
	expectAbsent(t, page, "To begin", "gate: false")
}
