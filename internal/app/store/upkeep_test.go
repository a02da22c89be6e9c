package store

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
	"github.com/loadgate/loadgate/webhook"
)

const firstVersionRows = `
	INSERT INTO deliveries (id, event) VALUES ('d-1', 'pull_request');
	INSERT INTO pulls (repository_id, number, installation_id, repository, clone_url, comment_id, version)
	VALUES (1, 1, 1, 'acme/orders', 'https://github.test/acme/orders.git', 9, 3);
	INSERT INTO runs (id, pull_id, delivery_id, status, position, head_sha, verdict, report, inputs, check_id, finished_at)
	VALUES ('00000000-0000-0000-0000-000000000001', 1, 'd-0', 'reported', nextval('run_positions'), 'a', 'regression',
		'{"version": 1, "verdict": "regression", "cause": "database is locked"}', '{"base": "b", "policy": {"gate": true}}', 7, now());
	INSERT INTO runs (id, pull_id, delivery_id, status, position, head_sha, job_id)
	VALUES ('00000000-0000-0000-0000-000000000002', 1, 'd-1', 'queued', nextval('run_positions'), 'c', 1);
	INSERT INTO river_job (kind, queue, args, max_attempts) VALUES ('run', 'runs', '{}', 6);
	INSERT INTO journal SELECT id, seq, '{}', int4send(seq) FROM runs, generate_series(0, 2) seq;
	INSERT INTO requests (pull_id, delivery) VALUES (1, '{"id": "d-2", "kind": "commanded", "pull_request": 1}');
	INSERT INTO approvals (pull_id, head_sha, approver) VALUES (1, 'c', 'writer');
	INSERT INTO replies (pull_id, body) VALUES (1, 'Nothing was run')`

func atFirstVersion(t *testing.T) (url string) {
	t.Helper()
	url = pgtest.URL(t)
	pool, err := pgxpool.New(t.Context(), url)
	check(t, err)
	defer pool.Close()
	queue, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	check(t, err)
	_, err = queue.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	check(t, err)
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	tables, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("../../../migrations"))
	check(t, err)
	_, err = tables.UpTo(t.Context(), 1)
	check(t, err)
	_, err = pool.Exec(t.Context(), firstVersionRows)
	check(t, err)
	return url
}

func TestDatabaseOfTheFirstVersionOpensWhole(t *testing.T) {
	ctx := t.Context()
	s, err := Open(ctx, atFirstVersion(t))
	check(t, err)
	defer s.Close()

	if pull, err := s.Pulls.Get(ctx, 1); err != nil || pull.Number != 1 || pull.Group != nil || pull.CommentID != 9 || pull.Published {
		t.Errorf("Pull = %+v, %v", pull, err)
	}
	result, _, err := s.Runs.NewestResult(ctx, 1)
	if err != nil || result.Report.Cause != "database is locked" || result.Inputs.Base != "b" || result.Check.ID != 7 || result.JournalLength != 3 || result.JournalHash[3] != 2 {
		t.Errorf("NewestResult = %+v, %v", result, err)
	}
	if records, err := s.next(t).Records(ctx); err != nil || len(records) != 3 {
		t.Errorf("the queued run resumes with %d records: %v", len(records), err)
	}
	if request, _, err := s.Requests.Next(ctx, 1); err != nil || request.Delivery.ID != "d-2" {
		t.Errorf("NextRequest = %+v, %v", request, err)
	}
	if repeated, err := s.Deliveries.Accept(ctx, pushed); !repeated {
		t.Errorf("a known delivery was taken again: %v", err)
	}
	if approved, _ := s.Requests.Approved(ctx, 1, "c"); !approved || s.count(t, "replies") != 1 {
		t.Error("an approval or a reply was lost")
	}
}

func TestPruneSparesWhatIsStillNeeded(t *testing.T) {
	s, ctx := open(t), t.Context()
	for number := 1; number <= 4; number++ {
		s.queue(t, 1, number)
		lease := s.next(t)
		check(t, lease.Append(ctx, pipeline.Record{Entry: []byte("{}"), Hash: []byte{1}}))
		if number < 4 {
			check(t, lease.Finish(ctx, with(report.Report{Verdict: report.Pass})))
		}
	}
	// The first is published, the second accepted too, the third unpublished, and the fourth still runs.
	s.exec(t, `UPDATE pulls SET published_version = version WHERE number <> 3; INSERT INTO acceptances VALUES (2, '{}')`)
	for _, c := range []struct {
		days                    int
		runs, pulls, deliveries int
	}{{0, 4, 4, 4}, {2, 2, 4, 4}, {8, 1, 2, 0}} {
		_, err := s.pool.Exec(ctx, `
			WITH r AS (UPDATE runs SET finished_at = finished_at - $1::interval), p AS (UPDATE pulls SET changed_at = now() - $1::interval)
			UPDATE deliveries SET received_at = now() - $1::interval`, time.Duration(c.days)*24*time.Hour)
		check(t, err)
		_, err = s.Upkeep.Prune(ctx, 24*time.Hour)
		check(t, err)
		got := [4]int{s.count(t, "runs"), s.count(t, "journal"), s.count(t, "pulls"), s.count(t, "deliveries")}
		if want := [4]int{c.runs, c.runs, c.pulls, c.deliveries}; got != want {
			t.Errorf("after %d days the runs, journals, pulls and deliveries are %v, want %v", c.days, got, want)
		}
	}
}

