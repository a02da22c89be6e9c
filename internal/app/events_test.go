package app

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestCheckGoesFromQueuedToConcluded(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=0")
	head, opened := w.draft(githubtest.Pull{Draft: true, Labels: []string{"api"}})
	tip := w.commit("main", map[string]string{"later.txt": "main has moved on"})
	w.deliver(opened)
	w.expectChecks("queued")

	w.environ = append(w.environ, "LOADGATE_WORKERS=1")
	w.start()
	run := w.nextWalk()
	if pr := run.PullRequest; run.Head != head || run.Base != tip || pr.Number != 1 || !pr.Draft || pr.Fork || !slices.Equal(pr.Labels, []string{"api"}) {
		t.Errorf("the run got %+v and %+v", run.Options, pr)
	}
	if n := w.LiveGitTokens(); n != 0 {
		t.Errorf("%d tokens outlived the fetch", n)
	}
	run.OnStep(pipeline.RunTest)
	w.expectChecks("in_progress")
	expectParts(t, w.Checks()[0].Output.Title, "Measuring")

	run.finish(report.Pass)
	w.expectChecks("success")
	w.expectReport(head[:7])
	if check := w.Checks()[0]; check.Name != "loadgate" || check.Head != head {
		t.Errorf("check = %+v", check)
	}
}

func TestPushCancelsTheOlderRun(t *testing.T) {
	w := scripted(t)
	older := w.open()
	head, pushed := w.push()
	w.deliver(pushed)
	w.nextWalk().finish(report.Regression)
	w.expectChecks("cancelled", "failure")

	older.finish(report.Pass)
	w.stop()
	w.expectChecks("cancelled", "failure")
	w.expectReport(head[:7], "Regression")
}

func TestCancelledRunIsStopped(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.deliver(w.Change(1, "closed", func(p *githubtest.Pull) { p.Closed = true }))
	w.expectChecks("cancelled")
	w.await("the run stop", func() bool { return run.ctx.Err() != nil })
	expectParts(t, w.Checks()[0].Output.Title, "closed")
}

func TestLateAndRepeatedDeliveriesDoNoHarm(t *testing.T) {
	w := scripted(t)
	_, opened := w.draft(githubtest.Pull{})
	closed := w.Change(1, "closed", func(p *githubtest.Pull) { p.Closed = true })
	reopened := w.Change(1, "reopened", func(p *githubtest.Pull) { p.Closed = false })
	head, pushed := w.push()
	samePushAgain, err := w.Synchronize(1)
	w.check(err)

	w.deliver(pushed, pushed)
	run := w.nextWalk()
	w.expectChecks("in_progress")
	w.deliver(samePushAgain, reopened, closed, opened)
	// The first commit gets its one check, and the run goes on.
	w.expectChecks("in_progress", "cancelled")
	run.finish(report.Pass)
	w.expectChecks("success", "cancelled")
	w.expectReport(head[:7])
}

func TestLateRenewalSparesALaterRun(t *testing.T) {
	w := scripted(t)
	w.open()
	ready := w.Change(1, "ready_for_review", func(*githubtest.Pull) {})
	w.say(githubtest.Writer, "/loadtest the checkout flow")
	run := w.nextWalk()
	w.deliver(ready)
	w.expectChecks("cancelled", "in_progress")
	run.finish(report.Pass)
	w.expectChecks("cancelled", "success")
}

func TestLateEventsSpareARerun(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression)
	w.expectChecks("failure")
	late := []githubtest.Event{
		w.Say(1, githubtest.Writer, "/loadtest cancel"),
		w.Say(1, githubtest.Writer, "/loadtest"),
		w.Change(1, "reopened", func(*githubtest.Pull) {}),
		w.Change(1, "ready_for_review", func(*githubtest.Pull) {}),
	}
	w.deliver(w.Rerun(w.Checks()[0]))
	run := w.nextWalk()
	w.deliver(late...)
	w.expectChecks("failure", "in_progress")
	run.finish(report.Pass)
	w.expectChecks("failure", "success")
}

func TestQueuedChecksShowTheirPlaces(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=1")
	first := w.open()
	want := []string{"in_progress"}
	w.expectChecks(want...)
	for place := 1; place <= 2; place++ {
		w.another()
		want = append(want, "queued")
		w.expectChecks(want...)
		expectParts(t, w.Checks()[place].Output.Title, fmt.Sprintf("position %d ", place))
	}
	first.finish(report.Pass)
	w.await("the line move", func() bool { return strings.Contains(w.Checks()[2].Output.Title, "position 1 ") })
}

func TestRepositoryWithoutAnIDIsServed(t *testing.T) {
	w := scripted(t)
	_, opened := w.draft(githubtest.Pull{})
	w.deliver(opened.WithoutRepositoryID())
	w.nextWalk().finish(report.Pass)
	w.expectChecks("success")
}

func TestEventThatIsAheadOfTheAPIStillRuns(t *testing.T) {
	w := scripted(t)
	head, opened := w.draft(githubtest.Pull{})
	var reads atomic.Int32
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/pulls/1") {
			next.ServeHTTP(rw, r)
			return
		}
		switch reads.Add(1) {
		case 1:
			http.NotFound(rw, r)
		case 2:
			_, _ = rw.Write([]byte(`{"state": "open", "head": {"sha": "stale"}, "updated_at": "2020-01-01T00:00:00Z"}`))
		default:
			next.ServeHTTP(rw, r)
		}
	})
	w.deliver(opened)
	if run := w.nextWalk(); run.Head != head {
		t.Errorf("ran %s, want %s", run.Head, head)
	}
}

func TestEachRerunHasOneNewCheck(t *testing.T) {
	w := scripted(t)
	first := w.open()
	first.finish(report.Regression)
	want := []string{"failure"}
	w.expectChecks(want...)
	comment := w.expectReport("Regression")
	release := w.commit("release", nil)

	var run *walk
	for _, event := range []func() githubtest.Event{
		func() githubtest.Event { return w.Rerun(w.Checks()[0]) },
		func() githubtest.Event { return w.RerunAll(first.Head) },
		func() githubtest.Event { return w.Change(1, "ready_for_review", func(*githubtest.Pull) {}) },
		func() githubtest.Event { return w.Change(1, "edited", func(p *githubtest.Pull) { p.Base = "release" }) },
	} {
		w.deliver(event())
		run = w.nextWalk()
		run.finish(report.Pass)
		want = append(want, "success")
		w.expectChecks(want...)
	}
	if run.Base != release {
		t.Errorf("base is %s, want the new target's tip", run.Base)
	}
	if w.expectReport("Pass").ID != comment.ID {
		t.Error("the comment was not edited in place")
	}

	// The button of an earlier commit's check runs nothing.
	w.push()
	w.deliver(w.Rerun(w.Checks()[0]))
	w.expectChecks(want...)
}

func TestOnlySkipLabelsStartARun(t *testing.T) {
	w := scripted(t)
	label := func(labels ...string) {
		w.deliver(w.Change(1, "labeled", func(p *githubtest.Pull) { p.Labels = labels }))
	}
	w.open().finish(report.Regression)
	label("bug")
	w.expectChecks("failure")

	label("bug", "No-Load")
	run := w.nextWalk()
	if !slices.Contains(run.PullRequest.Labels, "No-Load") {
		t.Errorf("labels = %v", run.PullRequest.Labels)
	}
	run.finish(report.Skipped)
	label("No-Load")
	w.expectChecks("failure", "skipped")

	label()
	w.nextWalk().finish(report.Pass)
	w.expectChecks("failure", "skipped", "success")
}
