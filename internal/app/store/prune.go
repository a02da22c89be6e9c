package store

import (
	"context"
	"time"
)

const (
	// redeliveryWindow is how long GitHub can send a delivery again, and the sweep keeps trying to publish.
	redeliveryWindow = 7 * 24 * time.Hour
	// pruneBatch keeps each transaction short.
	pruneBatch = 500
)

// Prune deletes what is older than the retention, and returns how many runs went. It spares a result
// that GitHub has yet to show, a pull request's acceptance, and the id of any delivery that could
// come again.
func (s *Store) Prune(ctx context.Context, retention time.Duration) (runs int64, err error) {
	long := max(retention, redeliveryWindow)
	runs, err = s.deleteInBatches(ctx, `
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
			_, err = s.deleteInBatches(ctx, statement, long)
		}
	}
	return runs, err
}

// deleteInBatches takes the batch's size as $1, and the ages from $2 on.
func (s *Store) deleteInBatches(ctx context.Context, statement string, ages ...time.Duration) (deleted int64, _ error) {
	args := []any{pruneBatch}
	for _, age := range ages {
		args = append(args, age)
	}
	for {
		tag, err := s.pool.Exec(ctx, statement, args...)
		if deleted += tag.RowsAffected(); err != nil || tag.RowsAffected() < pruneBatch {
			return deleted, err
		}
	}
}
