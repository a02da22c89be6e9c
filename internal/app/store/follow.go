package store

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

// FollowJob waits for the checks of a pull request that loadgate opened with a fix.
type FollowJob struct {
	// PullID is the pull request that regressed, and that is told the result.
	PullID int64 `json:"pull_id"`
	// Proposal is the number of the one with the fix.
	Proposal int       `json:"proposal"`
	Since    time.Time `json:"since"`
}

// Kind implements river.JobArgs.
func (FollowJob) Kind() string { return "follow" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (FollowJob) InsertOpts() river.InsertOpts { return ErrandJob{}.InsertOpts() }

// Follow queues the job.
func (es Errands) Follow(ctx context.Context, job FollowJob) error {
	_, err := es.jobs.Insert(ctx, job, nil)
	return err
}
