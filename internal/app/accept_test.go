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
		w.nextWalk().finish(report.Regression, push.result)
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

func TestMergeGroupGetsACheckAndOnlyItsOwnAcceptance(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks("failure")
	w.say(githubtest.Writer, "/loadtest accept worth it")
	w.expectChecks("success")
	comment := w.expectReport()
	other := w.another()
	w.nextWalk().finish(report.Pass)
	w.expectChecks("success", "success")

	want := []string{"success", "success"}
	var ahead *githubtest.Group
	for number, conclusion := range []string{"success", "failure"} {
		group, requested, err := w.Enqueue(number+1, ahead)
		w.check(err)
		w.deliver(requested, requested)
		run := w.nextWalk()
		if run.Head != group.Head || run.Base != group.Base || run.PullRequest.BaseBranch != "main" {
			t.Errorf("the group %+v ran as %s to %s on %q", group, run.Base, run.Head, run.PullRequest.BaseBranch)
		}
		run.finish(report.Regression, regressing(0.3, "/orders"))
		want, ahead = append(want, conclusion), &group
		w.expectChecks(want...)
	}
	if w.expectReport().Body != comment.Body || len(w.Comments(other)) != 1 {
		t.Error("a merge group wrote a comment")
	}

	w.deliver(w.Rerun(w.Checks()[3]))
	run := w.nextWalk()
	destroyed, err := w.Dequeue(*ahead)
	w.check(err)
	w.deliver(destroyed)
	w.expectChecks(append(want, "cancelled")...)
	w.await("the run stop", func() bool { return run.ctx.Err() != nil })
}

func TestMergeGroupOfAForkRunsWithoutSecrets(t *testing.T) {
	w := scripted(t, grantsFile(t), "SHOP_KEY=granted")
	w.draft(githubtest.Pull{Fork: true, Labels: []string{"no-load"}})
	_, requested, err := w.Enqueue(1, nil)
	w.check(err)
	w.deliver(requested)
	run := w.nextWalk()
	if _, ok := run.Secret("API_KEY"); ok || !run.PullRequest.Fork || len(run.PullRequest.Labels) != 1 {
		t.Errorf("the group's run got a secret, or %+v", run.PullRequest)
	}
}
