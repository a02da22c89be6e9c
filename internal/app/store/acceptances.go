package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/acceptance"
	"github.com/loadgate/loadgate/report"
)

// SetAcceptance replaces the pull request's acceptance.
func (c Change) SetAcceptance(ctx context.Context, terms acceptance.Terms) error {
	encoded, err := json.Marshal(terms)
	if err != nil {
		return err
	}
	return c.exec(ctx, `
		INSERT INTO acceptances (pull_id, terms) VALUES ($1, $2)
		ON CONFLICT (pull_id) DO UPDATE SET terms = $2, accepted_at = now()`, c.pullID, encoded)
}

// Acceptances returns the pull request's own acceptance, and those of the others with these numbers.
func (c Change) Acceptances(ctx context.Context, others []int) ([]acceptance.Terms, error) {
	rows, err := c.tx.Query(ctx, `
		SELECT terms FROM pulls own
		JOIN pulls ON pulls.repository_id = own.repository_id
			AND pulls.number = ANY ($2::bigint[] || coalesce(own.number, (own.merge_group ->> 'pull_request')::bigint))
		JOIN acceptances ON pull_id = pulls.id
		WHERE own.id = $1 ORDER BY pulls.number`, c.pullID, others)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (terms acceptance.Terms, _ error) {
		var encoded []byte
		if err := row.Scan(&encoded); err != nil {
			return terms, err
		}
		err := json.Unmarshal(encoded, &terms)
		return terms, err
	})
}

// ReportedSince returns that run, and the later ones that have a report.
func (c Change) ReportedSince(ctx context.Context, runID string) ([]Run, error) {
	return collectRuns(c.tx.Query(ctx, `
		SELECT `+runColumns+` FROM runs
		WHERE pull_id = $1 AND status = 'reported' AND position >= (SELECT position FROM runs WHERE id = $2)`, c.pullID, runID))
}

// MarkAccepted has a run published again, as accepted.
func (c Change) MarkAccepted(ctx context.Context, runID string, accepted report.Acceptance) error {
	encoded, err := json.Marshal(accepted)
	if err != nil {
		return err
	}
	return c.exec(ctx, `UPDATE runs SET accepted = $2, revision = revision + 1, check_closed = false WHERE id = $1`, runID, encoded)
}

// Accepted reports whether a writer has accepted a result of the run's pull request, or of the others.
func (l *Lease) Accepted(ctx context.Context, others []int) (accepted bool, err error) {
	err = pgx.BeginFunc(ctx, l.pool, func(tx pgx.Tx) error {
		terms, err := Change{db: l.database, tx: tx, pullID: l.Run.PullID}.Acceptances(ctx, others)
		accepted = len(terms) > 0
		return err
	})
	return accepted, err
}
