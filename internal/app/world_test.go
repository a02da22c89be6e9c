package app

import (
	"context"
	"crypto/rand"
	"flag"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/worker"
	"github.com/loadgate/loadgate/internal/host/disk"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, for leases and retries, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(pgtest.Main(m))
}

// world is a server, its database and a stand-in for GitHub.
type world struct {
	*githubtest.GitHub
	t        *testing.T
	environ  []string
	database string
	// db is the test's own way into the database, and connects on first use.
	db      *pgxpool.Pool
	dataDir string
	walk    worker.Walk
	// tune, if set, adjusts each server before it starts.
	tune func(*Server)
	// full makes the disk look full.
	full atomic.Bool
	log  serverLog
	// patience bounds each wait. It is reached only when a test fails.
	patience time.Duration
	// walks gets each run that a scripted server starts.
	walks chan *walk

	url, metricsURL string
	// stop and interrupt end the server as SIGTERM and SIGINT do.
	stop, interrupt func()
}

type serverLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *serverLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

// walk is a run whose outcome the test decides.
type walk struct {
	ctx     context.Context
	journal pipeline.Journal
	run.Options
	outcome chan outcome
}

type outcome struct {
	result report.Report
	err    error
	panics bool
}

// newWorld has the files on main, and a server that has yet to start.
func newWorld(t *testing.T, files map[string]string) *world {
	t.Helper()
	github, err := githubtest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(github.Close)
	w := &world{GitHub: github, t: t, patience: 3 * time.Minute, walks: make(chan *walk, 100)}
	w.database, w.db = emptyDatabase(t)
	w.walk, w.dataDir = w.scriptedWalk, t.TempDir()
	w.environ = slices.Concat(os.Environ(), github.Environ(), []string{
		"LOADGATE_DATABASE_URL=" + w.database, "LOADGATE_LISTEN=127.0.0.1:0", "LOADGATE_METRICS_LISTEN=127.0.0.1:0", "LOADGATE_SANDBOX=off",
		"LOADGATE_MACHINE_LOCK=" + filepath.Join(t.TempDir(), "lock"),
	})
	w.commit("main", files)
	return w
}

// scripted returns a running world, for a parallel test that decides each run's outcome.
func scripted(t *testing.T, variables ...string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, map[string]string{".loadgate.yml": "service: {start: ./app}\nskip: {labels: [no-load]}\n"})
	w.environ = append(w.environ, variables...)
	w.start()
	return w
}

func (w *world) scriptedWalk(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
	run := &walk{ctx: ctx, journal: journal, Options: options, outcome: make(chan outcome, 1)}
	w.walks <- run
	select {
	case end := <-run.outcome:
		if end.panics {
			panic("a bug")
		}
		return end.result, end.err
	case <-ctx.Done():
		return report.Report{}, ctx.Err()
	}
}

func (w *world) start() {
	w.t.Helper()
	settings, err := ReadSettings(w.environ, w.dataDir)
	w.check(err)
	s := New(settings, settings.Logger(io.MultiWriter(w.t.Output(), &w.log)))
	// The lease keeps its length, so that none lapses on a busy machine.
	s.walk, s.beat = w.walk, 100*time.Millisecond
	s.checkDisk = func() error {
		if w.full.Load() {
			return disk.ErrFull
		}
		return nil
	}
	s.trial = func(context.Context, pipeline.Journal, run.Options) (report.Report, error) {
		return report.Report{}, nil
	}
	s.findK6 = func(context.Context) (k6.Program, error) { return k6.Program{}, nil }
	if w.tune != nil {
		w.tune(s)
	}
	ready, ended := make(chan [2]net.Addr, 1), make(chan error, 1)
	s.OnReady = func(public, metrics net.Addr) { ready <- [2]net.Addr{public, metrics} }
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() { ended <- s.Run(ctx) }()
	select {
	case addresses := <-ready:
		w.url, w.metricsURL = "http://"+addresses[0].String(), "http://"+addresses[1].String()
	case err := <-ended:
		cancel(nil)
		w.t.Fatalf("the server did not start: %v", err)
	}
	w.stop = sync.OnceFunc(func() {
		cancel(nil)
		if err := <-ended; err != nil {
			w.t.Errorf("the server stopped with: %v", err)
		}
	})
	w.interrupt = func() {
		cancel(worker.ErrInterrupted)
		w.stop()
	}
	w.t.Cleanup(w.stop)
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) commit(branch string, files map[string]string) string {
	w.t.Helper()
	sha, err := w.Commit(branch, "Change", files)
	w.check(err)
	return sha
}

