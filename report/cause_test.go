package report_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestADeletedLineLinksToBase(t *testing.T) {
	t.Parallel()
	r := classed(report.Latency, "is 38% slower")
	r.Cause = "Head scans a table, from `db/a (b).sql:7` (deleted)."
	r.Diagnosis.Locations = []report.Location{{File: "db/a (b).sql", Line: 7, Deleted: true}}
	if want := "`db/a (b).sql:7` ([deleted](../blob/" + r.BaseCommit + "/db/a%20%28b%29.sql#L7))."; !strings.Contains(r.Markdown(0), want) {
		t.Errorf("no %s in:\n%s", want, r.Markdown(0))
	}
	if !strings.Contains(r.Text(), r.Cause) {
		t.Error(r.Text())
	}
}

func TestAProfilesCauseIsProseAndKeepsToTheWordLimit(t *testing.T) {
	t.Parallel()
	r := classed(report.Latency, "is 38% slower (+31% to +45%)")
	r.Cause = "`price()` at shop/tax.py:41 takes 18.0 ms a request on head and 0.40 ms on base: 92% of the slowdown, from the change at orders.go:88. " +
		"Its work is serialised, by a lock or a blocking call."
	r.Findings[1].Text = "head's requests queue behind one another, so that the median is 77 ms where the first of a round takes 19 ms (on base, 5.1 ms and 4.8 ms)"
	r.Diagnosis.Investigate = []string{"Check the pool's size against the requests that run at once, and that every path returns its connection, starting at `orders.go:88`."}
	r.Policy.Gate = false
	if comment := r.Markdown(0); !strings.Contains(comment, "on base: 92% of the slowdown, from") || wordsAboveTheFold(comment) > 120 {
		t.Errorf("%d words in:\n%s", wordsAboveTheFold(comment), comment)
	}
}
