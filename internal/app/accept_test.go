package app

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

// regressing gives a report a regression of that size on each of the paths.
func regressing(change float64, paths ...string) func(*report.Report) {
	return func(r *report.Report) {
		for _, path := range paths {
			r.Endpoints = append(r.Endpoints, report.Endpoint{
				Method: "GET", Path: path, Verdict: report.Regression, Class: report.Latency, Finding: "is slower",
				Latency: &report.Change{Estimate: change, Low: change - 0.02, High: change + 0.02},
			})
		}
	}
}

func TestAcceptanceHoldsUntilTheRegressionGrows(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks("failure")
	w.say(githubtest.Reader, "/loadtest accept please")
	w.say(githubtest.Writer, "/loadtest accept")
	w.expectChecks("failure")
	w.expectReplies("give a reason")

	stale := w.Say(1, githubtest.Writer, "/loadtest accept written before the next push")
	w.say(githubtest.Writer, "/loadtest accept the fraud check is worth it, @everyone")
	w.expectChecks("success")
	w.expectReport("`writer`", "`the fraud check is worth it, @everyone`", "GET /orders")
	expectParts(t, w.Checks()[0].Output.Title, "Accepted by writer")

	want := []string{"success"}
	for _, push := range []struct {
		result           func(*report.Report)
		conclusion, says string
	}{
		{regressing(0.35, "/orders"), "success", "the fraud check"},
		{regressing(0.3, "/orders", "/quotes"), "failure", "is a new regression"},
		{regressing(0.28, "/orders"), "success", "the fraud check"},
		{regressing(0.4, "/orders"), "failure", "has got worse"},
	} {
		_, pushed := w.push()
		w.deliver(pushed)
		next := w.nextWalk()
		if !next.PullRequest.Accepted {
			t.Error("the run was not told of the acceptance, so it may stop at the accepted regression")
		}
		next.finish(report.Regression, push.result)
		want = append(want, push.conclusion)
		w.expectChecks(want...)
		w.expectReport(push.says)
	}
	w.deliver(stale)
	w.expectChecks(want...)
	w.expectReplies("", "older than the newest result")

	w.commit("release", nil)
	w.deliver(w.Change(1, "edited", func(p *githubtest.Pull) { p.Base = "release" }))
	w.nextWalk().finish(report.Regression, regressing(0.3, "/orders"))
	want = append(want, "failure")
	w.expectChecks(want...)
	w.expectReport("another target branch")

	w.another()
	w.nextWalk().finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks(append(want, "failure")...)
}

func TestARunThatEndedEarlyIsMeasuredInFullBeforeItsAcceptanceCounts(t *testing.T) {
	leavingQuotes := func(r *report.Report) {
		r.Endpoints = append(r.Endpoints, report.Endpoint{Method: "GET", Path: "/quotes", Verdict: report.Inconclusive, Obstacle: report.Unreached})
	}
	for conclusion, regressed := range map[string][]string{"success": {"/orders"}, "failure": {"/orders", "/quotes"}} {
		t.Run(conclusion, func(t *testing.T) {
			w := scripted(t)
			w.open().finish(report.Regression, func(r *report.Report) {
				regressing(0.3, "/orders")(r)
				leavingQuotes(r)
			})
			w.expectChecks("failure")
			w.say(githubtest.Writer, "/loadtest accept the fraud check is worth it")
			next := w.nextWalk()
			if !next.PullRequest.Accepted {
				t.Error("the new run was not told of the acceptance, so it would end early too")
			}
			next.finish(report.Regression, regressing(0.3, regressed...))
			w.expectChecks("failure", conclusion)
			w.expectReplies("left other endpoints unmeasured")
		})
	}
}

func TestInconclusiveThatHeadCausedBlocksUntilItIsAccepted(t *testing.T) {
	emptied := func(paths ...string) func(*report.Report) {
		return func(r *report.Report) {
			r.CausedByHead = true
			for _, path := range paths {
				r.Endpoints = append(r.Endpoints, report.Endpoint{
					Method: "GET", Path: path, Verdict: report.Inconclusive, CausedByHead: true, Finding: "lost its content",
					Replies: &report.Replies{Base: "[1]", Head: "[]"},
				})
			}
		}
	}
	w := scripted(t)
	w.open().finish(report.Inconclusive)
	w.expectChecks("neutral")
	w.say(githubtest.Writer, "/loadtest accept it is only noise")
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Inconclusive, emptied("/orders"))
	w.expectChecks("neutral", "action_required")
	w.expectReplies("Nothing was accepted")
	w.expectReport("`/loadtest accept REASON`")

	w.say(githubtest.Writer, "/loadtest accept the list moved")
	w.expectChecks("neutral", "success")
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Inconclusive, emptied("/orders"))
	w.expectChecks("neutral", "success", "success")
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Inconclusive, emptied("/orders", "/quotes"))
	w.expectChecks("neutral", "success", "success", "action_required")
	w.expectReport("does not cover this run")
}
