package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/app/store"
)

// severity orders the conclusions from the best to the worst. "" is a run that has not ended.
var severity = []string{"skipped", "success", "neutral", "", "cancelled", "action_required", "failure"}

func severityOf(run store.Run) int { return slices.Index(severity, conclusion(run)) }

// sharedCommits asks GitHub about each pull request whose result would block another, since the server
// may never have heard that it was closed.
func (p publisher) sharedCommits(ctx context.Context) (map[string][]store.Claimant, error) {
	shared, err := p.Store.Outbox.SharedCommits(ctx, p.pull.ID)
	for _, claimants := range shared {
		for i, c := range claimants {
			if c.Current && severityOf(c.Run) > slices.Index(severity, "") {
				// One that cannot be read still counts.
				present, unread := p.repo.PullRequest(ctx, c.Number)
				claimants[i].Current = present.Open || unread != nil
			}
		}
	}
	return shared, err
}

// decidedBy returns the other pull request whose result a run's check must show. A check belongs to
// a commit, and GitHub gives every pull request at that commit the latest one. So each shows the
// worst result among the open pull requests there.
func decidedBy(run store.Run, claimants []store.Claimant) (other store.Claimant, ok bool) {
	own := slices.IndexFunc(claimants, func(c store.Claimant) bool { return c.Run.ID == run.ID })
	if own < 0 || conclusion(run) == "" {
		return other, false
	}
	worst := severityOf(run)
	superseded := run.Check.ID != 0 && slices.ContainsFunc(claimants, func(c store.Claimant) bool { return c.Run.Check.ID > run.Check.ID })
	if !claimants[own].Current && !superseded {
		// Its pull request has gone, but its check is still the one that counts for the others.
		worst = -1
	}
	for _, c := range claimants {
		if c.Current && c.Run.ID != run.ID && severityOf(c.Run) > worst {
			other, ok, worst = c, true, severityOf(c.Run)
		}
	}
	return other, ok && conclusion(other.Run) != conclusion(run)
}

func describeShared(other store.Claimant, ownSummary string) (title, summary string) {
	title = fmt.Sprintf("Waiting for the run of #%d, which has the same commit", other.Number)
	if conclusion(other.Run) != "" {
		theirs, _ := Describe(other.Run)
		title = fmt.Sprintf("From #%d, which has the same commit: %s", other.Number, theirs)
	}
	return title, fmt.Sprintf("A check belongs to a commit, so it shows the worst result among the open pull requests at that commit: "+
		"that of #%d. This run's own result follows.\n\n%s", other.Number, ownSummary)
}

// wakeOthers has each check at a shared commit rewritten if it no longer shows what it should. It
// reads the facts again, so it also catches a result that came in during this pass.
func (p publisher) wakeOthers(ctx context.Context) (err error) {
	if p.shared, err = p.sharedCommits(ctx); err != nil {
		return err
	}
	for _, claimants := range p.shared {
		for _, c := range claimants {
			// A concluded check cannot be reopened, and need not be: a new run has a later check.
			want := p.checkFor(c.Run)
			if want.Conclusion == "" || c.Run.Check.Title == "" || c.Run.Check.Title == want.Title {
				continue
			}
			if err := p.Store.Outbox.RewriteCheck(ctx, c.Run); err != nil {
				return err
			}
		}
	}
	return nil
}
