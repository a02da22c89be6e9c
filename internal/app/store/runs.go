package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/loadgate/loadgate/report"
)

// Runs reads runs and their journals.
type Runs struct{ *database }

// Status is where a run is in its life.
type Status string

// The statuses. The last three are final.
const (
	// Received is a run whose delivery is not yet known to be current. It has no check.
	Received   Status = "received"
	Queued     Status = "queued"
	Running    Status = "running"
	Reported   Status = "reported"
	Unapproved Status = "unapproved"
	Cancelled  Status = "cancelled"
)

// Run is one test of one head.
type Run struct {
	ID         string
	PullID     int64
	DeliveryID string
	Status     Status
	Head       string
	Fork       bool
	// Withheld is true when the run gets no secrets until a writer approves its commit.
	Withheld   bool
	AlsoIntent string
	Fix        bool
	// Sweep is true for a sweep of the default branch.
	Sweep bool
	// Inputs is nil until a worker has fetched the commits.
	Inputs *Inputs
	Step   string
	// Waiting says what the step waits for, if anything.
	Waiting string
	// EarlyVerdict is the headline of a run that is sure of its verdict and has yet to explain it.
	EarlyVerdict string
	// Reason says why the run was cancelled.
	Reason string
	Report *report.Report
	// Attempts counts those since the journal last grew.
	Attempts  int
	Epoch     int64
	Check     Check
	CreatedAt time.Time
	// RequestedAt is by GitHub's clock, and zero when the event did not say.
	RequestedAt time.Time
	// StartedAt is when a worker first took the run.
	StartedAt  time.Time
	FinishedAt time.Time
	// RerunOf describes the pull request as a click on Re-run found it. It is empty for other runs.
	RerunOf string
	// Place is the place in line that the check shows, or zero.
	Place int
	// JournalLength and JournalHash are of the journal's end.
	JournalLength int
	JournalHash   []byte
	// Revision counts the changes to the result after the run ended.
	Revision int
}

// Untrusted reports whether the run must go without secrets.
func (r Run) Untrusted() bool { return r.Fork || r.Withheld || r.Inputs != nil && r.Inputs.Fork }

// BaseBranch is empty until a worker has fetched the commits.
func (r Run) BaseBranch() string {
	if r.Inputs == nil {
		return ""
	}
	return r.Inputs.BaseBranch
}

// Inputs holds what a run's first attempt saw.
type Inputs struct {
	Base       string   `json:"base"`
	BaseBranch string   `json:"base_branch,omitempty"`
	Draft      bool     `json:"draft"`
	Labels     []string `json:"labels"`
	// SkipLabels tells which later changes of label call for another run.
	SkipLabels []string `json:"skip_labels"`
	// Policy decides how the run is published if it breaks before it has a report.
	Policy report.Policy `json:"policy"`
	// Members are the pull requests in a merge group. Fork is true when it may hold a fork's commit.
	Members []int `json:"members,omitempty"`
	Fork    bool  `json:"fork,omitempty"`
}

// Check is what GitHub was last told about a run.
type Check struct {
	// Sent is true once a request to create the check run may have reached GitHub.
	Sent   bool
	ID     int64
	Title  string
	Closed bool
	// Annotated is true once the check has its annotation.
	Annotated bool
}

const runColumns = `id, pull_id, delivery_id, status, head_sha, fork, also_intent, inputs, step, reason, report,
	attempts, epoch, check_sent, check_id, check_title, check_closed, created_at, requested_at, started_at, finished_at,
	fix, rerun_of, place, journal_length, journal_hash, revision, accepted, withheld, waiting, early_verdict, check_annotated, sweep`

func scanRun(row pgx.Row) (Run, error) {
	var r Run
	var encoded, accepted []byte
	err := row.Scan(&r.ID, &r.PullID, &r.DeliveryID, &r.Status, &r.Head, &r.Fork, &r.AlsoIntent, &r.Inputs, &r.Step,
		&r.Reason, &encoded, &r.Attempts, &r.Epoch, &r.Check.Sent, &r.Check.ID, &r.Check.Title, &r.Check.Closed, &r.CreatedAt,
		(*zeronull.Timestamptz)(&r.RequestedAt), (*zeronull.Timestamptz)(&r.StartedAt), (*zeronull.Timestamptz)(&r.FinishedAt),
		&r.Fix, &r.RerunOf, &r.Place, &r.JournalLength, &r.JournalHash, &r.Revision, &accepted, &r.Withheld, &r.Waiting,
		&r.EarlyVerdict, &r.Check.Annotated, &r.Sweep)
	if err != nil || encoded == nil {
		return r, err
	}
	if err = json.Unmarshal(encoded, &r.Report); err == nil && accepted != nil {
		r.Report.Accepted = nil
		err = json.Unmarshal(accepted, &r.Report.Accepted)
	}
	if err != nil {
		return r, fmt.Errorf("reading the report of run %s: %w", r.ID, err)
	}
	return r, nil
}

func collectRuns(rows pgx.Rows, err error) ([]Run, error) {
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Run, error) { return scanRun(row) })
}

// Get returns the run with that id, which may be any text.
func (rs Runs) Get(ctx context.Context, id string) (_ Run, ok bool, _ error) {
	var uuid pgtype.UUID
	if isUUID := uuid.Scan(id) == nil; !isUUID {
		return Run{}, false, nil
	}
	return optional(scanRun(rs.pool.QueryRow(ctx, `SELECT `+runColumns+` FROM runs WHERE id = $1`, uuid)))
}

// Newest returns the run that was last found to be for the pull request's present head.
func (rs Runs) Newest(ctx context.Context, pullID int64) (_ Run, ok bool, _ error) {
	return optional(scanRun(rs.pool.QueryRow(ctx, `
		SELECT `+runColumns+` FROM runs WHERE pull_id = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT 1`, pullID)))
}

// Count is how many runs have one status and verdict.
type Count struct {
	Status  Status
	Verdict report.Verdict
	Runs    int
	// OldestSeconds is the age of the oldest of them.
	OldestSeconds float64
}

// Count counts the stored runs.
func (rs Runs) Count(ctx context.Context) ([]Count, error) {
	rows, err := rs.pool.Query(ctx, `
		SELECT status, verdict, count(*), extract(epoch FROM now() - min(created_at))::float8 FROM runs GROUP BY 1, 2`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Count])
}

// NewestResult returns the newest run that has something to say in the comment.
func (rs Runs) NewestResult(ctx context.Context, pullID int64) (_ Run, ok bool, _ error) {
	return optional(scanRun(rs.pool.QueryRow(ctx, `
		SELECT `+runColumns+` FROM runs WHERE pull_id = $1 AND status IN ('reported', 'unapproved')
		ORDER BY position DESC LIMIT 1`, pullID)))
}
