package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/webhook"
)

// Sweeps schedules the sweeps of default branches. A sweep is a run, and goes through the same queue.
type Sweeps struct{ *database }

// overdueSweep selects the one sweep, if any, that goes first and makes way for nobody, so that sweeps end on a
// server that is never idle. It is the oldest, once it has waited six hours. After such a late sweep has
// ended, the pull requests have every worker for an hour.
const overdueSweep = `
	SELECT id FROM runs WHERE sweep AND status IN ('queued', 'running') AND created_at < now() - interval '6 hours'
	AND NOT EXISTS (SELECT FROM runs WHERE sweep AND finished_at > now() - interval '1 hour' AND finished_at > created_at + interval '6 hours')
	ORDER BY position LIMIT 1`

// TakeDue returns a few of the repositories whose branch has not been looked at for the interval. It
// leaves out those whose service no run has started, and those with a sweep under way.
func (ss Sweeps) TakeDue(ctx context.Context, interval time.Duration) ([]webhook.Repository, error) {
	rows, err := ss.pool.Query(ctx, `
		UPDATE repositories SET sweep_checked_at = now() WHERE id IN (
			SELECT id FROM repositories r WHERE removed_at IS NULL AND sweep_checked_at < now() - $1::interval
			AND EXISTS (SELECT FROM runs JOIN pulls ON pulls.id = pull_id
				WHERE repository_id = r.id AND verdict IN ('pass', 'regression', 'inconclusive'))
			AND NOT EXISTS (SELECT FROM runs JOIN pulls ON pulls.id = pull_id
				WHERE repository_id = r.id AND sweep AND status IN ('queued', 'running'))
			ORDER BY sweep_checked_at LIMIT 20 FOR UPDATE SKIP LOCKED)
		RETURNING id, installation_id, name, ''`, interval)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[webhook.Repository])
}

// Hasten makes a repository due that much sooner.
func (ss Sweeps) Hasten(ctx context.Context, repositoryID int64, by time.Duration) error {
	_, err := ss.pool.Exec(ctx, `UPDATE repositories SET sweep_checked_at = sweep_checked_at - $2::interval WHERE id = $1`, repositoryID, by)
	return err
}

// Queue adds a sweep of the branch's tip, unless that commit has had one that was not cancelled.
func (ss Sweeps) Queue(ctx context.Context, repository webhook.Repository, branch, tip string) (queued bool, _ error) {
	inserted, err := ss.pool.Exec(ctx, `
		WITH moved AS (
			UPDATE repositories SET swept_commit = $6 WHERE id = $1 AND (swept_commit <> $6 OR 'cancelled' = (
				SELECT status FROM runs JOIN pulls ON pulls.id = pull_id WHERE repository_id = $1 AND sweep ORDER BY position DESC LIMIT 1))
			RETURNING id
		), pull AS (
			INSERT INTO pulls (repository_id, installation_id, repository, clone_url, swept_branch) SELECT id, $2, $3, $4, $5 FROM moved
			ON CONFLICT (repository_id) WHERE swept_branch IS NOT NULL DO UPDATE
			SET installation_id = $2, repository = $3, clone_url = $4, swept_branch = $5, changed_at = now()
			RETURNING id
		)
		INSERT INTO runs (pull_id, delivery_id, status, head_sha, position, sweep, screened)
		SELECT id, '', 'queued', $6, nextval('run_positions'), true, true FROM pull`,
		repository.ID, repository.InstallationID, repository.FullName, repository.CloneURL, branch, tip)
	return inserted.RowsAffected() > 0, err
}

// InTheWay reports whether the sweep should stop for a pull request's run: one that has been ready for that
// long with no worker taking it, or one that the caller knows to be held up. An overdue sweep never should.
func (ss Sweeps) InTheWay(ctx context.Context, sweepID string, waited time.Duration, heldUp bool) (inTheWay bool, err error) {
	err = ss.pool.QueryRow(ctx, `
		SELECT $1::uuid IS DISTINCT FROM (`+overdueSweep+`)
		AND ($3 OR EXISTS (SELECT FROM runs WHERE status = 'queued' AND NOT sweep AND available_at < now() - $2::interval))`,
		sweepID, waited, heldUp).Scan(&inTheWay)
	return inTheWay, err
}

// sweepAgain makes a sweep due at once when the click on Re-run was for a sweep's check.
func sweepAgain(ctx context.Context, tx pgx.Tx, d webhook.Delivery) error {
	_, err := tx.Exec(ctx, `
		UPDATE repositories SET swept_commit = '', sweep_checked_at = '-infinity' WHERE id = $1 AND EXISTS (
			SELECT FROM runs JOIN pulls ON pulls.id = pull_id WHERE repository_id = $1 AND sweep AND head_sha = $2 AND $3 IN ('', runs.id::text))`,
		d.Repository.ID, d.Commit, d.RunID)
	return err
}
