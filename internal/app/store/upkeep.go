package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Upkeep deletes what is old, and replaces jobs that were lost.
type Upkeep struct{ *database }

const (
	// redeliveryWindow is how long GitHub can send a delivery again, and the sweep keeps trying to publish.
	redeliveryWindow = 7 * 24 * time.Hour
	// pruneBatch keeps each transaction short.
	pruneBatch = 500
)

// Prune deletes what is older than the retention, and returns how many runs went. It spares a result
// that GitHub has yet to show, a pull request's acceptance, and the id of any delivery that could
// come again.
func (u Upkeep) Prune(ctx context.Context, retention time.Duration) (runs int64, err error) {
	long := max(retention, redeliveryWindow)
	runs, err = u.deleteInBatches(ctx, `
		DELETE FROM runs WHERE id IN (
			SELECT runs.id FROM runs JOIN pulls ON pulls.id = pull_id
			WHERE finished_at < now() - $2::interval AND (published_version >= version OR changed_at < now() - $3::interval)
			ORDER BY finished_at LIMIT $1)`, retention, long)
	for _, statement := range []string{
		`DELETE FROM pulls WHERE id IN (
			SELECT id FROM pulls WHERE changed_at < now() - $2::interval
			AND NOT EXISTS (SELECT FROM runs WHERE pull_id = pulls.id AND status <> 'received')
			AND NOT EXISTS (SELECT FROM acceptances WHERE pull_id = pulls.id)
			LIMIT $1 FOR UPDATE SKIP LOCKED)`,
		`DELETE FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE received_at < now() - $2::interval LIMIT $1)`,
		`DELETE FROM missed_deliveries WHERE id IN (SELECT id FROM missed_deliveries WHERE found_at < now() - $2::interval LIMIT $1)`,
		`DELETE FROM deployments WHERE ctid IN (SELECT ctid FROM deployments WHERE updated_at < now() - $2::interval LIMIT $1)`,
	} {
		if err == nil {
			_, err = u.deleteInBatches(ctx, statement, long)
		}
	}
	return runs, err
}

// deleteInBatches takes the batch's size as $1, and the ages from $2 on.
func (u Upkeep) deleteInBatches(ctx context.Context, statement string, ages ...time.Duration) (deleted int64, _ error) {
	args := []any{pruneBatch}
	for _, age := range ages {
		args = append(args, age)
	}
	for {
		tag, err := u.pool.Exec(ctx, statement, args...)
		if deleted += tag.RowsAffected(); err != nil || tag.RowsAffected() < pruneBatch {
			return deleted, err
		}
	}
}

// ReplaceLostJobs queues new jobs for work that has waited longer than patience with nobody on it.
// River takes an hour to notice that a job's server has died, and gives up on a job that keeps
// failing. The wait doubles each time, up to ten minutes, and after a week the App has most likely
// been uninstalled.
func (u Upkeep) ReplaceLostJobs(ctx context.Context, patience time.Duration) error {
	return pgx.BeginFunc(ctx, u.pool, func(tx pgx.Tx) error {
		rows, err := tx.Query(ctx, `
			UPDATE pulls SET nudged_at = now() WHERE id IN (
				SELECT id FROM pulls
				WHERE id IN (SELECT id FROM pulls WHERE published_version < version UNION SELECT pull_id FROM requests)
				AND now() - nudged_at > least(greatest(nudged_at - changed_at, $1), interval '10 minutes')
				AND nudged_at - changed_at < interval '7 days'
				FOR UPDATE SKIP LOCKED)
			RETURNING id`, patience)
		if err != nil {
			return err
		}
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		for i := 0; err == nil && i < len(ids); i++ {
			if _, err = u.jobs.InsertTx(ctx, tx, TriageJob{PullID: ids[i]}, nil); err == nil {
				_, err = u.jobs.InsertTx(ctx, tx, PublishJob{PullID: ids[i]}, nil)
			}
		}
		return err
	})
}
