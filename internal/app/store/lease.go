package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// ErrLeaseLost is the error of every write by a worker whose run was cancelled or given to another.
var ErrLeaseLost = errors.New("the run was cancelled or given to another worker")

// held is the fence: $1 is the run and $2 the lease's epoch.
const held = `id = $1 AND epoch = $2 AND status = 'running'`

// Lease is the right to work on a run. It is also the run's pipeline.Journal.
type Lease struct {
	// Run is as it was when the lease was taken.
	Run Run
	*database
}

// Claim takes a queued run for the term. ok is false when the run is no longer queued.
func (q Queue) Claim(ctx context.Context, runID string, term time.Duration) (_ *Lease, ok bool, _ error) {
	run, ok, err := Runs(q).Get(ctx, runID)
	if !ok || run.Status != Queued {
		return nil, false, err
	}
	err = q.change(ctx, run.PullID, func(tx pgx.Tx) (err error) {
		run, err = scanRun(tx.QueryRow(ctx, `
			UPDATE runs SET status = 'running', epoch = epoch + 1, attempts = attempts + 1, step = '', waiting = '', early_verdict = '',
				lease_until = now() + $2, started_at = coalesce(started_at, now())
			WHERE id = $1 AND status = 'queued' RETURNING `+runColumns, runID, term))
		if err != nil {
			return err
		}
		return takeTurn(ctx, tx, run.PullID)
	})
	return optional(&Lease{Run: run, database: q.database}, err)
}

