package triage

import (
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/webhook"
)

func TestWaitForAnAPIThatContradictsTheEvent(t *testing.T) {
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		updatedAt time.Time
		patience  time.Duration
	}{
		"behind":       {at.Add(-time.Second), lagPatience},
		"same second":  {at, tiePatience},
		"no timestamp": {time.Time{}, tiePatience},
	} {
		f := facts{
			delivery: webhook.Delivery{Kind: webhook.Pushed, Commit: "a", At: at},
			present:  github.PullRequest{Open: true, Head: "b", UpdatedAt: c.updatedAt},
		}
		if !f.apiMayLag(c.patience-time.Second) || f.apiMayLag(c.patience) {
			t.Errorf("%s: the wait is not %s", name, c.patience)
		}
	}
}
