package app

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestWorkerWhoseRunDoesNotStopIsReplaced(t *testing.T) {
	w := unstarted(t)
	hold := make(chan struct{})
	release := sync.OnceFunc(func() { close(hold) })
	defer release()
	w.walk = func(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
		result, err := w.scriptedWalk(ctx, journal, options)
		if err != nil {
			<-hold
		}
		return result, err
	}
	w.tune = func(s *Server) { s.stopPatience = 100 * time.Millisecond }
	w.environ = append(w.environ, "LOADGATE_WORKERS=1", "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	w.start()
	stuck := w.open()
	w.expectChecks("in_progress")
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Pass)
	w.expectChecks("cancelled", "success")

	_, ready := w.get("/readyz")
	page, _ := w.expectPage("/runs", http.StatusOK, "Authorization", "Bearer "+operatorToken)
	expectParts(t, ready, "1 run did not stop")
	expectParts(t, page, "1 run did not stop")
	expectParts(t, w.metrics(), "loadgate_stuck_runs 1")
	expectParts(t, w.log.String(), `until the server is restarted" run=`+stuck.RunID)

	// Nor does such a run hold up the server's end.
	w.another()
	w.nextWalk()
	w.stop()
	release()
	w.await("the runs stop", func() bool { return strings.Count(w.log.String(), "stopped after all") == 2 })
}

func TestRunWithNothingToTestPassesThoseThatWait(t *testing.T) {
	w := unstarted(t)
	w.commit("main", map[string]string{"openapi.json": oneRoute, ".loadgate.yml": "service: {start: ./app}\n"})
	screened := make(chan int, 2)
	w.tune = func(s *Server) {
		s.trial = func(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
			defer func() { screened <- options.PullRequest.Number }()
			return run.Run(ctx, journal, options)
		}
		s.walk = func(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
			if options.PullRequest.Number == 3 {
				return run.Run(ctx, journal, options)
			}
			return w.scriptedWalk(ctx, journal, options)
		}
	}
	w.environ = append(w.environ, "LOADGATE_WORKERS=1")
	w.start()
	first := w.open()
	first.OnStep(pipeline.RunTest)
	first.OnProgress("waiting for the machine")
	w.expectChecks("in_progress")
	expectParts(t, w.Checks()[0].Output.Title, "Waiting for the machine")

	for _, change := range []struct{ file, state string }{{"app", "queued"}, {"README.md", "skipped"}} {
		want := append(w.states(), change.state)
		w.commit(change.file, map[string]string{change.file: "changed"})
		number, opened, err := w.Open(githubtest.Pull{Branch: change.file})
		w.check(err)
		w.deliver(opened)
		if got := <-screened; got != number {
			t.Fatalf("pull request %d was screened, want %d", got, number)
		}
		w.expectChecks(want...)
	}

	first.OnProgress("measuring")
	w.expectChecks("in_progress", "queued", "skipped")
	expectParts(t, w.Checks()[0].Output.Title, "Measuring")
	first.finish(report.Pass)
	w.nextWalk().finish(report.Pass)
	w.expectChecks("success", "success", "skipped")
}