// Holder returns the run that is being worked on or screened under that epoch, or ErrLeaseLost.
func (q Queue) Holder(ctx context.Context, runID string, epoch int64) (Run, error) {
	run, ok, err := Runs(q).Get(ctx, runID)
	if ok {
		err = q.pool.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM runs WHERE id = $1 AND epoch = $2 AND status IN ('queued', 'running') AND lease_until > now())`, run.ID, epoch).Scan(&ok)
	}
	if err == nil && !ok {
		err = ErrLeaseLost
	}
	return run, err
}

// Renew extends the lease to the term from now.
func (l *Lease) Renew(ctx context.Context, term time.Duration) error {
	return fenced(l.pool.Exec(ctx, `UPDATE runs SET lease_until = now() + $3 WHERE `+held, l.Run.ID, l.Run.Epoch, term))
}

// SetInputs records what the run is about to test.
func (l *Lease) SetInputs(ctx context.Context, inputs Inputs) error {
	err := fenced(l.pool.Exec(ctx, `UPDATE runs SET inputs = $3 WHERE `+held, l.Run.ID, l.Run.Epoch, inputs))
	if err == nil {
		l.Run.Inputs = &inputs
	}
	return err
}

// KnownPolicy returns the run's policy, or else that of the pull request's last run to have one.
func (l *Lease) KnownPolicy(ctx context.Context) (_ report.Policy, ok bool, _ error) {
	if l.Run.Inputs != nil {
		return l.Run.Inputs.Policy, true, nil
	}
	var inputs Inputs
	err := l.pool.QueryRow(ctx, `
		SELECT inputs FROM runs WHERE pull_id = $1 AND inputs IS NOT NULL ORDER BY position DESC LIMIT 1`, l.Run.PullID).Scan(&inputs)
	return optional(inputs.Policy, err)
}

// SetStep records the step under way, for the check to show.
func (l *Lease) SetStep(ctx context.Context, step pipeline.Action) error {
	return l.changeSoon(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		return fenced(tx.Exec(ctx, `UPDATE runs SET step = $3, waiting = '' WHERE `+held, l.Run.ID, l.Run.Epoch, step))
	})
}

// SetWaiting records what the step waits for, or with "" that it goes on.
func (l *Lease) SetWaiting(ctx context.Context, what string) error {
	return l.changeSoon(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		return fenced(tx.Exec(ctx, `UPDATE runs SET waiting = $3 WHERE `+held, l.Run.ID, l.Run.Epoch, what))
	})
}

// SetEarlyVerdict records the headline, for the check to show while the run explains it.
func (l *Lease) SetEarlyVerdict(ctx context.Context, headline string) error {
	return l.change(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		return fenced(tx.Exec(ctx, `UPDATE runs SET early_verdict = $3 WHERE `+held, l.Run.ID, l.Run.Epoch, headline))
	})
}

// AwaitApproval ends the run as one that needs a writer's approval.
func (l *Lease) AwaitApproval(ctx context.Context) error {
	return l.change(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		return fenced(tx.Exec(ctx, `UPDATE runs SET status = 'unapproved', finished_at = now() WHERE `+held, l.Run.ID, l.Run.Epoch))
	})
}

// Finish ends the run with the report that conclude gives. conclude runs in the same transaction, so
// no command can be carried out between its reading and the run's end.
func (l *Lease) Finish(ctx context.Context, conclude func(Change) (report.Report, error)) error {
	return l.change(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		result, err := conclude(Change{l.database, tx, l.Run.PullID})
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return err
		}
		return fenced(tx.Exec(ctx, `UPDATE runs SET status = 'reported', report = $3, verdict = $4, finished_at = now() WHERE `+held,
			l.Run.ID, l.Run.Epoch, encoded, result.Verdict))
	})
}

// Cancel ends the run with no report.
func (l *Lease) Cancel(ctx context.Context, reason string) error {
	return l.change(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		return fenced(tx.Exec(ctx, `UPDATE runs SET status = 'cancelled', reason = $3, finished_at = now() WHERE `+held,
			l.Run.ID, l.Run.Epoch, reason))
	})
}

// Retry queues the run again after an attempt that failed.
func (l *Lease) Retry(ctx context.Context, delay time.Duration) error {
	return l.requeue(ctx, l.Run.Attempts, delay)
}

// HandBack queues the run again without counting this attempt against it.
func (l *Lease) HandBack(ctx context.Context, delay time.Duration) error {
	return l.requeue(ctx, l.Run.Attempts-1, delay)
}

func (l *Lease) requeue(ctx context.Context, attempts int, delay time.Duration) error {
	return l.change(ctx, l.Run.PullID, func(tx pgx.Tx) error {
		if err := fenced(tx.Exec(ctx, `UPDATE runs SET attempts = $3 WHERE `+held, l.Run.ID, l.Run.Epoch, attempts)); err != nil {
			return err
		}
		return enqueue(ctx, tx, l.Run.ID, delay)
	})
}

// Append adds a record to the run's journal. It waits out a restart of Postgres, so that a finished
// measurement is not lost to one. Earlier attempts no longer count against a run that gets further.
func (l *Lease) Append(ctx context.Context, record pipeline.Record) error {
	err := Patiently(ctx, func() error {
		// The update's row lock keeps a new claim from slipping in between the fence and the insert.
		// A record that an unanswered try has already stored is left as it is.
		return fenced(l.pool.Exec(ctx, `
			WITH fence AS (
				UPDATE runs SET journal_length = $3 + 1, journal_hash = $5, attempts = 1 WHERE `+held+` RETURNING id
			), added AS (
				INSERT INTO journal (run_id, seq, entry, hash) SELECT id, $3, $4, $5 FROM fence
				WHERE NOT EXISTS (SELECT FROM journal WHERE run_id = $1 AND seq = $3 AND hash = $5))
			SELECT FROM fence`, l.Run.ID, l.Run.Epoch, record.Seq, record.Entry, record.Hash))
	})
	if err == nil {
		l.Run.Attempts = 1
	}
	return err
}

// Records returns the run's journal in order.
func (l *Lease) Records(ctx context.Context) (records []pipeline.Record, err error) {
	err = Patiently(ctx, func() error {
		records, err = Runs{l.database}.Journal(ctx, l.Run.ID)
		return err
	})
	return records, err
}

func fenced(tag pgconn.CommandTag, err error) error {
	if err == nil && tag.RowsAffected() == 0 {
		return ErrLeaseLost
	}
	return err
}
