package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/webhook"
)

// Removals tracks the repositories that the App has lost, and deletes their data.
type Removals struct{ *database }

// noteAccess starts or cancels the grace period. An old installation's late event leaves alone a
// repository that a newer one has.
func noteAccess(ctx context.Context, tx pgx.Tx, d webhook.Delivery) error {
	batch, installation := new(pgx.Batch), d.Repository.InstallationID
	for _, r := range d.Access.Repositories {
		if d.Kind == webhook.Installed {
			batch.Queue(`UPDATE repositories SET installation_id = $2, name = $3, removed_at = NULL WHERE id = $1`, r.ID, installation, r.FullName)
			continue
		}
		batch.Queue(`
			INSERT INTO repositories VALUES ($1, $2, $3, now())
			ON CONFLICT (id) DO UPDATE SET installation_id = $2, name = $3, removed_at = coalesce(repositories.removed_at, now())
			WHERE repositories.installation_id <= $2`, r.ID, installation, r.FullName)
	}
	if d.Kind == webhook.Uninstalled && d.Access.Whole {
		batch.Queue(`UPDATE repositories SET removed_at = now() WHERE installation_id = $1 AND removed_at IS NULL`, installation)
	}
	return tx.SendBatch(ctx, batch).Close()
}

// TakeUnchecked returns a few of the repositories that GitHub has not been asked about for a day.
func (rs Removals) TakeUnchecked(ctx context.Context) ([]webhook.Repository, error) {
	rows, err := rs.pool.Query(ctx, `
		UPDATE repositories SET checked_at = now() WHERE id IN (
			SELECT id FROM repositories WHERE removed_at IS NULL AND checked_at < now() - interval '1 day'
			ORDER BY checked_at LIMIT 20 FOR UPDATE SKIP LOCKED)
		RETURNING id, installation_id, name, ''`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[webhook.Repository])
}

// Start begins the grace period of a repository that turns out to have been removed.
func (rs Removals) Start(ctx context.Context, repositoryID int64) error {
	_, err := rs.pool.Exec(ctx, `UPDATE repositories SET removed_at = coalesce(removed_at, now()) WHERE id = $1`, repositoryID)
	return err
}

// Due returns the repositories that were removed longer ago than the grace period.
func (rs Removals) Due(ctx context.Context, grace time.Duration) ([]webhook.Repository, error) {
	rows, err := rs.pool.Query(ctx, `SELECT id, installation_id, name, '' FROM repositories WHERE removed_at < now() - $1::interval`, grace)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[webhook.Repository])
}

// Cancel keeps a repository that an installation turns out to have.
func (rs Removals) Cancel(ctx context.Context, repositoryID, installationID int64) error {
	_, err := rs.pool.Exec(ctx, `UPDATE repositories SET installation_id = $2, removed_at = NULL WHERE id = $1`, repositoryID, installationID)
	return err
}

// Delete removes all that is stored of a repository, unless it has been installed again.
func (rs Removals) Delete(ctx context.Context, repositoryID int64) error {
	return pgx.BeginFunc(ctx, rs.pool, func(tx pgx.Tx) error {
		removed, err := tx.Exec(ctx, `DELETE FROM repositories WHERE id = $1 AND removed_at IS NOT NULL`, repositoryID)
		if err != nil || removed.RowsAffected() == 0 {
			return err
		}
		batch := new(pgx.Batch)
		// Runs, journals, approvals and acceptances go with their pull requests.
		for _, table := range []string{"pulls", "memory_nodes", "memory_edges", "deployments", "turns"} {
			batch.Queue(`DELETE FROM `+table+` WHERE repository_id = $1`, repositoryID)
		}
		return tx.SendBatch(ctx, batch).Close()
	})
}