func (w *world) deliver(events ...githubtest.Event) {
	w.t.Helper()
	for _, event := range events {
		w.check(w.Deliver(w.t.Context(), w.url+"/webhook", event))
	}
}

// draft opens pull request 1, and leaves its event undelivered.
func (w *world) draft(pull githubtest.Pull) (head string, opened githubtest.Event) {
	w.t.Helper()
	pull.Branch = "topic"
	head = w.commit("topic", map[string]string{"app.go": "package main\n"})
	_, opened, err := w.Open(pull)
	w.check(err)
	return head, opened
}

// open opens pull request 1 and returns its run.
func (w *world) open() *walk {
	w.t.Helper()
	_, opened := w.draft(githubtest.Pull{})
	w.deliver(opened)
	return w.nextWalk()
}

// another opens a further pull request.
func (w *world) another() (number int) {
	w.t.Helper()
	branch := "topic-" + rand.Text()
	w.commit(branch, map[string]string{branch + ".go": "package main\n"})
	number, opened, err := w.Open(githubtest.Pull{Branch: branch})
	w.check(err)
	w.deliver(opened)
	return number
}

// push adds a commit to pull request 1, and leaves its event undelivered.
func (w *world) push() (head string, pushed githubtest.Event) {
	w.t.Helper()
	head = w.commit("topic", nil)
	pushed, err := w.Synchronize(1)
	w.check(err)
	return head, pushed
}

func (w *world) say(author, body string) { w.deliver(w.Say(1, author, body)) }

func (w *world) nextWalk() *walk {
	w.t.Helper()
	select {
	case run := <-w.walks:
		return run
	case <-time.After(w.patience):
		w.t.Fatalf("no run started; checks: %v", w.states())
		return nil
	}
}

func (r *walk) finish(verdict report.Verdict, edits ...func(*report.Report)) {
	result := report.Report{Version: report.Version, Verdict: verdict, HeadCommit: r.Head, BaseCommit: r.Base, Policy: report.Policy{Gate: true}}
	for _, edit := range edits {
		edit(&result)
	}
	r.outcome <- outcome{result: result}
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(w.patience); !holds(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("never saw %s; checks: %v; comments: %+v", what, w.states(), w.Comments(1))
		}
	}
}

func (w *world) states() []string {
	var states []string
	for _, c := range w.Checks() {
		if c.Status == "completed" {
			states = append(states, c.Conclusion)
		} else {
			states = append(states, c.Status)
		}
	}
	return states
}

// expectChecks waits until the server has nothing left to decide or publish, and the checks,
// oldest first, have exactly these statuses or conclusions.
func (w *world) expectChecks(want ...string) {
	w.t.Helper()
	w.await("the checks "+strings.Join(want, ", "), func() bool {
		var busy bool
		w.check(w.db.QueryRow(w.t.Context(),
			`SELECT EXISTS (SELECT FROM requests) OR EXISTS (SELECT FROM pulls WHERE published_version < version)`).Scan(&busy))
		return !busy && slices.Equal(w.states(), want)
	})
}

func (w *world) exec(statement string) {
	w.t.Helper()
	_, err := w.db.Exec(w.t.Context(), statement)
	w.check(err)
}

// byBot returns the App's comments on a pull request: the reports, and the replies.
func (w *world) byBot(number int) (reports, replies []githubtest.Comment) {
	for _, c := range w.Comments(number) {
		switch {
		case c.Author != githubtest.Bot:
		case strings.HasPrefix(c.Body, "<!-- loadgate -->"):
			reports = append(reports, c)
		default:
			replies = append(replies, c)
		}
	}
	return reports, replies
}

// expectReport returns pull request 1's only report comment, which must hold each of the parts.
func (w *world) expectReport(parts ...string) githubtest.Comment {
	w.t.Helper()
	reports, _ := w.byBot(1)
	if len(reports) != 1 {
		w.t.Fatalf("%d report comments, want 1: %+v", len(reports), reports)
	}
	expectParts(w.t, reports[0].Body, parts...)
	return reports[0]
}

// expectReplies checks the replies in order, one part for each.
func (w *world) expectReplies(parts ...string) {
	w.t.Helper()
	_, replies := w.byBot(1)
	if len(replies) != len(parts) {
		w.t.Fatalf("%d replies, want %d: %+v", len(replies), len(parts), replies)
	}
	for i, part := range parts {
		expectParts(w.t, replies[i].Body, part)
	}
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
