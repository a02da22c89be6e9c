package store

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
	"github.com/loadgate/loadgate/webhook"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var migrated = pgtest.Template(func(ctx context.Context, url string) error {
	store, err := Open(ctx, url)
	if err == nil {
		store.Close()
	}
	return err
})

var pushed = webhook.Delivery{
	ID: "d-1", Event: "pull_request", Kind: webhook.Pushed, PullRequest: 1, Commit: strings.Repeat("a", 40),
	Repository: webhook.Repository{ID: 1, InstallationID: 1, FullName: "acme/orders"},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Store {
	t.Helper()
	t.Parallel()
	s, err := Open(t.Context(), migrated(t))
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func with(result report.Report) func(Change) (report.Report, error) {
	return func(Change) (report.Report, error) { return result, nil }
}

func (s *Store) count(t *testing.T, rows string) (n int) {
	t.Helper()
	check(t, s.pool.QueryRow(t.Context(), `SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

func (s *Store) exec(t *testing.T, statement string) {
	t.Helper()
	_, err := s.pool.Exec(t.Context(), statement)
	check(t, err)
}

func (s *Store) queueRun(t *testing.T) (runID string) {
	t.Helper()
	_, err := s.Deliveries.Accept(t.Context(), pushed)
	check(t, err)
	request, _, err := s.Requests.Next(t.Context(), 1)
	check(t, err)
	check(t, s.Requests.Settle(t.Context(), request, func(c Change) error { return c.StartRun(t.Context(), request, Start{Head: pushed.Commit}) }))
	return request.RunID
}

func (s *Store) claim(t *testing.T, runID string, term time.Duration) *Lease {
	t.Helper()
	lease, ok, err := s.Queue.Claim(t.Context(), runID, term)
	if !ok {
		t.Fatalf("the run cannot be claimed: %v", err)
	}
	return lease
}

func TestDeliveryRunAndJobAreStoredTogetherAndOnce(t *testing.T) {
	s := open(t)
	expect := func(want int) {
		t.Helper()
		for _, table := range []string{"deliveries", "runs", "river_job"} {
			if got := s.count(t, table); got != want {
				t.Errorf("%s has %d rows, want %d", table, got, want)
			}
		}
	}
	s.exec(t, `ALTER TABLE river_job ADD CONSTRAINT broken CHECK (false)`)
	if _, err := s.Deliveries.Accept(t.Context(), pushed); err == nil {
		t.Fatal("Accept succeeded with no job")
	}
	expect(0)

	s.exec(t, `ALTER TABLE river_job DROP CONSTRAINT broken`)
	for _, want := range []bool{false, true} {
		if repeated, err := s.Deliveries.Accept(t.Context(), pushed); err != nil || repeated != want {
			t.Fatalf("Accept = %v, %v; want %v", repeated, err, want)
		}
		expect(1)
	}
}

func TestLostLeaseWritesNothing(t *testing.T) {
	s, ctx := open(t), t.Context()
	runID := s.queueRun(t)
	old := s.claim(t, runID, -time.Second)
	first := pipeline.Record{Seq: 0, Entry: []byte("{\"b\":  1, \"a\": \"\x00\xff\"}"), Hash: []byte{1}}
	check(t, old.Append(ctx, first))
	if _, ok, _ := s.Queue.Claim(ctx, runID, time.Minute); ok {
		t.Fatal("a run was claimed twice")
	}

	seized, err := s.Queue.SeizeLapsed(ctx, time.Minute)
	if err != nil || len(seized) != 1 {
		t.Fatalf("SeizeLapsed = %v, %v", seized, err)
	}
	check(t, seized[0].Retry(ctx, 0))
	current := s.claim(t, runID, time.Minute)
	if seized, _ := s.Queue.SeizeLapsed(ctx, time.Minute); len(seized) != 0 {
		t.Error("a live lease was seized")
	}

	for name, err := range map[string]error{
		"Append":    old.Append(ctx, pipeline.Record{Seq: 1, Entry: []byte("x"), Hash: []byte{2}}),
		"Renew":     old.Renew(ctx, time.Minute),
		"SetInputs": old.SetInputs(ctx, Inputs{}),
		"SetStep":   old.SetStep(ctx, pipeline.RunTest),
		"Finish":    old.Finish(ctx, with(report.Report{Verdict: report.Pass})),
		"Cancel":    old.Cancel(ctx, "no"),
		"HandBack":  old.HandBack(ctx, 0),
	} {
		if !errors.Is(err, ErrLeaseLost) {
			t.Errorf("%s with a lost lease: %v", name, err)
		}
	}
	records, err := current.Records(ctx)
	check(t, err)
	if diff := cmp.Diff([]pipeline.Record{first}, records); diff != "" {
		t.Errorf("journal (-want +got):\n%s", diff)
	}

	check(t, current.Finish(ctx, with(report.Report{Verdict: report.Error, Log: "a\x00b"})))
	if run, _, err := s.Runs.Get(ctx, runID); err != nil || run.Report.Log != "a\x00b" || run.Attempts != 2 {
		t.Errorf("Run = %+v, %v", run, err)
	}
}

func TestJobsOfADeadServerAreReplaced(t *testing.T) {
	s := open(t)
	s.queueRun(t)
	const waiting = `river_job WHERE state = 'available'`
	before := s.count(t, waiting)
	check(t, s.Upkeep.ReplaceLostJobs(t.Context(), time.Minute))
	if got := s.count(t, waiting); got != before {
		t.Fatalf("%d jobs were added while nothing was stuck", got-before)
	}

	s.exec(t, `UPDATE river_job SET state = 'running', attempt = 1, attempted_at = now() - interval '2 minutes'`)
	s.exec(t, `UPDATE pulls SET changed_at = now() - interval '2 minutes', nudged_at = now() - interval '2 minutes'`)
	for range 2 {
		check(t, s.Upkeep.ReplaceLostJobs(t.Context(), time.Minute))
		for _, kind := range []string{"publish", "triage"} {
			if got := s.count(t, waiting+` AND kind = '`+kind+`'`); got != 1 {
				t.Errorf("%d %s jobs wait, want 1", got, kind)
			}
		}
	}
}

func TestBadURLIsNotQuoted(t *testing.T) {
	if _, err := Open(t.Context(), "postgres://me:hunter2@[bad"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open: %v", err)
	}
}

func TestDeliveryWithoutACloneURLKeepsTheKnownOne(t *testing.T) {
	s, first, second := open(t), pushed, pushed
	first.Repository.CloneURL, second.ID = "https://github.test/acme/orders.git", "d-2"
	for _, d := range []webhook.Delivery{first, second} {
		_, err := s.Deliveries.Accept(t.Context(), d)
		check(t, err)
	}
	if pull, err := s.Pulls.Get(t.Context(), 1); err != nil || pull.Repository != first.Repository {
		t.Errorf("Pull = %+v, %v", pull, err)
	}
}
