package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/acceptance"
	"github.com/loadgate/loadgate/report"
)

// Accept is a writer's acceptance of a run's regression.
type Accept struct {
	RunID string
	Terms acceptance.Terms
}

// accept stores the terms and has the run published again. A later run that ended while the
// command was being weighed is held against the terms too.
func accept(ctx context.Context, tx pgx.Tx, pullID int64, a Accept) error {
	terms, err := json.Marshal(a.Terms)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO acceptances (pull_id, terms) VALUES ($1, $2)
		ON CONFLICT (pull_id) DO UPDATE SET terms = $2, accepted_at = now()`, pullID, terms)
	if err != nil {
		return err
	}
	runs, err := collectRuns(tx.Query(ctx, `
		SELECT `+runColumns+` FROM runs
		WHERE pull_id = $1 AND status = 'reported' AND position >= (SELECT position FROM runs WHERE id = $2)`, pullID, a.RunID))
	if err != nil {
		return err
	}
	accepted, err := json.Marshal(a.Terms.Acceptance)
	for _, run := range runs {
		run.Report.Accepted = nil
		if err == nil && a.Terms.Apply(*run.Report, run.BaseBranch()).Accepted != nil {
			_, err = tx.Exec(ctx, `UPDATE runs SET accepted = $2, revision = revision + 1, check_closed = false WHERE id = $1`, run.ID, accepted)
		}
	}
	return err
}

// underAcceptance holds a report against its pull request's acceptance. A merge group goes by that
// of the one pull request that it adds to the queue.
func underAcceptance(ctx context.Context, tx pgx.Tx, run Run, result report.Report) (report.Report, error) {
	var encoded []byte
	err := tx.QueryRow(ctx, `
		SELECT terms FROM pulls own
		JOIN pulls ON pulls.repository_id = own.repository_id AND pulls.number = coalesce(own.number, (own.merge_group ->> 'pull_request')::bigint)
		JOIN acceptances ON pull_id = pulls.id
		WHERE own.id = $1`, run.PullID).Scan(&encoded)
	if _, ok, err := optional(encoded, err); !ok {
		return result, err
	}
	var terms acceptance.Terms
	if err := json.Unmarshal(encoded, &terms); err != nil {
		return result, err
	}
	return terms.Apply(result, run.BaseBranch()), nil
}