func TestAcceptanceDuringPublishingIsPublishedToo(t *testing.T) {
	s, ctx := open(t), t.Context()
	lease := s.claim(t, s.queueRun(t), time.Minute)
	check(t, lease.Finish(ctx, with(report.Report{Verdict: report.Regression})))
	seen, _, err := s.Runs.NewestResult(ctx, 1)
	check(t, err)

	s.exec(t, `INSERT INTO requests (pull_id, delivery) VALUES (1, '{}')`)
	request, _, err := s.Requests.Next(ctx, 1)
	check(t, err)
	check(t, s.Requests.Settle(ctx, request, func(c Change) error { return c.MarkAccepted(ctx, seen.ID, report.Acceptance{By: "writer"}) }))
	check(t, s.Outbox.SetCheck(ctx, seen, Check{Sent: true, ID: 1, Closed: true}))
	if runs, err := s.Outbox.UnclosedRuns(ctx, 1); err != nil || len(runs) != 1 || runs[0].Report.Accepted.By != "writer" {
		t.Errorf("UnclosedRuns = %+v, %v", runs, err)
	}
}

func TestOnlyAttemptsWithoutProgressAddUp(t *testing.T) {
	s, ctx := open(t), t.Context()
	runID := s.queueRun(t)
	for i, want := range []int{1, 2, 3, 2} {
		lease := s.claim(t, runID, time.Minute)
		if lease.Run.Attempts != want {
			t.Errorf("claim %d is attempt %d, want %d", i, lease.Run.Attempts, want)
		}
		if want == 3 {
			check(t, lease.Append(ctx, pipeline.Record{Entry: []byte("{}"), Hash: []byte{1}}))
		}
		check(t, lease.Retry(ctx, 0))
	}
}

func TestCommentDeletedBeforeItsIDIsStoredIsNotTakenForPublished(t *testing.T) {
	s, ctx := open(t), t.Context()
	run := s.claim(t, s.queueRun(t), time.Minute).Run
	seen, err := s.Pulls.Get(ctx, run.PullID)
	check(t, err)
	deleted := pushed
	deleted.ID, deleted.Kind, deleted.Comment.ID = "d-2", webhook.CommentDeleted, 9
	_, err = s.Deliveries.Accept(ctx, deleted)
	check(t, errors.Join(err, s.Outbox.SetComment(ctx, seen, 9, run), s.Outbox.SetPublished(ctx, seen)))
	if pull, err := s.Pulls.Get(ctx, run.PullID); err != nil || pull.Published || pull.CommentRunID != "" {
		t.Errorf("Pull = %+v, %v", pull, err)
	}
}

func TestCutConnections(t *testing.T) {
	s, ctx := open(t), t.Context()
	lease := s.claim(t, s.queueRun(t), time.Minute)
	record := pipeline.Record{Entry: []byte("{}"), Hash: []byte{1}}
	err := s.Exclusively(ctx, "test", 1, func(stillHeld func() error) error {
		check(t, stillHeld())
		// The statement ends its own connection last.
		_, _ = s.pool.Exec(ctx, `
			SELECT pg_terminate_backend(pid, 30000) FROM (
				SELECT pid FROM pg_stat_activity WHERE datname = current_database() ORDER BY pid = pg_backend_pid()) own`)
		if stillHeld() == nil {
			t.Error("the lock outlived its connection")
		}
		// As after an answer that was lost.
		check(t, lease.Append(ctx, record))
		check(t, lease.Append(ctx, record))
		return nil
	})
	if err == nil {
		t.Error("the loss of the lock went unreported")
	}
	record.Hash = []byte{2}
	if err := lease.Append(ctx, record); err == nil || s.count(t, `runs WHERE journal_length = 1 AND journal_hash = '\x01'`) != 1 {
		t.Errorf("a second entry with one number: %v", err)
	}
}
