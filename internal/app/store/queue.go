package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Queue hands runs to workers, under leases.
type Queue struct{ *database }

// line orders the queued runs. Sweeps come last, unless one is overdue, and cost nobody a turn. Of the rest,
// interrupted ones come first. After them the owners take turns, and within an owner's turns its repositories do. The
// turn goes to the one with the fewest runs under way or further ahead, then to the one that was served longest ago.
const line = `
	WITH active AS (
		SELECT runs.id, pull_id, repository_id, installation_id, status, epoch, position, available_at, place, sweep,
			row_number() OVER (PARTITION BY repository_id, sweep ORDER BY status = 'queued', position) AS round
		FROM runs JOIN pulls ON pulls.id = pull_id WHERE status IN ('queued', 'running')
	), owned AS (
		SELECT active.*,
			row_number() OVER (PARTITION BY installation_id, sweep ORDER BY status = 'queued', round, served_at NULLS FIRST, position) AS owner_round
		FROM active LEFT JOIN turns USING (repository_id)
	), line AS (
		SELECT id, pull_id, epoch, available_at, place AS shown,
			row_number() OVER (
				ORDER BY id IS DISTINCT FROM (` + overdueSweep + `), sweep, epoch = 0, owner_round, served_at NULLS FIRST, position) AS place
		FROM owned LEFT JOIN owner_turns USING (installation_id) WHERE status = 'queued'
	)`

// A check's place is kept exact near the front. Further back it is rewritten only when it is off by
// a quarter, so that a run costs few writes however long the line is.
const (
	exactPlaces      = 5
	placesPerRefresh = 10
)

// claimsPerLook spares workers that start together from ordering the line again for each run they miss.
const claimsPerLook = 32

// ClaimNext takes the first run in line for the term. ok is false when none is ready.
func (q Queue) ClaimNext(ctx context.Context, term time.Duration) (_ *Lease, ok bool, _ error) {
	for {
		rows, err := q.pool.Query(ctx, line+`SELECT id::text FROM line WHERE available_at <= now() ORDER BY place LIMIT $1`, claimsPerLook)
		if err != nil {
			return nil, false, err
		}
		front, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if len(front) == 0 {
			return nil, false, err
		}
		// Other workers may get there first.
		for _, id := range front {
			if lease, ok, err := q.Claim(ctx, id, term); ok || err != nil {
				return lease, ok, err
			}
		}
	}
}

// TakeUnscreened returns the first run in line that nobody has screened, and lets the caller fetch its
// commits for the term. The run stays queued.
func (q Queue) TakeUnscreened(ctx context.Context, term time.Duration) (_ Run, ok bool, _ error) {
	return optional(scanRun(q.pool.QueryRow(ctx, line+`
		UPDATE runs SET screened = true, lease_until = now() + $1
		WHERE status = 'queued' AND NOT screened
		AND id = (SELECT id FROM line JOIN runs USING (id) WHERE line.epoch = 0 AND NOT screened ORDER BY line.place LIMIT 1)
		RETURNING `+runColumns, term)))
}

// TakePlace gives a run its first place in line, and returns zero when it is no longer queued.
func (q Queue) TakePlace(ctx context.Context, runID string) (int, error) {
	var place int
	err := q.pool.QueryRow(ctx, line+`
		UPDATE runs SET place = line.place FROM line WHERE runs.id = $1 AND line.id = $1 RETURNING line.place`, runID).Scan(&place)
	place, _, err = optional(place, err)
	return place, err
}

// RefreshPlaces has a few of the checks whose places are out of date rewritten, from the front.
func (q Queue) RefreshPlaces(ctx context.Context) error {
	type move struct {
		RunID        string
		PullID       int64
		Shown, Place int
	}
	rows, err := q.pool.Query(ctx, line+`
		SELECT id, pull_id, shown, place FROM line
		WHERE epoch = 0 AND shown NOT IN (0, place) AND (place <= $1 OR 4 * abs(place - shown) >= shown)
		ORDER BY place LIMIT $2`, exactPlaces, placesPerRefresh)
	if err != nil {
		return err
	}
	moves, err := pgx.CollectRows(rows, pgx.RowToStructByPos[move])
	for i := 0; err == nil && i < len(moves); i++ {
		m := moves[i]
		err = q.changeSoon(ctx, m.PullID, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `UPDATE runs SET place = $3 WHERE id = $1 AND place = $2`, m.RunID, m.Shown, m.Place)
			return err
		})
	}
	return err
}

func enqueue(ctx context.Context, tx pgx.Tx, runID string, delay time.Duration) error {
	_, err := tx.Exec(ctx, `UPDATE runs SET status = 'queued', available_at = now() + $2, lease_until = NULL WHERE id = $1`, runID, delay)
	return err
}

func takeTurn(ctx context.Context, tx pgx.Tx, pullID int64) error {
	_, err := tx.Exec(ctx, `
		WITH repository AS (
			INSERT INTO turns SELECT repository_id, now() FROM pulls WHERE id = $1 AND swept_branch IS NULL
			ON CONFLICT (repository_id) DO UPDATE SET served_at = now())
		INSERT INTO owner_turns SELECT installation_id, now() FROM pulls WHERE id = $1 AND swept_branch IS NULL
		ON CONFLICT (installation_id) DO UPDATE SET served_at = now()`, pullID)
	return err
}

// SeizeLapsed takes over, for the term, the runs whose workers have stopped renewing their leases.
func (q Queue) SeizeLapsed(ctx context.Context, term time.Duration) ([]*Lease, error) {
	runs, err := collectRuns(q.pool.Query(ctx, `
		UPDATE runs SET epoch = epoch + 1, lease_until = now() + $1
		WHERE id IN (SELECT id FROM runs WHERE status = 'running' AND lease_until < now() FOR UPDATE SKIP LOCKED)
		RETURNING `+runColumns, term))
	leases := make([]*Lease, len(runs))
	for i, run := range runs {
		leases[i] = &Lease{Run: run, database: q.database}
	}
	return leases, err
}

// ExpireLeases makes every lease lapse now. It is for a server that knows that it is the only one.
func (q Queue) ExpireLeases(ctx context.Context) error {
	_, err := q.pool.Exec(ctx, `UPDATE runs SET lease_until = now() WHERE status = 'running'`)
	return err
}

// CancelAll cancels every run that is queued or under way.
func (q Queue) CancelAll(ctx context.Context, reason string) error {
	rows, err := q.pool.Query(ctx, `SELECT DISTINCT pull_id FROM runs WHERE status IN ('queued', 'running')`)
	if err != nil {
		return err
	}
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for i := 0; err == nil && i < len(ids); i++ {
		err = q.change(ctx, ids[i], func(tx pgx.Tx) error { return Change{q.database, tx, ids[i]}.CancelRuns(ctx, reason, time.Time{}) })
	}
	return err
}
