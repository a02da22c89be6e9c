package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/webhook"
)

// Pulls reads pull requests and merge groups.
type Pulls struct{ *database }

// Pull is a pull request that the server has heard of.
type Pull struct {
	ID         int64
	Repository webhook.Repository
	// Number is zero for a merge queue's group, which is kept like a pull request.
	Number int
	Group  *webhook.MergeGroup
	// SweptBranch is set, and the two above are not, on the row that holds a repository's sweeps.
	SweptBranch string
	// CommentID is the report comment, or zero. It shows that revision of that run.
	CommentID       int64
	CommentRunID    string
	CommentRevision int
	Version         int64
	// Published is true when GitHub shows everything up to Version.
	Published bool
	// Unsettled is how much longer a write that GitHub never answered may take effect.
	Unsettled time.Duration
}

// PullRequest is the number of the pull request itself or, for a merge group, of the one that it
// adds to the queue. It is zero when the group's branch does not say.
func (p Pull) PullRequest() int {
	if p.Group != nil {
		return p.Group.PullRequest
	}
	return p.Number
}

// Get returns the pull request with that id.
func (ps Pulls) Get(ctx context.Context, id int64) (Pull, error) {
	p := Pull{ID: id}
	err := ps.pool.QueryRow(ctx, `
		SELECT repository_id, installation_id, repository, clone_url, coalesce(number, 0), merge_group, coalesce(swept_branch, ''),
			comment_id, coalesce(comment_run_id::text, ''), comment_revision, version, published_version >= version,
			greatest(writing_until - now(), '0')
		FROM pulls WHERE id = $1`, id).Scan(&p.Repository.ID, &p.Repository.InstallationID, &p.Repository.FullName,
		&p.Repository.CloneURL, &p.Number, &p.Group, &p.SweptBranch,
		&p.CommentID, &p.CommentRunID, &p.CommentRevision, &p.Version, &p.Published, &p.Unsettled)
	return p, err
}

// GroupAt returns the merge group with that head, or nil.
func (ps Pulls) GroupAt(ctx context.Context, repositoryID int64, head string) (group *webhook.MergeGroup, _ error) {
	err := ps.pool.QueryRow(ctx, `
		SELECT (SELECT merge_group FROM pulls WHERE repository_id = $1 AND number IS NULL AND merge_group ->> 'head' = $2)`,
		repositoryID, head).Scan(&group)
	return group, err
}

// StillOpen lists a repository's open pull requests.
type StillOpen struct {
	RepositoryID int64
	Numbers      []int
}

// OpenAfterClosings covers each repository that has had a pull request closed within that time.
func (ps Pulls) OpenAfterClosings(ctx context.Context, within time.Duration) ([]StillOpen, error) {
	rows, err := ps.pool.Query(ctx, `
		SELECT repository_id, array_agg(number) FILTER (WHERE closed_at IS NULL AND number IS NOT NULL) FROM pulls
		WHERE repository_id IN (SELECT repository_id FROM pulls WHERE closed_at > now() - $1::interval) GROUP BY 1`, within)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[StillOpen])
}
