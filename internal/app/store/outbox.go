package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Outbox tracks what GitHub has been told, and what it has yet to be.
type Outbox struct{ *database }

// Reply is an answer to a command.
type Reply struct {
	ID   string
	Body string
}

// UnpublishedPulls returns the pull requests whose changes of the last hour GitHub has yet to show,
// the latest first.
func (o Outbox) UnpublishedPulls(ctx context.Context) ([]int64, error) {
	rows, err := o.pool.Query(ctx, `
		SELECT id FROM pulls WHERE published_version < version AND changed_at > now() - interval '1 hour' ORDER BY changed_at DESC`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// UnclosedRuns returns the pull request's runs whose checks GitHub has yet to see concluded,
// oldest first.
func (o Outbox) UnclosedRuns(ctx context.Context, pullID int64) ([]Run, error) {
	return collectRuns(o.pool.Query(ctx, `
		SELECT `+runColumns+` FROM runs WHERE pull_id = $1 AND status <> 'received' AND NOT check_closed
		ORDER BY position NULLS FIRST`, pullID))
}

// Claimant is a pull request's last run of a commit that another pull request has a run of too.
type Claimant struct {
	Run    Run
	Number int
	// Current is true when the pull request is open, and that commit is still its head.
	Current bool
}

// SharedCommits returns the claimants of each commit that the pull request shares with another.
func (o Outbox) SharedCommits(ctx context.Context, pullID int64) (map[string][]Claimant, error) {
	rows, err := o.pool.Query(ctx, `
		WITH shared AS (
			SELECT DISTINCT own.head_sha, pulls.repository_id FROM runs own JOIN pulls ON pulls.id = own.pull_id
			JOIN runs other ON other.head_sha = own.head_sha AND other.pull_id <> own.pull_id AND other.status <> 'received'
			WHERE own.pull_id = $1 AND pulls.number IS NOT NULL)
		SELECT DISTINCT ON (head_sha, number) runs.id::text, number, closed_at IS NULL AND position IS NOT NULL
			AND NOT EXISTS (SELECT FROM runs later WHERE later.pull_id = runs.pull_id AND later.position > runs.position)
		FROM shared JOIN runs USING (head_sha) JOIN pulls ON pulls.id = runs.pull_id AND pulls.repository_id = shared.repository_id
		WHERE status <> 'received' AND number IS NOT NULL ORDER BY head_sha, number, position DESC NULLS LAST`, pullID)
	if err != nil {
		return nil, err
	}
	claimants, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Claimant, _ error) {
		err := row.Scan(&c.Run.ID, &c.Number, &c.Current)
		return c, err
	})
	byCommit := map[string][]Claimant{}
	for _, c := range claimants {
		var ok bool
		if c.Run, ok, err = Runs(o).Get(ctx, c.Run.ID); err != nil {
			break
		} else if ok {
			byCommit[c.Run.Head] = append(byCommit[c.Run.Head], c)
		}
	}
	return byCommit, err
}

// RewriteCheck has a run's check written again.
func (o Outbox) RewriteCheck(ctx context.Context, run Run) error {
	return o.change(ctx, run.PullID, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE runs SET check_closed = false WHERE id = $1`, run.ID)
		return err
	})
}

// UnsentReplies returns the pull request's replies, oldest first.
func (o Outbox) UnsentReplies(ctx context.Context, pullID int64) ([]Reply, error) {
	rows, err := o.pool.Query(ctx, `SELECT id, body FROM replies WHERE pull_id = $1 ORDER BY created_at`, pullID)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Reply])
}

// ForgetReply removes a reply that has been posted.
func (o Outbox) ForgetReply(ctx context.Context, id string) error {
	_, err := o.pool.Exec(ctx, `DELETE FROM replies WHERE id = $1`, id)
	return err
}

// SetCheck records what GitHub has been told about a run. If the run has been revised meanwhile, its
// check is still to be written.
func (o Outbox) SetCheck(ctx context.Context, run Run, c Check) error {
	_, err := o.pool.Exec(ctx, `
		UPDATE runs SET check_sent = $2, check_id = $3, check_title = $4, check_closed = $5 AND revision = $6,
			check_annotated = check_annotated OR $7 WHERE id = $1`,
		run.ID, c.Sent, c.ID, c.Title, c.Closed, run.Revision, c.Annotated)
	return err
}

// SetComment records the report comment and the run that it shows. If the pull request has changed
// since it was read, the change may be that comment's deletion, so it is still to be looked at.
func (o Outbox) SetComment(ctx context.Context, pull Pull, commentID int64, run Run) error {
	_, err := o.pool.Exec(ctx, `
		UPDATE pulls SET comment_id = $3, comment_run_id = CASE WHEN version = $2 THEN $4::uuid END, comment_revision = $5 WHERE id = $1`,
		pull.ID, pull.Version, commentID, run.ID, run.Revision)
	return err
}

// SetUnsettled records that a write to the pull request may take effect on GitHub for that long.
func (o Outbox) SetUnsettled(ctx context.Context, pullID int64, d time.Duration) error {
	_, err := o.pool.Exec(ctx, `UPDATE pulls SET writing_until = greatest(writing_until, now() + $2) WHERE id = $1`, pullID, d)
	return err
}

// SetSettled records that every write has been answered.
func (o Outbox) SetSettled(ctx context.Context, pullID int64) error {
	_, err := o.pool.Exec(ctx, `UPDATE pulls SET writing_until = NULL WHERE id = $1`, pullID)
	return err
}

// SetPublished records that GitHub shows everything up to the pull request's version.
func (o Outbox) SetPublished(ctx context.Context, pull Pull) error {
	_, err := o.pool.Exec(ctx, `UPDATE pulls SET published_version = greatest(published_version, $2) WHERE id = $1`, pull.ID, pull.Version)
	return err
}
