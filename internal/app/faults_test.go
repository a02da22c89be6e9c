package app

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/host/disk"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// unstarted returns a world for a parallel test that has more to set up.
func unstarted(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, map[string]string{".loadgate.yml": "service: {start: ./app}\n"})
}

func TestShutdownHandsTheRunBack(t *testing.T) {
	w := scripted(t)
	run := w.open()
	base := run.Base
	w.commit("main", nil)
	// More often than a failing run is tried.
	for seq := range 4 {
		w.check(run.journal.Append(t.Context(), record(seq)))
		w.stop()
		w.start()
		run = w.nextWalk()
	}
	if records, err := run.journal.Records(t.Context()); err != nil || len(records) != 4 || run.Base != base {
		t.Errorf("resumed with %d records (%v) on base %s, want 4 on %s", len(records), err, run.Base, base)
	}
	run.finish(report.Pass)
	w.expectChecks("success")
	expectParts(t, w.Checks()[0].Output.Summary, "\nloadgate runs verify "+run.RunID+" --length 4 --hash ab03\n")
}

func TestRunWhoseWorkersKeepDyingEndsInAFailedCheck(t *testing.T) {
	w := unstarted(t)
	w.start()
	for attempt, run := 1, w.open(); ; attempt, run = attempt+1, w.nextWalk() {
		// This is what a killed worker leaves behind: a running run that nobody renews.
		_, err := w.db.Exec(t.Context(), `UPDATE runs SET epoch = epoch + 1, lease_until = now()`)
		w.check(err)
		run.finish(report.Pass)
		if attempt == 3 {
			break
		}
	}
	w.expectChecks("failure")
	w.expectReport("stopped answering")
}

func TestRunThatKeepsBreakingEndsInAFailedCheck(t *testing.T) {
	w := unstarted(t)
	w.start()
	w.open().outcome <- outcome{panics: true}
	for range 2 {
		w.nextWalk().outcome <- outcome{err: errors.New("no space left on device")}
	}
	w.expectChecks("failure")
	w.expectReport("no space left on device")
}

func TestUnknownBaseEndsInAFailedCheck(t *testing.T) {
	w := unstarted(t)
	w.start()
	head, opened := w.draft(githubtest.Pull{Base: "gone"})
	w.deliver(opened)
	w.expectChecks("failure")
	w.expectReport("refs/heads/gone", head[:7])
}

func TestFullDiskEndsInAFailedCheckAndEmptiesTheCaches(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.full.Store(true)
	if err := run.journal.Append(t.Context(), record(0)); !errors.Is(err, disk.ErrFull) {
		t.Errorf("a step that ended on a full disk was journalled: %v", err)
	}
	w.expectChecks("failure")
	w.expectReport("disk is full")
	if _, err := os.Stat(run.Repo); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the mirror was kept: %v", err)
	}

	w.full.Store(false)
	w.deliver(w.Rerun(w.Checks()[0]))
	w.nextWalk().finish(report.Pass)
	w.expectChecks("failure", "success")
}

func TestLastAttemptHasTheServerToItself(t *testing.T) {
	w := scripted(t, "LOADGATE_WORKERS=0")
	w.another()
	w.expectChecks("queued")
	w.another()
	w.expectChecks("queued", "queued")
	w.exec(`UPDATE runs SET attempts = 2`)
	w.environ = append(w.environ, "LOADGATE_WORKERS=2")
	w.start()
	first := w.nextWalk()
	w.expectChecks("in_progress", "queued")
	first.finish(report.Pass)
	w.nextWalk().finish(report.Pass)
	w.expectChecks("success", "success")
}

func TestOwnPostgresIsStartedAgain(t *testing.T) {
	w := scripted(t, "LOADGATE_DATABASE_URL=")
	run := w.open()
	text, err := os.ReadFile(filepath.Join(w.dataDir, "postgres", "data", "postmaster.pid"))
	w.check(err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	w.check(err)
	w.check(syscall.Kill(pid, syscall.SIGKILL))
	w.await("the restart", func() bool { return strings.Contains(w.log.String(), "was started again") })

	// The next server finds the run in the same folder.
	w.stop()
	w.start()
	if resumed := w.nextWalk(); resumed.RunID == run.RunID {
		resumed.finish(report.Pass)
	}
	w.await("one green check", func() bool { return slices.Equal(w.states(), []string{"success"}) })
}

func TestMissedDeliveriesAreRecovered(t *testing.T) {
	w := unstarted(t)
	_, opened := w.draft(githubtest.Pull{})
	w.Miss(opened)
	// Acknowledged by a server with another database, and enough to fill a page.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer elsewhere.Close()
	stale := w.Say(1, githubtest.Writer, "/loadtest help")
	w.Miss(stale)
	for range 100 {
		w.check(w.Deliver(t.Context(), elsewhere.URL, stale))
	}
	w.start()
	w.SetHookURL(w.url + "/webhook")
	w.nextWalk().finish(report.Pass)
	w.expectChecks("success")
	w.expectReplies()

	_, pushed := w.push()
	w.Miss(pushed)
	w.expectChecks("success", "in_progress")
}

func TestGitHubWithoutAListOfDeliveriesIsNoError(t *testing.T) {
	w := unstarted(t)
	w.Intercept(answering("/hook/deliveries", http.StatusNotFound, failing("", "", 0, false)))
	w.start()
	w.await("the notice", func() bool { return strings.Contains(w.log.String(), "does not list") })
	if log := w.log.String(); strings.Contains(log, "could not look for missed") {
		t.Errorf("the log has a warning:\n%s", log)
	}
}

func record(seq int) pipeline.Record {
	return pipeline.Record{Seq: seq, Entry: []byte("{}"), Hash: []byte{0xab, byte(seq)}}
}
