package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/loadgate/loadgate/webhook"
)

// Request is a delivery that waits to be weighed against its pull request's present state.
type Request struct {
	ID     int64
	PullID int64
	// RunID is the run that was stored with the delivery, if one was.
	RunID    string
	Delivery webhook.Delivery
	// ReceivedAt is by the database's clock, like a run's times.
	ReceivedAt time.Time
	Age        time.Duration
}

// Decision is what comes of a request. The zero value drops it.
type Decision struct {
	// Start makes a run the newest, and cancels those under way.
	Start *Start
	// Obsolete says why the request's commit is not tested. The commit gets a cancelled check
	// unless it has a check already.
	Obsolete string
	// Cancel says why the runs under way are stopped. It spares any that GitHub's clock says were
	// asked for after CancelUpTo, when that is set.
	Cancel     string
	CancelUpTo time.Time
	Accept     *Accept
	Errand     *ErrandJob
	Reply      string
}

// Start describes a new run.
type Start struct {
	Head       string
	Fork       bool
	AlsoIntent string
	// Fix asks for a measured fix, whatever the config says.
	Fix bool
	// RequestedAt and RerunOf are as in Run.
	RequestedAt time.Time
	RerunOf     string
	// Approver is the writer who approves Head with this request.
	Approver string
	// Unapproved ends the run at once, as one that needs an approval.
	Unapproved bool
}

// NextRequest returns the pull request's oldest waiting request.
func (s *Store) NextRequest(ctx context.Context, pullID int64) (_ Request, ok bool, _ error) {
	r := Request{PullID: pullID}
	err := s.pool.QueryRow(ctx, `
		SELECT id, coalesce(run_id::text, ''), delivery, created_at, now() - created_at FROM requests WHERE pull_id = $1 ORDER BY id LIMIT 1`,
		pullID).Scan(&r.ID, &r.RunID, &r.Delivery, &r.ReceivedAt, &r.Age)
	return optional(r, err)
}

// Approved reports whether a writer has approved that commit for the pull request.
func (s *Store) Approved(ctx context.Context, pullID int64, head string) (approved bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM approvals WHERE pull_id = $1 AND head_sha = $2)`, pullID, head).Scan(&approved)
	return approved, err
}

// Decide carries out a decision and removes its request, both or neither.
func (s *Store) Decide(ctx context.Context, r Request, d Decision) error {
	return s.change(ctx, r.PullID, func(tx pgx.Tx) error {
		deleted, err := tx.Exec(ctx, `DELETE FROM requests WHERE id = $1`, r.ID)
		if err != nil || deleted.RowsAffected() == 0 {
			return err
		}
		switch {
		case d.Start != nil:
			err = start(ctx, tx, r, *d.Start)
		case d.Obsolete != "":
			err = markObsolete(ctx, tx, r, d.Obsolete)
		case d.Cancel != "":
			err = cancelRuns(ctx, tx, r.PullID, d.Cancel, d.CancelUpTo)
		case d.Accept != nil:
			err = accept(ctx, tx, r.PullID, *d.Accept)
		}
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM runs WHERE id = $1 AND status = 'received'`, zeronull.Text(r.RunID)); err != nil {
			return err
		}
		if err := s.addErrand(ctx, tx, r, d.Errand); err != nil {
			return err
		}
		return addReply(ctx, tx, r.PullID, d.Reply)
	})
}

func start(ctx context.Context, tx pgx.Tx, r Request, start Start) error {
	err := cancelRuns(ctx, tx, r.PullID, "Replaced by a newer run", time.Time{})
	if err == nil && start.Approver != "" {
		_, err = tx.Exec(ctx, `INSERT INTO approvals (pull_id, head_sha, approver) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			r.PullID, start.Head, start.Approver)
	}
	if err == nil && r.RunID == "" {
		r.RunID, err = insertRun(ctx, tx, r.PullID, r.Delivery.ID, start.Head)
	}
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		UPDATE runs SET position = nextval('run_positions'), fork = $2, also_intent = $3, requested_at = $4, rerun_of = $5, fix = $6
		WHERE id = $1`,
		r.RunID, start.Fork, start.AlsoIntent, zeronull.Timestamptz(start.RequestedAt), start.RerunOf, start.Fix)
	if err != nil {
		return err
	}
	if start.Unapproved {
		_, err := tx.Exec(ctx, `UPDATE runs SET status = 'unapproved', finished_at = now() WHERE id = $1`, r.RunID)
		return err
	}
	return enqueue(ctx, tx, r.RunID, 0)
}

func markObsolete(ctx context.Context, tx pgx.Tx, r Request, reason string) error {
	_, err := tx.Exec(ctx, `
		UPDATE runs SET status = 'cancelled', reason = $2, finished_at = now()
		WHERE id = $1 AND NOT EXISTS (
			SELECT FROM runs other JOIN pulls ON pulls.id = other.pull_id
			WHERE repository_id = $3 AND other.head_sha = runs.head_sha AND other.status <> 'received')`,
		zeronull.Text(r.RunID), reason, r.Delivery.Repository.ID)
	return err
}

func cancelRuns(ctx context.Context, tx pgx.Tx, pullID int64, reason string, upTo time.Time) error {
	_, err := tx.Exec(ctx, `
		UPDATE runs SET status = 'cancelled', reason = $2, finished_at = now()
		WHERE pull_id = $1 AND status IN ('queued', 'running') AND (requested_at > $3) IS NOT TRUE`,
		pullID, reason, zeronull.Timestamptz(upTo))
	return err
}

func addReply(ctx context.Context, tx pgx.Tx, pullID int64, body string) error {
	if body == "" {
		return nil
	}
	_, err := tx.Exec(ctx, `INSERT INTO replies (pull_id, body) VALUES ($1, $2)`, pullID, body)
	return err
}
