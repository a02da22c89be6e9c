package app

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const workerToken = "a-token-for-the-workers"

// asWorker returns the environment with nothing of the App in it.
func asWorker(environ []string, receiverURL string) []string {
	return append(slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return strings.HasPrefix(entry, "LOADGATE_GITHUB_") }),
		"LOADGATE_ROLE=worker", "LOADGATE_RECEIVER_URL="+receiverURL, "LOADGATE_WORKER_TOKEN="+workerToken)
}

func TestWorkerRunsOnAReadTokenFromTheReceiver(t *testing.T) {
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	var tokens sync.Map
	outage := failing("POST", "/access_tokens", 2, false)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, token, ok := r.BasicAuth(); ok {
			tokens.Store(token, true)
		}
		outage(rw, r, next)
	})
	head, opened := w.draft(githubtest.Pull{})
	w.deliver(opened)
	w.expectChecks("queued")
	receiver := keyproxy.Client{URL: w.url, Token: workerToken}
	held := store.Run{ID: w.Checks()[0].ExternalID, Epoch: 1}
	expectNoToken := func(when string, run store.Run) {
		t.Helper()
		if _, err := receiver.ReadToken(t.Context(), run); !errors.Is(err, store.ErrLeaseLost) {
			t.Errorf("a token for a run that is %s: %v", when, err)
		}
	}
	expectNoToken("queued", held)

	w.environ = asWorker(w.environ, w.url)
	w.start()
	run := w.nextWalk()
	w.Deploy(head, "preview", "success", "https://pr-1.test")
	if url, err := run.AwaitDeployment(t.Context(), "preview"); url != "https://pr-1.test" || run.Head != head || w.LiveGitTokens() != 0 {
		t.Errorf("ran %s with the deployment %q (%v), leaving %d tokens", run.Head, url, err, w.LiveGitTokens())
	}
	expectNoToken("another worker's", store.Run{ID: held.ID, Epoch: 99})
	expectNoToken("unknown", store.Run{ID: "none", Epoch: 1})
	if _, err := (keyproxy.Client{URL: receiver.URL, Token: "another"}).ReadToken(t.Context(), held); err == nil || !strings.Contains(err.Error(), "refuses") {
		t.Errorf("a token for a stranger: %v", err)
	}
	if err := w.Deliver(t.Context(), w.url+"/webhook", opened); err == nil {
		t.Error("the worker took a delivery")
	}
	run.finish(report.Pass)
	w.expectChecks("success")
	expectNoToken("over", held)

	fetches := 0
	for token := range tokens.Range {
		if fetches++; strings.Contains(w.log.String(), token.(string)) {
			t.Error("a token is in the log")
		}
	}
	if fetches == 0 {
		t.Error("git sent no token")
	}

	settings, err := ReadSettings(append(w.environ, "LOADGATE_WORKER_TOKEN=not-the-receivers-token"), w.dataDir)
	w.check(err)
	if err := New(settings, slog.New(slog.DiscardHandler)).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "LOADGATE_WORKER_TOKEN") {
		t.Errorf("a worker with the wrong token: %v", err)
	}
}

func TestBadWorkerSettingsAreNamed(t *testing.T) {
	good := asWorker([]string{"LOADGATE_DATABASE_URL=postgres://db/loadgate"}, "http://receiver:8080/")
	if _, err := ReadSettings(good, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for _, variable := range []string{
		"LOADGATE_GITHUB_PRIVATE_KEY_FILE=app.pem", "LOADGATE_DATABASE_URL=", "LOADGATE_RECEIVER_URL=receiver:8080",
		"LOADGATE_WORKER_TOKEN=", "LOADGATE_WORKERS=0",
	} {
		name, _, _ := strings.Cut(variable, "=")
		if _, err := ReadSettings(slices.Concat(good, []string{variable}), t.TempDir()); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: %v", variable, err)
		}
	}
}

func TestOnlyListedOwnersAreServed(t *testing.T) {
	w := scripted(t, "LOADGATE_OWNERS=acme-labs, acm")
	_, opened := w.draft(githubtest.Pull{})
	w.deliver(opened)
	w.expectChecks()
	w.stop()

	w.environ = append(w.environ, "LOADGATE_OWNERS=other,ACME")
	w.start()
	w.deliver(opened)
	w.expectChecks("in_progress")
}

func TestLogsAndMetricsFollowARun(t *testing.T) {
	w := scripted(t, "LOADGATE_LOG_FORMAT=json", "LOADGATE_WORKERS=1")
	_, opened := w.draft(githubtest.Pull{})
	w.deliver(opened)
	run := w.nextWalk()
	w.expectChecks("in_progress")
	w.another()
	w.expectChecks("in_progress", "queued")
	page := w.metrics()
	expectParts(t, page, "\nloadgate_queue_depth 1\n", `loadgate_runs{status="running"} 1`, `loadgate_deliveries_total{outcome="accepted"} 2`,
		`loadgate_github_rate_limit_remaining{installation="77"} 4999`)

	run.OnStep(pipeline.RunTest)
	run.finish(report.Regression)
	w.expectChecks("failure", "in_progress")
	w.await("the verdict counted", func() bool {
		page = w.metrics()
		return strings.Contains(page, `loadgate_verdicts_reached_total{verdict="regression"} 1`)
	})
	expectParts(t, page, `loadgate_verdicts{verdict="regression"} 1`, `loadgate_step_duration_seconds_count{step="run_test"} 1`)

	var messages []string
	for lines := json.NewDecoder(strings.NewReader(w.log.String())); ; {
		var line struct{ Msg, Run, Delivery string }
		err := lines.Decode(&line)
		if errors.Is(err, io.EOF) {
			break
		}
		if w.check(err); line.Run == run.RunID && line.Delivery == opened.ID() {
			messages = append(messages, line.Msg)
		}
	}
	expectParts(t, strings.Join(messages, "\n"), "run started", "step ended", "run ended", "check concluded")
}

func TestRetentionPrunesRunsAndMirrorsThatAreNotInUse(t *testing.T) {
	w := scripted(t, "LOADGATE_RETENTION=1s")
	idle := w.dataDir + "/mirrors/5.git"
	run := w.open()
	w.check(os.MkdirAll(idle+"/objects", 0o700))
	gone := func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	}
	w.await("the idle mirror go", func() bool { return gone(idle) })
	if gone(run.Repo) {
		t.Error("a mirror was pruned under its run")
	}
	run.finish(report.Pass)
	w.await("the run and its mirror go", func() bool {
		var kept bool
		w.check(w.db.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM runs)`).Scan(&kept))
		return !kept && gone(run.Repo)
	})
	w.expectChecks("success")
	w.expectReport("Pass")
}

func TestWorkerStartedWithOnceTakesOneRun(t *testing.T) {
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	for _, want := range [][]string{{"queued"}, {"queued", "queued"}} {
		w.another()
		w.expectChecks(want...)
	}
	settings, err := ReadSettings(asWorker(w.environ, w.url), w.dataDir)
	w.check(errors.Join(err, settings.Once()))
	// The third finds the queue empty.
	for _, want := range [][]string{{"success", "queued"}, {"success", "success"}, {"success", "success"}} {
		s := New(settings, slog.New(slog.DiscardHandler))
		s.walk = func(context.Context, pipeline.Journal, run.Options) (report.Report, error) {
			return report.Report{Verdict: report.Pass}, nil
		}
		w.check(s.Run(t.Context()))
		w.expectChecks(want...)
	}

	settings, err = ReadSettings(w.environ, w.dataDir)
	if w.check(err); settings.Once() == nil {
		t.Error("a receiver may run with --once")
	}
}
