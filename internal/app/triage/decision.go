package triage

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
)

// Decision is what comes of a request. The zero value drops it.
type Decision struct {
	// Start makes a run the newest, and cancels those under way.
	Start *store.Start
	// Obsolete says why the request's commit is not tested. The commit gets a cancelled check
	// unless it has a check already.
	Obsolete string
	// Cancel says why the runs under way are stopped. It spares any that GitHub's clock says were
	// asked for after CancelUpTo, when that is set.
	Cancel     string
	CancelUpTo time.Time
	Accept     *accepted
	Errand     *store.ErrandJob
	Reply      string
	// Open is what GitHub said of the pull request, or nil when it was not asked.
	Open *bool
}

func (d Decision) carryOut(ctx context.Context, change store.Change, request store.Request) (err error) {
	if d.Accept != nil {
		err = d.Accept.record(ctx, change)
	}
	switch {
	case err != nil:
	case d.Start != nil:
		err = startRun(ctx, change, request, *d.Start)
	case d.Obsolete != "":
		err = change.MarkObsolete(ctx, request, d.Obsolete)
	case d.Cancel != "":
		err = change.CancelRuns(ctx, d.Cancel, d.CancelUpTo)
	}
	if err == nil && d.Open != nil {
		err = change.NoteSeen(ctx, *d.Open)
	}
	if err == nil && d.Errand != nil {
		err = change.AddErrand(ctx, request, *d.Errand)
	}
	if err != nil {
		return err
	}
	return change.AddReply(ctx, d.Reply)
}

func startRun(ctx context.Context, change store.Change, request store.Request, start store.Start) error {
	err := change.CancelRuns(ctx, "Replaced by a newer run", time.Time{})
	if err == nil && start.Approver != "" {
		err = change.Approve(ctx, start.Head, start.Approver)
	}
	if err != nil {
		return err
	}
	return change.StartRun(ctx, request, start)
}
