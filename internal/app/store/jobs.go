package store

import (
	"time"

	"github.com/riverqueue/river"
)

// Each kind of job has its own queue, so that a backlog of one never delays another. Runs are not
// jobs: workers take them from the line.
const (
	TriageQueue  = "triage"
	PublishQueue = "publish"
)

// JobsPerQueue is how many triage jobs, and how many publish jobs, one server works at once.
const JobsPerQueue = 4

// maxJobAttempts is low because the sweep replaces a job that River has given up on.
const maxJobAttempts = 6

// TriageJob weighs a pull request's waiting requests.
type TriageJob struct {
	PullID int64 `json:"pull_id"`
}

// Kind implements river.JobArgs.
func (TriageJob) Kind() string { return "triage" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (TriageJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: TriageQueue, MaxAttempts: maxJobAttempts}
}

// PublishJob brings a pull request's comment and checks up to date.
type PublishJob struct {
	PullID int64 `json:"pull_id"`
	// MinorAt is when a minor change was made. Its job waits a moment for further changes, which
	// River's scheduler would round up to several seconds.
	MinorAt time.Time `json:"minor_at,omitzero"`
}

// Kind implements river.JobArgs.
func (PublishJob) Kind() string { return "publish" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (PublishJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: PublishQueue, MaxAttempts: maxJobAttempts}
}
