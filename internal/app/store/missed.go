package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

const (
	// maxAsks, with waits that double, covers the days for which GitHub keeps a delivery.
	maxAsks = 15
	// asksPerTurn stays well under GitHub's limit on writes a minute.
	asksPerTurn = 60
)

// Missed is a delivery that GitHub could not hand over.
type Missed struct {
	// ID is the X-GitHub-Delivery header, and GitHubID what the API knows the attempt by.
	ID       string
	GitHubID int64
}

// ScannedUpTo returns how far GitHub's list of deliveries has been read, or the zero time.
func (ds Deliveries) ScannedUpTo(ctx context.Context) (upTo time.Time, err error) {
	err = ds.pool.QueryRow(ctx, `SELECT max(up_to) FROM delivery_scan`).Scan((*zeronull.Timestamptz)(&upTo))
	return upTo, err
}

// NoteMissed records the failures in GitHub's list, and how far the list has been read.
func (ds Deliveries) NoteMissed(ctx context.Context, missed []Missed, upTo time.Time) error {
	batch := new(pgx.Batch)
	for _, m := range missed {
		batch.Queue(`
			INSERT INTO missed_deliveries (id, github_id) SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM deliveries WHERE id = $1)
			ON CONFLICT DO NOTHING`, m.ID, m.GitHubID)
	}
	batch.Queue(`INSERT INTO delivery_scan (up_to) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET up_to = greatest(delivery_scan.up_to, $1)`, upTo)
	return ds.pool.SendBatch(ctx, batch).Close()
}

// TakeMissed returns the missed deliveries that are due to be asked for, oldest first, and puts each
// off by twice its last wait. So servers that share the database do not all ask.
func (ds Deliveries) TakeMissed(ctx context.Context, firstWait time.Duration) ([]Missed, error) {
	rows, err := ds.pool.Query(ctx, `
		WITH due AS (
			UPDATE missed_deliveries SET asks = asks + 1, ask_at = now() + $1::interval * 2 ^ asks WHERE id IN (
				SELECT id FROM missed_deliveries missed
				WHERE ask_at <= now() AND asks < $2 AND NOT EXISTS (SELECT FROM deliveries WHERE id = missed.id)
				ORDER BY asks, github_id LIMIT $3 FOR UPDATE SKIP LOCKED)
			RETURNING id, github_id)
		SELECT * FROM due ORDER BY github_id`, firstWait, maxAsks, asksPerTurn)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Missed])
}
