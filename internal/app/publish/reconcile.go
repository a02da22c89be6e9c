// Package publish makes a pull request show what its runs say: one comment, one check run for
// each run, and the replies to commands. It reads only stored facts, and is safe to run twice.
package publish

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

// ErrUnsettled means that GitHub may still be carrying out an earlier write, whose sender died or
// gave up. Looking now could miss a comment or a check that is about to exist.
var ErrUnsettled = errors.New("an earlier write to GitHub may still take effect")

// Reconciler publishes runs.
type Reconciler struct {
	Store *store.Store
	App   *github.App
	// RunURL returns the address of a run's page, or "" when there is none to link to.
	RunURL func(runID string) string
	// Settle is how long after it is sent a write may take effect.
	Settle time.Duration
	Log    *slog.Logger
}

// publisher is one pass over one pull request.
type publisher struct {
	Reconciler
	pull      store.Pull
	repo      *github.Repository
	stillHeld func() error
	// shared holds the commits that other pull requests have runs of too.
	shared map[string][]store.Claimant
	// unsettled is set once a write of this pass has gone unanswered.
	unsettled *bool
}

// Reconcile mends whatever GitHub lacks for the pull request. After an error, call it again.
func (r Reconciler) Reconcile(ctx context.Context, pullID int64) error {
	return r.Store.Exclusively(ctx, "reconcile", pullID, func(stillHeld func() error) error {
		pull, err := r.Store.Pulls.Get(ctx, pullID)
		switch {
		case err != nil || pull.Published:
			return err
		case pull.Unsettled > 0:
			return ErrUnsettled
		}
		runs, err := r.Store.Outbox.UnclosedRuns(ctx, pullID)
		if err != nil {
			return err
		}
		p := publisher{Reconciler: r, pull: pull, repo: r.App.Repository(pull.Repository), stillHeld: stillHeld, unsettled: new(bool)}
		p.Log = p.Log.With("repository", pull.Repository.FullName, "pull", pull.PullRequest())
		if p.shared, err = p.sharedCommits(ctx); err != nil {
			return err
		}
		// Whoever sees a check conclude should find its comment there, but a comment that cannot
		// be written must not hold up a required check.
		commentErr := github.Insist(ctx, func() error { return p.comment(ctx) })
		if err := errors.Join(commentErr, p.replies(ctx), p.checks(ctx, runs), p.wakeOthers(ctx)); err != nil {
			return err
		}
		return r.Store.Outbox.SetPublished(ctx, pull)
	})
}

// write makes a call that changes something on GitHub. Until the answer comes, the database tells
// the next pass to wait, in case this one is killed or loses its lock.
func (p publisher) write(ctx context.Context, call func() error) error {
	if err := errors.Join(p.Store.Outbox.SetUnsettled(ctx, p.pull.ID, p.Settle), p.stillHeld()); err != nil {
		return err
	}
	err := call()
	if *p.unsettled = *p.unsettled || !github.Answered(err); !*p.unsettled && p.stillHeld() == nil {
		// Failing to clear the mark only makes the next pass wait.
		_ = p.Store.Outbox.SetSettled(ctx, p.pull.ID)
	}
	return err
}
