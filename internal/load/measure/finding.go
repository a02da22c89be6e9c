package measure

import (
	"fmt"
	"strings"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// finding puts the trial's judgement into a clause that follows the endpoint's name.
func (t *trial) finding(row report.Endpoint, test *Test) string {
	var clause string
	switch row.Verdict {
	case report.Regression:
		return t.regression(row) + t.withUsers(row.Verdict, test)
	case report.Pass:
		clause = t.pass(row, test.Thresholds) + t.withUsers(row.Verdict, test)
	default:
		clause = t.doubt(row)
	}
	if t.unconfirmed {
		clause += "; a slowdown seen at first was not confirmed when it was measured again"
	}
	return clause
}

func (t *trial) regression(row report.Endpoint) string {
	switch j := t.judgement; {
	case j.By == stats.Failures:
		return t.failures()
	case j.By == stats.BudgetP50:
		return fmt.Sprintf("has a median of %s, over its budget of %s", format.MS(row.Head.P50), t.Budget.P50)
	case j.By == stats.BudgetP95:
		return fmt.Sprintf("has a p95 of %s, over its budget of %s", format.MS(row.Head.P95), t.Budget.P95)
	case j.By == stats.Tail:
		return fmt.Sprintf("is %s slower in the tail (%s): p95 is %s, against %s on base",
			format.Percent(j.Tail.Estimate), interval(j.Tail), format.MS(row.Head.P95), format.MS(row.Base.P95))
	case j.Class == report.Growth:
		return fmt.Sprintf("gets slower as the run goes on: it is %s slower on average, and lost %s (%s) between the first round and the last",
			format.Percent(j.Latency.Estimate), format.Percent(j.Growth.Estimate), interval(j.Growth))
	default:
		return fmt.Sprintf("is %s slower (%s)", format.Percent(j.Latency.Estimate), interval(j.Latency))
	}
}

func (t *trial) failures() string {
	base, head := &t.series.Base, &t.series.Head
	phrase, onBase, onHead := "fails %s of requests", base.Failed(), head.Failed()
	switch t.judgement.Class {
	case report.Throttling:
		phrase, onBase, onHead = "answers 429 to %s of requests", base.Throttled, head.Throttled
	case report.Timeouts:
		phrase, onBase, onHead = "times out or gives no answer on %s of requests", base.TimedOut, head.TimedOut
	}
	clause := fmt.Sprintf(phrase, format.Percent(head.Share(onHead)))
	if t.New {
		return "is new, and " + clause
	}
	return fmt.Sprintf("%s, against %s on base", clause, format.Percent(base.Share(onBase)))
}

func (t *trial) pass(row report.Endpoint, thresholds config.Thresholds) string {
	j := t.judgement
	switch {
	case t.New:
		return fmt.Sprintf("is new, so it was measured alone: %s of %s succeeded, with a median of %s",
			format.Thousands(t.series.Head.Succeeded), format.Count(row.Head.Requests, "request"), format.MS(row.Head.P50))
	case j.Improved && j.By == stats.Failures:
		return t.failures()
	case j.Improved:
		return fmt.Sprintf("is %s faster (%s)", format.Percent(-j.Latency.Estimate), interval(j.Latency))
	case j.Latency == nil:
		return t.failures()
	}
	clause := fmt.Sprintf("shows no slowdown above %s (%s in p95)", ceiling(j.Latency, thresholds.Latency), ceiling(j.Tail, thresholds.Tail))
	if t.excused > 0 && j.Latency.Estimate > thresholds.Latency && j.Latency.Low > 0 {
		clause = fmt.Sprintf("is %s slower (%s), as %s to every request may explain", format.Percent(j.Latency.Estimate), interval(j.Latency), addedQueries(t.ExtraQueries))
	}
	if t.series.Head.Failed() == 0 {
		return fmt.Sprintf("%s, and no failure in %s", clause, format.Count(row.Head.Requests, "request"))
	}
	return fmt.Sprintf("%s, and %s", clause, t.failures())
}

func addedQueries(count int) string {
	if count == 1 {
		return "the query that head adds"
	}
	return fmt.Sprintf("the %d queries that head adds", count)
}

func (t *trial) doubt(row report.Endpoint) string {
	const remedy = "a quieter machine or a longer `load.max_duration` would settle it"
	if t.leftForFailure() {
		return fmt.Sprintf("was left without a verdict after %s, since the run had already failed", format.Count(row.Head.Requests, "request"))
	}
	switch j := t.judgement; j.By {
	case stats.Failures:
		return fmt.Sprintf("%s, which may be chance: only a rise of about %s of requests could have been seen; a longer `load.max_duration` would settle it",
			t.failures(), format.Percent(j.Errors.High-j.Errors.Estimate))
	case stats.Typical:
		return fmt.Sprintf("varies too much to call (%s): only a change of about %s could have been seen; %s",
			interval(j.Latency), resolution(j.Latency), remedy)
	case stats.Tail:
		return fmt.Sprintf("varies too much in p95 to call (%s): only a change of about %s could have been seen; %s",
			interval(j.Tail), resolution(j.Tail), remedy)
	case stats.BudgetP50:
		return fmt.Sprintf("has a median of %s, too close to its budget of %s to call", format.MS(row.Head.P50), t.Budget.P50)
	case stats.BudgetP95:
		return fmt.Sprintf("has a p95 of %s, too close to its budget of %s to call", format.MS(row.Head.P95), t.Budget.P95)
	default:
		return t.lackOfEvidence(row)
	}
}

func (t *trial) lackOfEvidence(row report.Endpoint) string {
	base, head := &t.series.Base, &t.series.Head
	if t.onlyCrowded || t.crowd != nil && t.emptyPairs == 0 && head.Failed() == 0 {
		return "fills the service's queue, which can hide a wait, and the time ran out before it was timed with one user; raise or remove `load.max_duration`"
	}
	if t.series.Pairs() == 0 {
		return "was not measured: the time ran out first; raise or remove `load.max_duration`"
	}
	if t.emptyPairs > 0 && t.problem != "" {
		return "could not be exercised: " + t.problem
	}
	counts := fmt.Sprintf("%d of %d requests succeeded on head", head.Succeeded, row.Head.Requests)
	if !t.New {
		counts += fmt.Sprintf(" and %d of %d on base", base.Succeeded, row.Base.Requests)
	}
	if reply := t.replies.dominant(); reply != nil && head.Failed() > head.Succeeded {
		return fmt.Sprintf("has too few successes for any change to be seen: %s; head %s", counts, reply.clause())
	}
	return fmt.Sprintf("has too few samples for any change to be seen: %s, in %d of the %d pairs of rounds that it takes; raise `load.max_duration`",
		counts, min(t.series.Pairs(), stats.FewestPairs), stats.FewestPairs)
}

// whileLoading is a clause that names the endpoints that were loaded together with one.
func whileLoading(endpoints []string) string {
	quoted := make([]string, len(endpoints))
	for i, name := range endpoints {
		quoted[i] = format.Quote(name)
	}
	if len(quoted) == 1 {
		return "when " + quoted[0] + " is under load too"
	}
	return "when " + strings.Join(quoted, ", ") + " are under load too"
}

// clause says what a side answered, in its own words.
func (r Reply) clause() string {
	switch {
	case r.Status == 0:
		return "gave no answer: " + format.Quote(r.Body)
	case strings.TrimSpace(r.Body) == "":
		return fmt.Sprintf("answered %d", r.Status)
	default:
		return fmt.Sprintf("answered %d: %s", r.Status, format.Quote(r.Body))
	}
}

func interval(c *report.Change) string { return format.Signed(c.Low) + " to " + format.Signed(c.High) }

// ceiling is the slowdown that a pass rules out. It claims no less than the threshold, since the
// interval is that of one pair of processes and leaves out their luck.
func ceiling(c *report.Change, threshold float64) string {
	return format.Percent(max(c.High, threshold))
}

// resolution is the smallest change whose interval would have left out zero.
func resolution(c *report.Change) string { return format.Percent((1+c.High)/(1+c.Estimate) - 1) }
