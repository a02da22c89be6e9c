package publish

import (
	"context"
	"net/http"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

const refusedSummary = "GitHub refused this run's summary. The pull request's comment and the run's page have the report."

// checks goes oldest first and stops at a failure, since of two checks on one commit GitHub shows
// the later.
func (p publisher) checks(ctx context.Context, runs []store.Run) error {
	for i, run := range runs {
		if err := p.check(ctx, run, i == len(runs)-1); err != nil {
			return err
		}
	}
	return nil
}

func (p publisher) check(ctx context.Context, run store.Run, last bool) (err error) {
	if run.Sweep {
		return p.sweepCheck(ctx, run)
	}
	if run.Status == store.Queued && run.Place == 0 {
		if run.Place, err = p.Store.Queue.TakePlace(ctx, run.ID); err != nil {
			return err
		}
	}
	want := p.checkFor(run)
	if run.Check.Title == want.Title && want.Conclusion == "" {
		return nil
	}
	id, err := p.writeCheck(ctx, run, want)
	if refused(err) && run.Status == store.Reported {
		// The conclusion matters more than its text.
		bare := want
		bare.Title, bare.Summary, bare.Annotation = string(run.Report.Verdict), refusedSummary, nil
		id, err = p.writeCheck(ctx, run, bare)
	}
	if refused(err) && (run.Status == store.Cancelled || !last) {
		p.Log.Warn("GitHub refused the check of an earlier run, whose commit may be gone", "run", run.ID, "delivery", run.DeliveryID, "error", err)
		err = nil
	}
	if err != nil {
		return err
	}
	if want.Conclusion != "" {
		p.Log.Info("check concluded", "run", run.ID, "delivery", run.DeliveryID, "conclusion", want.Conclusion)
	}
	return p.Store.Outbox.SetCheck(ctx, run, store.Check{Sent: true, ID: id, Title: want.Title, Closed: want.Conclusion != "", Annotated: want.Annotation != nil})
}

func refused(err error) bool { return github.Status(err) == http.StatusUnprocessableEntity }

func (p publisher) writeCheck(ctx context.Context, run store.Run, want github.Check) (id int64, err error) {
	id = run.Check.ID
	if id == 0 && run.Check.Sent {
		if id, err = p.repo.FindCheck(ctx, run.Head, run.ID); err != nil && github.Status(err) != http.StatusNotFound {
			return 0, err
		}
	}
	if id != 0 {
		// If the answer is lost, the stored title must not vouch for what GitHub shows.
		if err := p.Store.Outbox.SetCheck(ctx, run, store.Check{Sent: true, ID: id}); err != nil {
			return 0, err
		}
		update := want
		if run.Check.Annotated {
			update.Annotation = nil
		}
		if err := p.write(ctx, func() error { return p.repo.UpdateCheck(ctx, id, update) }); github.Status(err) != http.StatusNotFound {
			return id, err
		}
	}
	if err := p.Store.Outbox.SetCheck(ctx, run, store.Check{Sent: true}); err != nil {
		return 0, err
	}
	err = p.write(ctx, func() (err error) {
		id, err = p.repo.CreateCheck(ctx, want)
		return err
	})
	return id, err
}
