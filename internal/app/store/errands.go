package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/loadgate/loadgate/internal/text/slashcmd"
)

const (
	// ErrandQueue is apart from triage's, since an errand may wait for a model or a ticket system.
	ErrandQueue = "errands"
	// ErrandsAtOnce is for one server. An errand holds no connection while it waits.
	ErrandsAtOnce = 16
	// maxErrandAttempts spans hours, since no sweep replaces an errand.
	maxErrandAttempts = 15
)

// Errands serves the jobs that carry out commands.
type Errands struct{ *database }

// ErrandJob is slow work that triage has decided on: a command, or a closing.
type ErrandJob struct {
	PullID     int64     `json:"pull_id"`
	DeliveryID string    `json:"delivery_id"`
	QueuedAt   time.Time `json:"queued_at"`
	// Head is the pull request's when the delivery was weighed.
	Head string `json:"head"`

	Author   string        `json:"author,omitempty"`
	Verb     slashcmd.Verb `json:"verb,omitempty"`
	Argument string        `json:"argument,omitempty"`
	// RunID is the run whose fix is asked for. It is empty when the delivery started that run.
	RunID string `json:"run_id,omitempty"`

	Closing *Closing `json:"closing,omitempty"`
}

// Closing is how a pull request ended.
type Closing struct {
	Merged bool   `json:"merged"`
	Branch string `json:"branch"`
	// At is by GitHub's clock, where the event says.
	At time.Time `json:"at,omitzero"`
}

// Kind implements river.JobArgs.
func (ErrandJob) Kind() string { return "errand" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (ErrandJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: ErrandQueue, MaxAttempts: maxErrandAttempts}
}

// Reply has an errand's answer posted. Its id comes from the delivery, and the reconciler posts no
// reply whose id GitHub already shows, so an errand that runs twice answers once.
func (es Errands) Reply(ctx context.Context, job ErrandJob, body string) error {
	return es.change(ctx, job.PullID, func(tx pgx.Tx) error {
		err := addReplyOnce(ctx, tx, job.PullID, job.DeliveryID, body)
		if err != nil {
			return err
		}
		// River keeps an ended job for a day, and the user's text in it is not redacted.
		_, err = tx.Exec(ctx, `
			UPDATE river_job SET args = args - 'argument' WHERE kind = $1 AND args @> jsonb_build_object('delivery_id', $2::text)`,
			job.Kind(), job.DeliveryID)
		return err
	})
}

// Tell has a comment posted that answers no command, once for each key.
func (es Errands) Tell(ctx context.Context, pullID int64, key, body string) error {
	return es.change(ctx, pullID, func(tx pgx.Tx) error { return addReplyOnce(ctx, tx, pullID, key, body) })
}

func addReplyOnce(ctx context.Context, tx pgx.Tx, pullID int64, key, body string) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO replies (id, pull_id, body)
		VALUES (left(encode(sha256(convert_to($1, 'UTF8')), 'hex'), 32)::uuid, $2, $3) ON CONFLICT DO NOTHING`,
		key, pullID, body)
	return err
}

// RunFor returns the run that the errand is about, and how long ago it ended.
func (es Errands) RunFor(ctx context.Context, job ErrandJob) (_ Run, ended time.Duration, _ error) {
	var id string
	err := es.pool.QueryRow(ctx, `
		SELECT id, coalesce(now() - finished_at, '0') FROM runs
		WHERE pull_id = $1 AND CASE WHEN $2 = '' THEN delivery_id = $3 ELSE id::text = $2 END ORDER BY position DESC LIMIT 1`,
		job.PullID, job.RunID, job.DeliveryID).Scan(&id, &ended)
	if err != nil {
		return Run{}, 0, err
	}
	run, err := scanRun(es.pool.QueryRow(ctx, `SELECT `+runColumns+` FROM runs WHERE id = $1`, id))
	return run, ended, err
}
