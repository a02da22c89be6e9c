package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/webhook"
)

// Deployments holds the newest known status of each deployment.
type Deployments struct{ *database }

// upsertDeployment never puts an older status over a newer one.
const upsertDeployment = `
	INSERT INTO deployments (repository_id, sha, id, status_id, environment, state, url) VALUES ($1, $2, $3, $4, $5, $6, $7)
	ON CONFLICT (repository_id, sha, id) DO UPDATE SET status_id = $4, state = $6, url = $7, updated_at = now()
	WHERE deployments.status_id <= $4`

func deploymentRow(repositoryID int64, commit string, d webhook.Deployment) []any {
	return []any{repositoryID, commit, d.ID, d.StatusID, d.Environment, d.State, d.URL}
}

// Note records a status that was read from GitHub's API.
func (ds Deployments) Note(ctx context.Context, repositoryID int64, commit string, d webhook.Deployment) error {
	_, err := ds.pool.Exec(ctx, upsertDeployment, deploymentRow(repositoryID, commit, d)...)
	return err
}

// Newest returns the commit's newest deployment to the environment, or to each one when
// environment is empty, newest first.
func (ds Deployments) Newest(ctx context.Context, repositoryID int64, commit, environment string) ([]webhook.Deployment, error) {
	rows, err := ds.pool.Query(ctx, `
		SELECT * FROM (
			SELECT DISTINCT ON (environment) id, status_id, environment, state, url FROM deployments
			WHERE repository_id = $1 AND sha = $2 AND lower($3) IN ('', lower(environment))
			ORDER BY environment, id DESC
		) newest ORDER BY id DESC`, repositoryID, commit, environment)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[webhook.Deployment])
}
