package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// SeizeLapsed takes over, for the term, the runs whose workers have stopped renewing their leases.
func (s *Store) SeizeLapsed(ctx context.Context, term time.Duration) ([]*Lease, error) {
	runs, err := collectRuns(s.pool.Query(ctx, `
		UPDATE runs SET epoch = epoch + 1, lease_until = now() + $1
		WHERE id IN (SELECT id FROM runs WHERE status = 'running' AND lease_until < now() FOR UPDATE SKIP LOCKED)
		RETURNING `+runColumns, term))
	leases := make([]*Lease, len(runs))
	for i, run := range runs {
		leases[i] = &Lease{Run: run, store: s}
	}
	return leases, err
}

// ExpireLeases makes every lease lapse now. It is for a server that knows that it is the only one.
func (s *Store) ExpireLeases(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `UPDATE runs SET lease_until = now() WHERE status = 'running'`)
	return err
}

// ReplaceLostJobs queues new jobs for work that has waited longer than patience with nobody on it.
// River takes an hour to notice that a job's server has died, and gives up on a job that keeps
// failing. The wait doubles each time, up to ten minutes, and after a week the App has most likely
// been uninstalled.
func (s *Store) ReplaceLostJobs(ctx context.Context, patience time.Duration) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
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
			if _, err = s.jobs.InsertTx(ctx, tx, TriageJob{PullID: ids[i]}, nil); err == nil {
				_, err = s.jobs.InsertTx(ctx, tx, PublishJob{PullID: ids[i]}, nil)
			}
		}
		return err
	})
}
