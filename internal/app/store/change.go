package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

// Change is a transaction on one pull request, whose row it has locked. GitHub is told afterwards.
type Change struct {
	db     *database
	tx     pgx.Tx
	pullID int64
}

// Start describes a new run.
type Start struct {
	Head       string
	Fork       bool
	Withheld   bool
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

func (c Change) exec(ctx context.Context, statement string, args ...any) error {
	_, err := c.tx.Exec(ctx, statement, args...)
	return err
}

// StartRun makes the request's run the pull request's newest.
func (c Change) StartRun(ctx context.Context, r Request, start Start) error {
	if r.RunID == "" {
		err := c.tx.QueryRow(ctx, `INSERT INTO runs (pull_id, delivery_id, status, head_sha) VALUES ($1, $2, 'received', $3) RETURNING id`,
			c.pullID, r.Delivery.ID, start.Head).Scan(&r.RunID)
		if err != nil {
			return err
		}
	}
	err := c.exec(ctx, `
		UPDATE runs SET position = nextval('run_positions'), fork = $2, also_intent = $3, requested_at = $4, rerun_of = $5, fix = $6, withheld = $7
		WHERE id = $1`,
		r.RunID, start.Fork, start.AlsoIntent, zeronull.Timestamptz(start.RequestedAt), start.RerunOf, start.Fix, start.Withheld)
	if err != nil {
		return err
	}
	if start.Unapproved {
		return c.exec(ctx, `UPDATE runs SET status = 'unapproved', finished_at = now() WHERE id = $1`, r.RunID)
	}
	return enqueue(ctx, c.tx, r.RunID, 0)
}

// NoteSeen records that GitHub has just shown the pull request, which proves the App installed too.
func (c Change) NoteSeen(ctx context.Context, open bool) error {
	return c.exec(ctx, `
		WITH pull AS (
			UPDATE pulls SET closed_at = CASE WHEN NOT $2 THEN coalesce(closed_at, now()) END WHERE id = $1
			RETURNING repository_id, installation_id, repository)
		INSERT INTO repositories SELECT * FROM pull
		WHERE NOT EXISTS (SELECT FROM repositories r WHERE (id, r.installation_id, name) = (repository_id, pull.installation_id, repository) AND removed_at IS NULL)
		ON CONFLICT (id) DO UPDATE SET installation_id = excluded.installation_id, name = excluded.name, removed_at = NULL`, c.pullID, open)
}

// Approve records a writer's approval of a commit.
func (c Change) Approve(ctx context.Context, head, approver string) error {
	return c.exec(ctx, `INSERT INTO approvals (pull_id, head_sha, approver) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, c.pullID, head, approver)
}

// MarkObsolete cancels the request's run, unless another run gives its commit a check.
func (c Change) MarkObsolete(ctx context.Context, r Request, reason string) error {
	return c.exec(ctx, `
		UPDATE runs SET status = 'cancelled', reason = $2, finished_at = now()
		WHERE id = $1 AND NOT EXISTS (
			SELECT FROM runs other JOIN pulls ON pulls.id = other.pull_id
			WHERE repository_id = $3 AND other.head_sha = runs.head_sha AND other.status <> 'received' AND NOT other.sweep)`,
		zeronull.Text(r.RunID), reason, r.Delivery.Repository.ID)
}

// CancelRuns stops the runs under way. Unless upTo is zero, it spares those asked for after it.
func (c Change) CancelRuns(ctx context.Context, reason string, upTo time.Time) error {
	return c.exec(ctx, `
		UPDATE runs SET status = 'cancelled', reason = $2, finished_at = now()
		WHERE pull_id = $1 AND status IN ('queued', 'running') AND (requested_at > $3) IS NOT TRUE`,
		c.pullID, reason, zeronull.Timestamptz(upTo))
}

// AddErrand queues the slow work that a request calls for.
func (c Change) AddErrand(ctx context.Context, r Request, job ErrandJob) error {
	job.PullID, job.DeliveryID, job.QueuedAt = c.pullID, r.Delivery.ID, time.Now()
	_, err := c.db.jobs.InsertTx(ctx, c.tx, job, nil)
	return err
}

// AddReply has an answer posted, unless it is empty.
func (c Change) AddReply(ctx context.Context, body string) error {
	return c.exec(ctx, `INSERT INTO replies (pull_id, body) SELECT $1, $2 WHERE $2 <> ''`, c.pullID, body)
}
