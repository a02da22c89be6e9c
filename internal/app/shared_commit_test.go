package app

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

// twin opens a pull request from the branch of pull request 1 into another, and returns its run.
func (w *world) twin(base string) *walk {
	w.t.Helper()
	w.commit(base, nil)
	_, opened, err := w.Open(githubtest.Pull{Branch: "topic", Base: base})
	w.check(err)
	w.deliver(opened)
	return w.nextWalk()
}

func (w *world) abandon(number int) {
	w.t.Helper()
	w.deliver(w.Change(number, "closed", func(p *githubtest.Pull) { p.Closed = true }))
}

func TestCheckShowsTheWorstResultAtItsCommit(t *testing.T) {
	w := scripted(t)
	first := w.open()
	w.expectChecks("in_progress")
	w.twin("release").finish(report.Pass)
	w.await("the second report", func() bool { return len(w.Comments(2)) == 1 })
	w.expectChecks("in_progress", "in_progress")
	expectParts(t, w.Checks()[1].Output.Title, "Waiting for the run of #1")

	first.finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks("failure", "failure")
	expectParts(t, w.Checks()[1].Output.Title, "From #1", "/orders")
	expectParts(t, w.Comments(2)[0].Body, "Pass")

	// The closed one's check is still the latest, and so the one that GitHub goes by.
	w.abandon(2)
	w.expectChecks("failure", "failure")
	w.say(githubtest.Writer, "/loadtest accept worth it")
	w.expectChecks("success", "success")
}

func TestPullRequestThatLeavesACommitNoLongerCounts(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression)
	w.expectChecks("failure")
	w.twin("release").finish(report.Pass)
	w.expectChecks("failure", "failure")
	w.abandon(1)
	w.expectChecks("failure", "success")

	// A cancelled run's check would block the pull request that remains.
	w.twin("hotfix")
	w.expectChecks("failure", "success", "in_progress")
	w.abandon(3)
	w.expectChecks("failure", "success", "success")

	w.twin("next").finish(report.Regression)
	w.expectChecks("failure", "failure", "failure", "failure")
	w.commit("topic", nil)
	pushed, err := w.Synchronize(4)
	w.check(err)
	w.deliver(pushed)
	w.expectChecks("failure", "success", "cancelled", "success", "in_progress")
}

func TestPullRequestThatWasClosedUnheardNoLongerCounts(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression)
	w.expectChecks("failure")
	w.Change(1, "closed", func(p *githubtest.Pull) { p.Closed = true })
	w.twin("release").finish(report.Pass)
	w.expectChecks("failure", "success")
}
