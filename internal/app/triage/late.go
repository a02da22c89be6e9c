package triage

import (
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/webhook"
)

// clockSkew is how far this machine's clock and GitHub's may plausibly differ.
const clockSkew = 5 * time.Second

// requestedAt places the request on GitHub's clock. A click on Re-run has no time of its own, but it
// has seen whatever the pull request's last update had.
func (f facts) requestedAt() (_ time.Time, rerunOf string) {
	if f.delivery.Kind == webhook.Rerequested {
		return f.present.UpdatedAt, f.renewable()
	}
	return f.delivery.At, ""
}

// renewable describes what a webhook.Renewed event can tell of an open pull request.
func (f facts) renewable() string {
	return fmt.Sprintf("base %s, draft %t", f.present.BaseBranch, f.present.Draft)
}

// overtaken reports whether the head's newest run was asked for after the event, and so has seen
// what the event tells of.
func (f facts) overtaken() bool {
	at, newest := f.delivery.At, f.newest
	if newest.Head != f.present.Head || at.IsZero() {
		return false
	}
	if !newest.RequestedAt.Equal(at) || newest.RerunOf == "" || newest.Status == store.Cancelled {
		return newest.RequestedAt.After(at)
	}
	// The event is either the last update that Re-run saw, or a later one in the same second.
	if f.delivery.Kind == webhook.Commanded {
		return newest.CreatedAt.Sub(at) > clockSkew
	}
	return newest.RerunOf == f.renewable()
}

// unlessLate drops a command that would stop a run asked for after it, unless it brings something
// that the run lacks.
func (f facts) unlessLate(d Decision) Decision {
	adds := d.Start != nil && d.Accept == nil && (d.Start.AlsoIntent != "" || d.Start.Approver != "" || d.Start.Fix)
	if (d.Cancel != "" || d.Start != nil) && !adds && f.underWay() && f.overtaken() {
		return Decision{Accept: d.Accept}
	}
	return d
}
