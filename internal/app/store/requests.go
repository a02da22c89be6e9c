package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/loadgate/loadgate/webhook"
)

// Requests holds the deliveries that wait for triage.
type Requests struct{ *database }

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

// Next returns the pull request's oldest waiting request.
func (rs Requests) Next(ctx context.Context, pullID int64) (_ Request, ok bool, _ error) {
	r := Request{PullID: pullID}
	err := rs.pool.QueryRow(ctx, `
		SELECT id, coalesce(run_id::text, ''), delivery, created_at, now() - created_at FROM requests WHERE pull_id = $1 ORDER BY id LIMIT 1`,
		pullID).Scan(&r.ID, &r.RunID, &r.Delivery, &r.ReceivedAt, &r.Age)
	return optional(r, err)
}

// Approved reports whether a writer has approved that commit for the pull request.
func (rs Requests) Approved(ctx context.Context, pullID int64, head string) (approved bool, err error) {
	err = rs.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM approvals WHERE pull_id = $1 AND head_sha = $2)`, pullID, head).Scan(&approved)
	return approved, err
}

// Settle removes a request and makes the change that comes of it, both or neither. The request's own
// run goes too, unless the change has started or cancelled it.
func (rs Requests) Settle(ctx context.Context, r Request, carryOut func(Change) error) error {
	return rs.change(ctx, r.PullID, func(tx pgx.Tx) error {
		deleted, err := tx.Exec(ctx, `DELETE FROM requests WHERE id = $1`, r.ID)
		if err != nil || deleted.RowsAffected() == 0 {
			return err
		}
		if err := carryOut(Change{rs.database, tx, r.PullID}); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `DELETE FROM runs WHERE id = $1 AND status = 'received'`, zeronull.Text(r.RunID))
		return err
	})
}
