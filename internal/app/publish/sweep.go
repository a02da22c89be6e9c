package publish

import (
	"context"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

// sweepCheckName keeps a sweep from standing in for the required check of a pull request at the same commit.
const sweepCheckName = "loadgate sweep"

// sweepCheck shows a sweep on its commit once it has something to say. It never fails the commit, which
// is merged already.
func (p publisher) sweepCheck(ctx context.Context, run store.Run) error {
	if run.Status == store.Queued || run.Status == store.Running {
		return nil
	}
	closed, r := store.Check{Closed: true}, run.Report
	if r != nil && (r.Verdict != report.Skipped || r.Sweep != nil && r.Sweep.Mapped > 0) {
		title, summary := Describe(run)
		if r.Verdict == report.Skipped {
			title = r.Sweep.Summary()
		}
		id, err := p.writeCheck(ctx, run, github.Check{
			Name: sweepCheckName, RunID: run.ID, Head: run.Head, Status: "completed", Conclusion: "neutral",
			Title: asTitle(title), Summary: summary + anchor(run), DetailsURL: p.RunURL(run.ID),
		})
		// A refusal would come again, as when the commit has been pushed away.
		if refused(err) {
			p.Log.Warn("GitHub refused a sweep's check", "run", run.ID, "error", err)
		} else if err != nil {
			return err
		}
		closed.Sent, closed.ID, closed.Title = true, id, asTitle(title)
	}
	return p.Store.Outbox.SetCheck(ctx, run, closed)
}
