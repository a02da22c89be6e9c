package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/worker"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/report"
)

// aDayPasses makes the repository due, and waits until the server has looked at it.
func (w *world) aDayPasses() {
	w.t.Helper()
	w.exec(`UPDATE repositories SET sweep_checked_at = now() - interval '25 hours'`)
	w.await("a look at the default branch", func() bool { return w.count(`repositories WHERE sweep_checked_at > now() - interval '1 hour'`) == 1 })
}

// expectNoSweep makes the repository due, and gives the server's chore time to come by twice.
func (w *world) expectNoSweep() {
	w.t.Helper()
	before := w.count(`runs WHERE sweep`)
	w.exec(`UPDATE repositories SET sweep_checked_at = now() - interval '25 hours'`)
	time.Sleep(2200 * time.Millisecond)
	if after := w.count(`runs WHERE sweep`); after != before {
		w.t.Fatalf("%d sweeps, want %d", after, before)
	}
}

func (w *world) nextSweep() *walk {
	w.t.Helper()
	run := w.nextWalk()
	if !run.Sweep || run.Base != run.Head {
		w.t.Fatalf("the run of #%d started, from %s to %s, and not a sweep", run.PullRequest.Number, run.Base, run.Head)
	}
	return run
}

func mapped(r *report.Report) {
	r.Sweep = &report.Sweep{Mapped: 2, Complete: true, Merged: []report.Merge{{PullRequest: 41, Title: "Ask @everyone"}}}
	r.Uses = []report.Uses{{Method: "GET", Path: "/orders", Reads: []string{"order_lines"}}}
}

