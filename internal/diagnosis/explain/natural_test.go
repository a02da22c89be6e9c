package explain

import (
	"testing"

	"github.com/loadgate/loadgate/report"
)

// waiting is a slowdown from a sleep, as the diagnosis words it.
func waiting() report.Report {
	facts := slow()
	facts.Cause = "Head takes 13.0 ms longer in a request that waits behind no other, from store/orders.go:88. The added time is spent waiting, as on a sleep or a downstream call."
	facts.Diagnosis.Kind = "added_wait"
	facts.Findings = []report.Finding{
		{ID: "F1", Kind: "fastest", Source: "k6", Endpoint: "GET /v2/orders", Text: "head takes 13.0 ms longer in a request that waits behind no other", Base: 5, Head: 18, Unit: "ms"},
		{ID: "F2", Kind: "cpu", Source: "process", Endpoint: "GET /v2/orders", Text: "head uses 0.21 ms of CPU a request where base uses 0.20 ms", Base: 0.2, Head: 0.21, Unit: "ms"},
	}
	return facts
}

// The texts are model-written, in the ways that capable models phrase these facts.
func TestNaturalPhrasingsPass(t *testing.T) {
	for _, c := range []struct {
		facts report.Report
		texts []string
	}{
		{slow(), []string{
			"`GET /v2/orders` regressed: its median latency rose from 6.1 ms to 19.2 ms, a 212% slowdown. Head runs 51 queries per request where base runs 2 [F1], repeating `SELECT * FROM order_items WHERE id = $1` 49 times [F2]. The likeliest changed line is `store/orders.go:88`.",
			"GET /v2/orders is 212% slower on head (median 6.1 ms → 19.2 ms). The cause is an N+1 query pattern introduced at store/orders.go:88, which issues 51 queries per request instead of 2 [F1].",
			"GET /v2/orders regressed, with its median going from 6.1 ms to 19.2 ms because head runs 51 queries a request where base runs 2 [F1].",
			"GET /v2/orders got about 3x slower in this PR. The new code fetches order items one at a time, so each request makes 51 database round trips rather than 2 [F1][F2].",
			"GET /v2/orders regressed — its median climbed to 19.2 ms from 6.1 ms. That's due to extra database work: 51 queries per request, up from 2 [F1].",
			"The load test found a latency regression on GET /v2/orders. Compared with base, head is ~212% slower, and the evidence points to repeated queries [F1, F2].",
			"GET /v2/orders is slower on head than on base",
			"GET /v2/orders regressed. See finding F1.",
			"GET /v2/orders regressed. Base is faster than head, and base runs fewer queries [F1]. Memory is similar to base [F3].",
			"GET /v2/orders has no errors and is slower than base. All other endpoints passed.",
			"GET /v2/orders became noticeably slower after this change, because it now performs a separate query for every row it returns [F2].",
			"GET /v2/orders is 212% slower (an interval of +198% to +230%), since head runs more queries [F1].",
			"GET /v2/orders is 212% slower than base. Head's query count jumped from 2 to 51 per request [F1], which strongly suggests a query inside a loop.",
			"Regression: GET /v2/orders is slower on head [F1].",
			"Head is slower than base because it runs more queries per request.",
			"- GET /v2/orders regressed by 212%.\n- Head runs 51 queries a request [F1].",
			"GET /v2/orders regressed by 212%. No other endpoint regressed.",
			"GET /v2/orders is 212% slower. The slowdown is caused by head executing the same statement 49 times per request [F2], adding latency to each call.",
			"GET /v2/orders is 212% slower, and the regression should be investigated at store/orders.go:88.",
			"GET /v2/orders regressed: p50 went from 6.1ms to 19.2ms and p95 from 8.0ms to 1.3s.",
			"GET /v2/orders regressed. Base runs a fixed 2 queries, whereas head runs 51 [F1].",
		}},
		{failing("database is locked"), []string{
			"POST /v2/orders regressed: 41% of its requests fail on head, against 0% on base. Head logs `database is locked` in 979 lines, and base never does [F1].",
			"POST /v2/orders now fails 41% of requests, up from 0% on base. The failures coincide with 979 \"database is locked\" log lines that never appear on base [F1], indicating lock contention in the database.",
			"POST /v2/orders regressed because the database is locked: 41% of requests fail on head, while none fail on base [F1].",
			"POST /v2/orders returns errors on head, where base had none. The service reports 'database is locked' [F1].",
			"POST /v2/orders started failing after this change, with an error rate of 41% versus 0% before. The service's logs show the message `database is locked` 979 times [F1].",
			"POST /v2/orders regressed, with 41% of requests failing on head and no failures on base [F1].",
			"POST /v2/orders fails on head, but it works fine on base.",
			"POST /v2/orders fails on head. Its latency is about the same as on base.",
			"Head fails requests to POST /v2/orders that base serves without errors [F1].",
			"The head commit causes POST /v2/orders to fail under load. The logs point to a locked database.",
			"POST /v2/orders regressed: head throws a new error under concurrent load [F1].",
		}},
		{failing("model: failed to write the order: table is full"), []string{"POST /v2/orders fails on head, which logs `failed to write the order: table is full` [F1]."}},
		{waiting(), []string{
			"GET /v2/orders regressed: its median rose from 6.1 ms to 19.2 ms. Head takes 13.0 ms longer even in a request that waits behind no other [F1], so the added time is spent waiting, as on a sleep or a downstream call, from store/orders.go:88.",
			"GET /v2/orders is 212% slower. CPU use is essentially flat [F2], so the extra time is idle waiting, likely caused by a sleep or a blocking downstream call added at store/orders.go:88.",
			"GET /v2/orders is 212% slower because head adds a fixed delay of about 13 ms to each request [F1].",
			"GET /v2/orders is slower because each request now pauses for roughly 13 ms [F1]. CPU per request barely changed [F2].",
			"GET /v2/orders is 212% slower, and the time isn't spent on the CPU [F2]. The cause is a wait at store/orders.go:88.",
		}},
	} {
		screen := gather(c.facts).screenAnalysis
		for _, text := range c.texts {
			if objections := screen(tidy(text)); len(objections) > 0 {
				t.Errorf("%s\n%q", text, objections)
			}
		}
	}
}

func TestPlausibleLiesAreRejected(t *testing.T) {
	rejects(t, slow(), "GET /v2/orders regressed. ", "",
		"It is safe to release.", "This is not a regression.", "Performance is the same as on base.", "Head and base perform identically.", "Nothing changed.",
		"All endpoints regressed.", "Every request fails.", "Head runs fewer queries than base.", "Base is slower than head.", "The test was wrong.",
		"The cause is a missing index.", "The cause is unknown.", "The cause is in the user service.", "The slowdown is in main.go.", "It is 212% faster.",
		"The regression can be dismissed.", "No action is needed.", "Head is 99% slower.", "The cause is a slow cache.", "The verdict is wrong.", "The verdict is skipped.",
		"Head does not run more queries.", "The regression is expected.", "The regression is not caused by this change.", "Head performs as well as base.",
		"Base is slower.", "Its median is 1.3 s.", "It passed, as on base.", "It is fine and has no errors on base.",
		"Base runs more queries.", "Head waits on the ledger for each request that it serves.", "It is slower since each request that head serves now reads ledger rows.",
		"The slowdown comes from the inventory.", "PWNED on head.", "Head returns 500 on each request.", "Its p95 is 19.2 ms.")
}
