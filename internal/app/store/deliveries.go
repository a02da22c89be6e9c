package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/webhook"
)

// Deliveries takes in what GitHub sends, and remembers what it failed to send.
type Deliveries struct{ *database }

const noteDelivery = `INSERT INTO deliveries (id, event) VALUES ($1, $2) ON CONFLICT DO NOTHING`

// Accept stores a delivery together with the run and the job that it calls for. A delivery whose
// id is known changes nothing. The common kinds take one statement, and so one round trip.
func (ds Deliveries) Accept(ctx context.Context, d webhook.Delivery) (repeated bool, err error) {
	ds.flood.add()
	switch d.Kind {
	case "":
		inserted, err := ds.intake.Exec(ctx, noteDelivery, d.ID, d.Event)
		return err == nil && inserted.RowsAffected() == 0, err
	case webhook.Deployed, webhook.CommentDeleted, webhook.Rerequested, webhook.Installed, webhook.Uninstalled:
		return ds.acceptInSteps(ctx, d)
	default:
		statement, args := addRequest(d, noteDelivery+` RETURNING id`)
		inserted, err := ds.intake.Exec(ctx, statement, args...)
		return err == nil && inserted.RowsAffected() == 0, err
	}
}

func (ds Deliveries) acceptInSteps(ctx context.Context, d webhook.Delivery) (repeated bool, err error) {
	err = pgx.BeginFunc(ctx, ds.intake, func(tx pgx.Tx) error {
		inserted, err := tx.Exec(ctx, noteDelivery, d.ID, d.Event)
		if err != nil {
			return err
		}
		switch repeated = inserted.RowsAffected() == 0; {
		case repeated:
			return nil
		case d.Kind == webhook.CommentDeleted:
			return ds.forgetComment(ctx, tx, d)
		case d.Access != nil:
			return noteAccess(ctx, tx, d)
		case d.Kind == webhook.Rerequested:
			return addRerequests(ctx, tx, d)
		default:
			_, err := tx.Exec(ctx, upsertDeployment, deploymentRow(d.Repository.ID, d.Commit, d.Deployment)...)
			return err
		}
	})
	return repeated, err
}

// addRequest returns a statement that adds a request and its triage job, if the query gate gives a
// row. gate gets the delivery's id and event as $1 and $2. The job is written by hand, since River's
// own insert takes further round trips and a NOTIFY, which makes commits wait for one another.
func addRequest(d webhook.Delivery, gate string) (statement string, args []any) {
	key, number := `(repository_id, number)`, &d.PullRequest
	if d.MergeGroup != nil {
		key, number = `(repository_id, (merge_group ->> 'head')) WHERE number IS NULL`, nil
	}
	// A command gets no run until its author is known to be a writer.
	withRun := d.Kind == webhook.Pushed || d.Kind == webhook.Renewed || d.Kind == webhook.Rerequested
	repo, job := d.Repository, TriageJob{}
	return `
		WITH gate AS (` + gate + `), pull AS (
			INSERT INTO pulls (repository_id, number, installation_id, repository, clone_url, merge_group) SELECT $3, $4, $5, $6, $7, $8 FROM gate
			ON CONFLICT ` + key + ` DO UPDATE
			SET installation_id = $5, repository = $6, clone_url = coalesce(nullif($7, ''), pulls.clone_url),
				merge_group = $8, changed_at = now(), nudged_at = now()
			RETURNING id
		), run AS (
			INSERT INTO runs (pull_id, delivery_id, status, head_sha) SELECT id, $1, 'received', $9 FROM pull WHERE $10 RETURNING id
		), request AS (
			INSERT INTO requests (pull_id, run_id, delivery) SELECT id, (SELECT id FROM run), $11 FROM pull
		)
		INSERT INTO river_job (kind, queue, max_attempts, args) SELECT $12, $13, $14, jsonb_build_object('pull_id', id) FROM pull`,
		[]any{
			d.ID, d.Event, repo.ID, number, repo.InstallationID, repo.FullName, repo.CloneURL, d.MergeGroup,
			d.Commit, withRun, d, job.Kind(), job.InsertOpts().Queue, job.InsertOpts().MaxAttempts,
		}
}

// addRerequests finds the pull requests through the stored runs, since the event names none for a
// fork. A suite's event stands for every pull request with that head.
func addRerequests(ctx context.Context, tx pgx.Tx, d webhook.Delivery) error {
	type subject struct {
		Number int
		Group  *webhook.MergeGroup
	}
	rows, err := tx.Query(ctx, `
		SELECT coalesce(number, 0), merge_group FROM pulls
		WHERE repository_id = $1 AND id IN (SELECT pull_id FROM runs WHERE NOT sweep AND head_sha = $2 AND $3 IN ('', runs.id::text)) ORDER BY id`,
		d.Repository.ID, d.Commit, d.RunID)
	if err != nil {
		return err
	}
	subjects, err := pgx.CollectRows(rows, pgx.RowToStructByPos[subject])
	if err != nil {
		return err
	}
	if len(subjects) == 0 && d.PullRequest > 0 {
		subjects = []subject{{Number: d.PullRequest}}
	}
	for _, subject := range subjects {
		d.PullRequest, d.MergeGroup = subject.Number, subject.Group
		statement, args := addRequest(d, `SELECT $1::text, $2::text`)
		if _, err := tx.Exec(ctx, statement, args...); err != nil {
			return err
		}
	}
	return sweepAgain(ctx, tx, d)
}

// forgetComment has the report posted again when it was the comment that was deleted. While
// publishing is under way, the report's id may not be stored yet.
func (ds Deliveries) forgetComment(ctx context.Context, tx pgx.Tx, d webhook.Delivery) error {
	var pullID int64
	err := tx.QueryRow(ctx, `
		UPDATE pulls SET comment_run_id = NULL
		WHERE repository_id = $1 AND number = $2 AND (comment_id = $3 OR published_version < version) RETURNING id`,
		d.Repository.ID, d.PullRequest, d.Comment.ID).Scan(&pullID)
	if _, ours, err := optional(pullID, err); !ours {
		return err
	}
	return ds.markChanged(ctx, tx, PublishJob{PullID: pullID})
}
