// Package triage weighs each delivery against its pull request's present state, so that a late or
// repeated one does no harm, and decides which runs start and stop.
package triage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/webhook"
)

// ErrTooSoon means that the oldest request can be decided in a moment, but not yet.
var ErrTooSoon = errors.New("too soon to decide")

// GitHub's API can trail its own events. These bound the wait for it to catch up: when it is
// plainly behind, and when the timestamps, which are in whole seconds, cannot tell.
const (
	lagPatience = 30 * time.Second
	tiePatience = 3 * time.Second
)

// Triager decides requests.
type Triager struct {
	Store *store.Store
	App   *github.App
	Log   *slog.Logger
	// NoModel is true when runs are known to have no model to propose a fix.
	NoModel bool
}

// facts is all that a decision depends on.
type facts struct {
	delivery   webhook.Delivery
	receivedAt time.Time
	present    github.PullRequest
	// newest is the zero Run when the pull request has had none.
	newest store.Run
	// result is the newest run that the comment could show, or the zero Run.
	result store.Run
	// approved is about the present head.
	approved bool
	noModel  bool
}

// Triage decides the pull request's waiting requests in the order in which they came.
func (t Triager) Triage(ctx context.Context, pullID int64) error {
	return t.Store.Exclusively(ctx, "triage", pullID, func(stillHeld func() error) error {
		for {
			request, ok, err := t.Store.Requests.Next(ctx, pullID)
			if !ok {
				return err
			}
			decision, err := t.weigh(ctx, request)
			if err == nil {
				err = stillHeld()
			}
			if err == nil {
				err = t.Store.Requests.Settle(ctx, request, func(change store.Change) error { return decision.carryOut(ctx, change, request) })
			}
			if err != nil {
				return fmt.Errorf("delivery %s: %w", request.Delivery.ID, err)
			}
			t.Store.Deliveries.YieldToFlood(ctx)
		}
	})
}

func (t Triager) weigh(ctx context.Context, request store.Request) (Decision, error) {
	pull, err := t.Store.Pulls.Get(ctx, request.PullID)
	if err != nil {
		return Decision{}, err
	}
	repo, d := t.App.Repository(pull.Repository), request.Delivery
	log := t.Log.With("delivery", d.ID, "repository", pull.Repository.FullName, "pull", pull.PullRequest())
	if d.Kind == webhook.Commanded {
		if obey, err := acknowledge(ctx, repo, request, log); !obey {
			return Decision{}, err
		}
	}

	f := facts{delivery: d, receivedAt: request.ReceivedAt, noModel: t.NoModel}
	f.present, err = Present(ctx, repo, t.Store.Pulls, pull)
	missing := github.Status(err) == http.StatusNotFound
	switch {
	case missing && request.Age < lagPatience, err == nil && f.apiMayLag(request.Age):
		return Decision{}, ErrTooSoon
	case missing:
		log.Warn("dropped a delivery: GitHub does not know its pull request")
		return Decision{}, nil
	case err != nil:
		return Decision{}, err
	}
	if f.newest, _, err = t.Store.Runs.Newest(ctx, pull.ID); err != nil {
		return Decision{}, err
	}
	if f.approved, err = t.Store.Requests.Approved(ctx, pull.ID, f.present.Head); err != nil {
		return Decision{}, err
	}
	// Only a writer can put a pull request in the merge queue.
	f.approved = f.approved || pull.Group != nil
	if d.Kind == webhook.Commanded {
		if f.result, _, err = t.Store.Runs.NewestResult(ctx, pull.ID); err != nil {
			return Decision{}, err
		}
	}
	decision, err := f.decide()
	decision.Open = &f.present.Open
	return decision, err
}

// acknowledge reacts to a writer's command. Anyone else gets no sign, so that the App cannot be
// made to post.
func acknowledge(ctx context.Context, repo *github.Repository, request store.Request, log *slog.Logger) (obey bool, _ error) {
	comment := request.Delivery.Comment
	var writer bool
	err := github.Insist(ctx, func() (err error) {
		writer, err = repo.CanWrite(ctx, comment.Author)
		return err
	})
	_, limited := github.Wait(err)
	switch {
	case err != nil && (limited || request.Age < lagPatience || ctx.Err() != nil):
		return false, err
	case err != nil:
		// Waiting on would hold up every request behind this one.
		log.Warn("refused a command: its author's permission cannot be read", "user", comment.Author, "error", err)
		return false, nil
	case !writer:
		log.Info("ignored a command from a user without write access", "user", comment.Author)
		return false, nil
	}

	// A reaction is not worth holding up the command for long.
	ctx, cancel := context.WithTimeout(ctx, tiePatience)
	defer cancel()
	if err := github.Insist(ctx, func() error { return repo.Acknowledge(ctx, comment.ID) }); err != nil {
		log.Warn("could not react to a command", "error", err)
	}
	return true, nil
}

// apiMayLag reports whether the event contradicts the API and may be the newer of the two.
func (f facts) apiMayLag(waited time.Duration) bool {
	d := f.delivery
	agrees := d.Commit == f.present.Head && f.present.Open == (d.Kind != webhook.Closed)
	if agrees || d.Kind == webhook.Commanded || d.At.IsZero() {
		return false
	}
	if f.present.UpdatedAt.IsZero() || f.present.UpdatedAt.Equal(d.At) {
		return waited < tiePatience
	}
	return f.present.UpdatedAt.Before(d.At) && waited < lagPatience
}