func TestDefaultBranchIsSweptWhenItHasMoved(t *testing.T) {
	w := scripted(t, "LOADGATE_PUBLIC_URL="+publicURL, "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	w.open().finish(report.Pass)
	w.expectChecks("success")
	tip := w.commit("main", map[string]string{"a.go": "package main\n"})
	w.aDayPasses()
	sweep := w.nextSweep()
	if sweep.Head != tip || sweep.Memory == nil || sweep.PullRequest.Fork || sweep.Scope == "" {
		t.Errorf("the sweep of %s has the options %+v", tip, sweep.Options)
	}
	w.expectChecks("success")
	sweep.finish(report.Regression, mapped)
	w.expectChecks("success", "neutral")
	check := w.Checks()[1]
	if check.Name != "loadgate sweep" || check.Head != tip {
		t.Errorf("the check is %q, on %s", check.Name, check.Head)
	}
	expectParts(t, check.Output.Summary, "The sweep mapped 2 endpoints", "- #41 Ask `@everyone`", "`GET /orders` reads `order_lines`")
	page, _ := w.expectPage(strings.TrimPrefix(check.DetailsURL, publicURL), http.StatusOK)
	expectParts(t, page, "<span>sweep</span>", `/pull/41">#41</a>`, "<b>order_lines</b>")
	w.expectReport()

	w.expectNoSweep()
	w.deliver(w.Rerun(check))
	w.nextSweep().finish(report.Skipped)
	w.await("the sweep's end", func() bool { return w.count(`runs WHERE sweep AND check_closed`) == 2 })
	// One that mapped nothing has nothing to say.
	w.expectChecks("success", "neutral")

	tip = w.commit("main", map[string]string{"b.go": "package main\n"})
	w.aDayPasses()
	if sweep := w.nextSweep(); sweep.Head != tip {
		t.Errorf("%s was swept, and not %s", sweep.Head, tip)
	}
}

func TestNoSweepWhenTurnedOffOrNothingStarts(t *testing.T) {
	t.Parallel()
	for every, verdict := range map[string]report.Verdict{"0": report.Pass, "1d": report.Skipped, "2d": report.Pass} {
		t.Run(every, func(t *testing.T) {
			w := scripted(t, "LOADGATE_SWEEP_EVERY="+every)
			w.open().finish(verdict)
			w.await("the run's end", func() bool { return w.count(`runs WHERE status = 'reported'`) == 1 })
			w.expectNoSweep()
		})
	}
}

func TestSweepWaitsBehindPullRequestsAndMakesWayForThem(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=1")
	w.open().finish(report.Pass)
	w.expectChecks("success")
	w.another()
	busy := w.nextWalk()
	w.aDayPasses()
	w.await("a queued sweep", func() bool { return w.count(`runs WHERE sweep`) == 1 })
	later := w.another()
	w.expectChecks("success", "in_progress", "queued")
	busy.finish(report.Pass)
	if busy = w.nextWalk(); busy.PullRequest.Number != later {
		t.Fatalf("the sweep went before #%d, which came after it", later)
	}
	busy.finish(report.Pass)

	sweep := w.nextSweep()
	last := w.another()
	if busy = w.nextWalk(); busy.PullRequest.Number != last || sweep.ctx.Err() == nil {
		t.Fatalf("the sweep did not make way for #%d", last)
	}
	busy.finish(report.Pass)
	if resumed := w.nextSweep(); resumed.RunID != sweep.RunID {
		t.Errorf("the sweep %s went on as %s", sweep.RunID, resumed.RunID)
	}
}

func TestSweepEndsOnAServerThatIsNeverIdle(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=1")
	w.open().finish(report.Pass)
	w.expectChecks("success")
	w.another()
	busy := w.nextWalk()
	waitSevenHours := func() {
		w.aDayPasses()
		w.await("a queued sweep", func() bool { return w.count(`runs WHERE sweep AND status = 'queued'`) == 1 })
		w.exec(`UPDATE runs SET created_at = now() - interval '7 hours' WHERE sweep AND status = 'queued'`)
	}
	waitSevenHours()
	w.another()
	w.another()
	w.expectChecks("success", "in_progress", "queued", "queued")
	busy.finish(report.Pass)
	sweep := w.nextSweep()
	time.Sleep(time.Second) // A sweep that makes way does so within four beats.
	if sweep.ctx.Err() != nil {
		t.Fatal("the overdue sweep made way")
	}
	sweep.finish(report.Pass)

	busy = w.nextWalk()
	w.commit("main", map[string]string{"a.go": "package main\n"})
	waitSevenHours()
	busy.finish(report.Pass)
	if w.nextWalk().Sweep {
		t.Error("two sweeps went ahead of the pull requests within an hour")
	}
}

func TestSweepOfAWorkerThatTakesOneRunMakesWayWhenNoOtherStarts(t *testing.T) {
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	takeOne := func() <-chan error {
		ended, s := make(chan error, 1), w.onceWorker(t.TempDir(), w.scriptedWalk)
		s.beat = 100 * time.Millisecond
		go func() { ended <- s.Run(t.Context()) }()
		return ended
	}
	w.another()
	w.expectChecks("queued")
	ended := takeOne()
	w.nextWalk().finish(report.Pass)
	w.check(<-ended)
	w.aDayPasses()
	w.await("a queued sweep", func() bool { return w.count(`runs WHERE sweep`) == 1 })
	ended = takeOne()
	sweep := w.nextSweep()
	w.another()
	w.expectChecks("success", "queued")
	w.exec(`UPDATE runs SET available_at = now() - interval '5 minutes' WHERE status = 'queued'`)
	w.await("the sweep to stop", func() bool { return sweep.ctx.Err() != nil })
	w.check(<-ended)
}

// onceWorker is a `serve --once` that works for the world's receiver, and has yet to start.
func (w *world) onceWorker(dataDir string, walk worker.Walk) *Server {
	w.t.Helper()
	settings, err := ReadSettings(asWorker(w.environ, w.url), dataDir)
	w.check(errors.Join(err, settings.Once()))
	s := New(settings, slog.New(slog.DiscardHandler))
	s.walk, s.findK6 = walk, func(context.Context) (k6.Program, error) { return k6.Program{}, nil }
	return s
}

func TestSweepMakesWayOnTheMachine(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=2")
	w.open().finish(report.Pass)
	w.expectChecks("success")
	w.aDayPasses()
	sweep := w.nextSweep()
	w.another()
	run := w.nextWalk()
	if sweep.ctx.Err() != nil {
		t.Fatal("the sweep stopped although a worker was free")
	}
	run.OnProgress("waiting for the machine: another run is measuring")
	w.await("the sweep to stop", func() bool { return sweep.ctx.Err() != nil })
}

func TestEdgesExpireWithTheRestOfMemory(t *testing.T) {
	w := scripted(t, "LOADGATE_FORGET_AFTER=2s")
	run := w.open()
	// The edge that is seen in the future stands for one that sweeps go on seeing.
	for table, at := range map[string]time.Time{"old": time.Now(), "fresh": time.Now().Add(time.Hour)} {
		_, err := run.Memory.RecordSweep(t.Context(), usage.Sighting{At: at, Edges: []usage.Edge{{Use: usage.Use{Kind: usage.Reads, Name: table}}}})
		w.check(err)
	}
	w.await("only the fresh edge", func() bool {
		known, err := run.Memory.Usage(t.Context())
		return err == nil && len(known.Edges) == 1 && known.Edges[0].Name == "fresh"
	})
}
