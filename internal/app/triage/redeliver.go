package triage

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

const (
	// lookBack is read again each time, since an attempt is listed only some time after it was made.
	lookBack = 10 * time.Minute
	// maxPages bounds the first reading, which has no mark to stop at.
	maxPages = 200
	// absentPause is how long a GitHub that has no list of deliveries is left alone.
	absentPause = time.Hour
)

// usedActions lists the events that loadgate acts on, each with its actions if it takes only some.
var usedActions = map[string][]string{
	"pull_request":              nil,
	"merge_group":               nil,
	"deployment_status":         nil,
	"issue_comment":             {"created", "deleted"},
	"installation":              {"created", "deleted"},
	"installation_repositories": nil,
	"check_run":                 {"rerequested"},
	"check_suite":               {"rerequested"},
}

// Recoverer looks for missed deliveries.
type Recoverer struct {
	Store *store.Store
	App   *github.App
	Log   *slog.Logger
}

// Run looks at once and then at each interval, until ctx ends.
func (r Recoverer) Run(ctx context.Context, interval time.Duration) {
	for {
		pause := interval
		switch err := r.scan(ctx); {
		// A 401 can pass, as when the clock is wrong.
		case github.NotOffered(err) && github.Status(err) != http.StatusUnauthorized:
			r.Log.Info("this GitHub does not list the App's deliveries, so missed ones are not recovered", "status", github.Status(err))
			pause = absentPause
		case err != nil && ctx.Err() == nil:
			r.Log.Warn("could not look for missed deliveries", "error", err)
		}
		if err := r.ask(ctx, interval/2); err != nil && ctx.Err() == nil {
			r.Log.Warn("could not ask for missed deliveries", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (r Recoverer) scan(ctx context.Context) error {
	mark, err := r.Store.Deliveries.ScannedUpTo(ctx)
	if err != nil {
		return err
	}
	attempts, err := r.attemptsSince(ctx, mark.Add(-lookBack))
	if err != nil || len(attempts) == 0 {
		return err
	}
	return r.Store.Deliveries.NoteMissed(ctx, failures(attempts), attempts[0].At)
}

func (r Recoverer) attemptsSince(ctx context.Context, since time.Time) (attempts []github.Attempt, _ error) {
	cursor := ""
	for range maxPages {
		var page []github.Attempt
		var next string
		err := github.Insist(ctx, func() (err error) {
			page, next, err = r.App.Attempts(ctx, cursor)
			return err
		})
		if err != nil {
			return nil, err
		}
		attempts = append(attempts, page...)
		if next == "" || next == cursor || len(page) == 0 || page[len(page)-1].At.Before(since) {
			break
		}
		cursor = next
	}
	return attempts, nil
}

// failures leaves out a delivery that was ever acknowledged, even if this database lacks it: a new
// database must not replay old commands. It also leaves out one that was refused for its content.
func failures(attempts []github.Attempt) (missed []store.Missed) {
	settled := map[string]bool{}
	for _, a := range attempts {
		if a.Status/100 == 2 || a.Status == http.StatusBadRequest || a.Status == http.StatusRequestEntityTooLarge {
			settled[a.Delivery] = true
		}
	}
	for _, a := range slices.Backward(attempts) {
		actions, used := usedActions[a.Event]
		if used && !settled[a.Delivery] && (actions == nil || a.Action == "" || slices.Contains(actions, a.Action)) {
			missed, settled[a.Delivery] = append(missed, store.Missed{ID: a.Delivery, GitHubID: a.ID}), true
		}
	}
	return missed
}

func (r Recoverer) ask(ctx context.Context, firstWait time.Duration) error {
	missed, err := r.Store.Deliveries.TakeMissed(ctx, firstWait)
	for _, m := range missed {
		err := github.Insist(ctx, func() error { return r.App.Redeliver(ctx, m.GitHubID) })
		if _, limited := github.Wait(err); limited || ctx.Err() != nil {
			return err
		} else if err != nil {
			r.Log.Warn("could not ask for a missed delivery", "delivery", m.ID, "error", err)
		} else {
			r.Log.Info("asked for a missed delivery", "delivery", m.ID)
		}
	}
	return err
}
