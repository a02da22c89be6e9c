package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	// followLimit is how long a proposal's checks are waited for.
	followLimit = 2 * time.Hour
	// quietBeats is how long the ended checks must stay as they are, since one that ends may start another.
	quietBeats = 10
	mostChecks = 20
)

// standing is a proposal's state, with the checks of its head.
type standing struct {
	open   bool
	head   string
	checks []github.Outcome
	// statusesHidden means that the App may not read commit statuses.
	statusesHidden bool
}

// Follow tells the pull request that regressed how its fix's checks ended. It asks GitHub rather than
// wait for events, which can be lost, and puts its job off in between, so that it outlasts a restart.
func (r Runner) Follow(ctx context.Context, job store.FollowJob) error {
	pull, err := r.Store.Pulls.Get(ctx, job.PullID)
	if err != nil {
		return err
	}
	repo, waited := r.App.Repository(pull.Repository), time.Since(job.Since)
	now, err := look(ctx, repo, job.Proposal)
	if waited < followLimit {
		if err == nil && now.ended() {
			now, err = lookAgain(ctx, repo, job.Proposal, now, quietBeats*r.Beat)
		}
		if _, limited := github.Wait(err); limited {
			return err
		} else if err != nil {
			r.Log.Warn("could not read a proposal's checks", "proposal", job.Proposal, "error", err)
		}
		if err != nil || now.open && !now.ended() {
			return river.JobSnooze(min(max(waited/10, 2*r.Beat), time.Minute))
		}
	}
	// Whoever closed it did not wait for its checks.
	if err != nil || !now.open && !now.ended() {
		return err
	}
	// The text is its own key, so that a result is told once, however often the fix was asked for.
	result := now.describe(job.Proposal)
	return r.Store.Errands.Tell(ctx, job.PullID, fmt.Sprint(job.PullID, result), result)
}

func look(ctx context.Context, repo *github.Repository, number int) (standing, error) {
	present, err := repo.PullRequest(ctx, number)
	s := standing{open: present.Open, head: present.Head}
	if err == nil {
		s.checks, err = repo.CheckOutcomes(ctx, s.head)
	}
	if err != nil {
		return s, err
	}
	statuses, err := repo.StatusOutcomes(ctx, s.head)
	if s.checks = append(s.checks, statuses...); github.NotOffered(err) {
		s.statusesHidden, err = true, nil
	}
	slices.SortFunc(s.checks, func(a, b github.Outcome) int {
		return cmp.Or(gradeOf(a)-gradeOf(b), strings.Compare(a.Name, b.Name), strings.Compare(a.Conclusion, b.Conclusion))
	})
	return s, err
}

// lookAgain returns what it saw before if that still holds after the pause, and otherwise a standing that has not ended.
func lookAgain(ctx context.Context, repo *github.Repository, number int, before standing, pause time.Duration) (standing, error) {
	select {
	case <-ctx.Done():
		return standing{}, ctx.Err()
	case <-time.After(pause):
	}
	after, err := look(ctx, repo, number)
	if after.head != before.head || !slices.Equal(after.checks, before.checks) {
		return standing{open: true}, err
	}
	return after, err
}

// The grades of a check, in the order in which they are listed.
const (
	failed = iota
	unfinished
	undecided
	passed
)

func gradeOf(check github.Outcome) int {
	switch check.Conclusion {
	case "":
		return unfinished
	case "success":
		return passed
	case "neutral", "skipped":
		return undecided
	default:
		return failed
	}
}

func (s standing) count(grade int) (n int) {
	for _, check := range s.checks {
		if gradeOf(check) == grade {
			n++
		}
	}
	return n
}

func (s standing) ended() bool { return len(s.checks) > 0 && s.count(unfinished) == 0 }

func (s standing) describe(number int) string {
	subject, limit := fmt.Sprintf("the fix in #%d, at `%.7s`", number, s.head), format.Count(int(followLimit.Hours()), "hour")
	var text string
	switch {
	case len(s.checks) == 0:
		text = fmt.Sprintf("No check started within %s on %s.", limit, subject)
	case !s.ended():
		text = fmt.Sprintf("After %s, checks have not finished on %s. `/loadtest fix` follows them again.", limit, subject)
	case s.count(failed) > 0:
		text = fmt.Sprintf("%d of %s failed on %s.", s.count(failed), format.Count(len(s.checks), "check"), subject)
	case s.count(undecided) > 0:
		text = fmt.Sprintf("%d of %s passed, and none failed, on %s. Merging it is up to you.", s.count(passed), format.Count(len(s.checks), "check"), subject)
	default:
		text = fmt.Sprintf("All checks passed on %s. Merging it is up to you.", subject)
	}
	text += "\n"
	for _, check := range s.checks[:min(len(s.checks), mostChecks)] {
		text += fmt.Sprintf("\n- %s: %s", report.Code(shorten(check.Name, 150)), report.Prose(strings.ReplaceAll(cmp.Or(check.Conclusion, "not finished"), "_", " ")))
	}
	if more := len(s.checks) - mostChecks; more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	if s.statusesHidden {
		text += "\n\nCommit statuses are left out, since the App may not read them. Its owner can set **Commit statuses** to **Read-only**."
	}
	return text
}
