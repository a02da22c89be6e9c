package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Retained is like Run, but leaves out one that has outlived the retention and is yet to be
// pruned. A retention of zero keeps all.
func (rs Runs) Retained(ctx context.Context, id string, retention time.Duration) (_ Run, ok bool, _ error) {
	return optional(scanRun(rs.pool.QueryRow(ctx, `SELECT `+runColumns+` FROM runs WHERE id = $1 AND `+retained, id, retention)))
}

// retained takes the retention as $2.
const retained = `($2::interval = '0' OR finished_at IS NULL OR finished_at >= now() - $2::interval)`

// Journal returns a run's records in order.
func (rs Runs) Journal(ctx context.Context, runID string) ([]pipeline.Record, error) {
	rows, err := rs.pool.Query(ctx, `SELECT seq, entry, hash FROM journal WHERE run_id = $1 ORDER BY seq`, runID)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[pipeline.Record])
}

// LastResults returns, for each of a repository's pull requests, the id of its last retained run with a report.
func (rs Runs) LastResults(ctx context.Context, repositoryID int64, retention time.Duration, numbers []int) (map[int]string, error) {
	rows, err := rs.pool.Query(ctx, `
		SELECT DISTINCT ON (number) number, runs.id::text FROM runs JOIN pulls ON pulls.id = pull_id
		WHERE repository_id = $1 AND number = ANY($3) AND status = 'reported' AND `+retained+` ORDER BY number, position DESC`,
		repositoryID, retention, numbers)
	if err != nil {
		return nil, err
	}
	var number int
	var id string
	ids := map[int]string{}
	_, err = pgx.ForEachRow(rows, []any{&number, &id}, func() error {
		ids[number] = id
		return nil
	})
	return ids, err
}

// ListedRun is a run's line on the operator's page.
type ListedRun struct {
	ID         string
	Repository string
	// Number is zero for a merge group, and for a sweep.
	Number  int
	Sweep   bool
	Head    string
	Status  Status
	Verdict report.Verdict
	Step    string
	// Place is a queued run's place in line.
	Place     int
	CreatedAt time.Time
	// Seconds is from the first attempt's start to the end, and zero until there are both.
	Seconds float64
}

const listedColumns = `runs.id::text, repository, coalesce(number, 0), runs.sweep, head_sha, status, verdict, step`

// Active lists the runs under way, then the queue from its front.
func (rs Runs) Active(ctx context.Context, limit int) ([]ListedRun, error) {
	return collectListed(rs.pool.Query(ctx, line+`
		SELECT `+listedColumns+`, coalesce(line.place, 0), created_at, 0::float8
		FROM runs JOIN pulls ON pulls.id = runs.pull_id LEFT JOIN line ON line.id = runs.id
		WHERE status IN ('queued', 'running') ORDER BY line.place NULLS FIRST, created_at LIMIT $1`, limit))
}

// Recent lists the retained runs that ended last.
func (rs Runs) Recent(ctx context.Context, limit int, retention time.Duration) ([]ListedRun, error) {
	return collectListed(rs.pool.Query(ctx, `
		SELECT `+listedColumns+`, 0, created_at, coalesce(extract(epoch FROM finished_at - started_at), 0)::float8
		FROM runs JOIN pulls ON pulls.id = pull_id
		WHERE finished_at IS NOT NULL AND `+retained+` ORDER BY finished_at DESC LIMIT $1`, limit, retention))
}

func collectListed(rows pgx.Rows, err error) ([]ListedRun, error) {
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ListedRun])
}
