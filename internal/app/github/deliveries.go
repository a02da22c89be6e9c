package github

import (
	"context"
	"errors"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Attempt is one of GitHub's tries at a delivery.
type Attempt struct {
	ID int64
	// Delivery is the X-GitHub-Delivery header, which a redelivery keeps.
	Delivery      string
	Event, Action string
	// Status is the webhook's answer, or zero when there was none.
	Status int
	At     time.Time
}

// Attempts returns one page of the App's deliveries, newest first. The first cursor is empty, and so
// is the one after the last page.
func (a *App) Attempts(ctx context.Context, cursor string) (attempts []Attempt, next string, err error) {
	err = a.callAsApp("listing the App's deliveries", func(client *gh.Client) error {
		page, response, err := client.Apps.ListHookDeliveries(ctx, &gh.ListCursorOptions{PerPage: pageSize, Cursor: cursor})
		if err != nil {
			return err
		}
		next = response.Cursor
		for _, d := range page {
			attempts = append(attempts, Attempt{
				ID: d.GetID(), Delivery: d.GetGUID(), Event: d.GetEvent(), Action: d.GetAction(),
				Status: d.GetStatusCode(), At: d.GetDeliveredAt().Time,
			})
		}
		return nil
	})
	return attempts, next, err
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, attemptID int64) error {
	return a.callAsApp("asking for a delivery again", func(client *gh.Client) error {
		_, _, err := client.Apps.RedeliverHookDelivery(ctx, attemptID)
		if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted {
			return nil
		}
		return err
	})
}
