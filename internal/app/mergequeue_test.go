package app

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

// enqueue delivers a pull request's group twice, and returns its run.
func (w *world) enqueue(number int, ahead *githubtest.Group) (*githubtest.Group, *walk) {
	w.t.Helper()
	group, requested, err := w.Enqueue(number, ahead)
	w.check(err)
	w.deliver(requested, requested)
	return &group, w.nextWalk()
}

// quietPull opens a pull request whose own event is never delivered.
func (w *world) quietPull(pull githubtest.Pull) (number int) {
	w.t.Helper()
	w.commit(pull.Branch, map[string]string{pull.Branch + ".go": "package main\n"})
	number, _, err := w.Open(pull)
	w.check(err)
	return number
}

func TestMergeGroupIsHeldAgainstTheTargetBranchAndItsMembersAcceptances(t *testing.T) {
	w := scripted(t)
	first := w.open()
	first.finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks("failure")
	w.say(githubtest.Writer, "/loadtest accept worth it")
	w.expectChecks("success")
	comment := w.expectReport()
	other := w.quietPull(githubtest.Pull{Branch: "other"})

	want := []string{"success"}
	var group *githubtest.Group
	for _, c := range []struct {
		number     int
		behind     bool
		regressed  []string
		conclusion string
	}{
		{other, false, []string{"/orders"}, "failure"},
		{1, false, []string{"/orders"}, "success"},
		{other, true, []string{"/orders"}, "success"},
		{w.quietPull(githubtest.Pull{Branch: "third"}), true, []string{"/orders", "/quotes"}, "failure"},
	} {
		if !c.behind {
			group = nil
		}
		var run *walk
		group, run = w.enqueue(c.number, group)
		if run.Head != group.Head || run.Base != first.Base || run.PullRequest.BaseBranch != "main" || run.PullRequest.Fork {
			t.Errorf("the group %+v ran as %s to %s, with %+v", group, run.Base, run.Head, run.PullRequest)
		}
		run.finish(report.Regression, regressing(0.3, c.regressed...))
		want = append(want, c.conclusion)
		w.expectChecks(want...)
	}
	if w.expectReport().Body != comment.Body || len(w.Comments(other)) != 0 {
		t.Error("a merge group wrote a comment")
	}

	w.deliver(w.Rerun(w.Checks()[4]))
	run := w.nextWalk()
	destroyed, err := w.Dequeue(*group)
	w.check(err)
	w.deliver(destroyed)
	w.expectChecks(append(want, "cancelled")...)
	w.await("the run stop", func() bool { return run.ctx.Err() != nil })
}

func TestMergeGroupWithAForksCommitRunsWithoutSecrets(t *testing.T) {
	w := scripted(t, grantsFile(t), "SHOP_KEY=granted")
	expect := func(what string, run *walk, fork bool, labels int) {
		t.Helper()
		if _, ok := run.Secret("API_KEY"); ok == fork || run.PullRequest.Fork != fork || len(run.PullRequest.Labels) != labels {
			t.Errorf("%s: got the secret: %t, as %+v", what, ok, run.PullRequest)
		}
		run.finish(report.Pass)
	}
	fork := w.quietPull(githubtest.Pull{Branch: "fork", Fork: true, Labels: []string{"no-load"}})
	ahead, run := w.enqueue(fork, nil)
	expect("the fork's", run, true, 1)
	ahead, run = w.enqueue(w.quietPull(githubtest.Pull{Branch: "second"}), ahead)
	expect("behind the fork's", run, true, 0)

	w.git("", "update-ref", "refs/heads/main", ahead.Base)
	w.Change(fork, "closed", func(p *githubtest.Pull) { p.Closed, p.Merged = true, true })
	ahead, run = w.enqueue(w.quietPull(githubtest.Pull{Branch: "third", Labels: []string{"no-load"}}), ahead)
	expect("once the fork's is merged", run, false, 0)

	unheardOf, _, err := w.Enqueue(w.quietPull(githubtest.Pull{Branch: "fourth", Fork: true}), ahead)
	w.check(err)
	_, run = w.enqueue(w.quietPull(githubtest.Pull{Branch: "fifth", Labels: []string{"no-load"}}), &unheardOf)
	expect("behind a group whose event was lost", run, true, 0)
}
