package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/text/slashcmd"
)

const help = "| Command | Does |\n" +
	"| :-- | :-- |\n" +
	"| `/loadtest` | Runs again |\n" +
	"| `/loadtest SENTENCE` | Also tests the operations that the sentence describes |\n" +
	"| `/loadtest SHA` | Approves that commit of a fork or of Dependabot, by all 40 digits, and runs it |\n" +
	"| `/loadtest cancel` | Stops the current run |\n" +
	"| `/loadtest accept REASON` | Accepts the regression, or an inconclusive that head caused, for this pull request. Its check turns green once every endpoint is measured |\n" +
	"| `/loadtest learn TEXT` | Records the confirmed cause. Given only `#123` or a ticket's key, drafts one from there |\n" +
	"| `/loadtest confirm ID` | Stores a draft |\n" +
	"| `/loadtest forget ID` | Removes a lesson or a draft |\n" +
	"| `/loadtest ask QUESTION` | Answers from the run's findings and the repository's lessons |\n" +
	"| `/loadtest fix` | Opens a pull request with a measured fix, and reports how its checks end |\n" +
	"| `/loadtest runbook` | Opens a pull request that adds this one's confirmed lesson, or the one with a given id, to the runbooks |\n" +
	"| `/loadtest help` | Lists these |\n" +
	"\nCommands are for people with write access."

func (f facts) onCommand() Decision {
	c := slashcmd.Parse(f.delivery.Comment.Words)
	switch {
	case c.Verb == slashcmd.Help:
		return Decision{Reply: help}
	case slices.Contains([]slashcmd.Verb{slashcmd.Learn, slashcmd.Confirm, slashcmd.Forget, slashcmd.Ask, slashcmd.Runbook}, c.Verb):
		return f.commandErrand(c)
	case c.Verb == slashcmd.Accept:
		return f.onAccept(c.Argument)
	case c.Verb == slashcmd.Fix:
		return f.onFix()
	case c.Verb == slashcmd.Cancel:
		return f.onCancel()
	case !f.present.Open:
		return reply("This pull request is closed, so nothing was run.")
	case c.Verb == slashcmd.Approve:
		return f.onApproval(c.Argument)
	case f.needsApproval() && f.headHasRun():
		return reply("Nothing was run: a fork's commit needs an approval that names it. %s", f.howToApprove())
	default:
		return f.start(c.Argument)
	}
}

// commandErrand works on a closed pull request too, since a cause is often confirmed after the merge.
func (f facts) commandErrand(c slashcmd.Command) Decision {
	return Decision{Errand: &store.ErrandJob{
		Head: f.present.Head, Author: f.delivery.Comment.Author, Verb: c.Verb, Argument: c.Argument,
	}}
}

// closingErrand is nil for a pull request that has been reopened since.
func (f facts) closingErrand() *store.ErrandJob {
	merged := f.present.Merged || f.delivery.Merged
	if f.present.Open && !merged {
		return nil
	}
	return &store.ErrandJob{Head: f.present.Head, Closing: &store.Closing{Merged: merged, Branch: f.present.BaseBranch, At: f.delivery.At}}
}

func (f facts) onCancel() Decision {
	if !f.underWay() {
		return reply("No run is under way, so there is nothing to cancel.")
	}
	return Decision{Cancel: "Cancelled by " + f.delivery.Comment.Author, CancelUpTo: f.delivery.At}
}

func (f facts) onApproval(digits string) Decision {
	approvable := f.present.Fork || f.present.Dependabot
	switch {
	case !approvable && strings.HasPrefix(f.present.Head, digits):
		return f.start("")
	case !approvable:
		return reply("Nothing was run: `%s` is not this pull request's head. `/loadtest` alone tests the head.", digits)
	case digits == f.present.Head:
		f.approved = true
		decision := f.start("")
		decision.Start.Approver = f.delivery.Comment.Author
		return decision
	case len(digits) < len(f.present.Head):
		return reply("Nothing was run: an approval takes all 40 digits, since a prefix can be forged. %s", f.howToApprove())
	default:
		return reply("Nothing was run: `%s` is not this pull request's head. %s", digits, f.howToApprove())
	}
}

func (f facts) howToApprove() string {
	return fmt.Sprintf("Read the head commit, then comment `/loadtest %s`.", f.present.Head)
}

func reply(format string, args ...any) Decision {
	return Decision{Reply: fmt.Sprintf(format, args...)}
}
