package triage

import (
	"context"
	"strings"

	"github.com/loadgate/loadgate/internal/app/acceptance"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const maxReasonRunes = 1000

// onAccept accepts the result that the comment shows. A run under way is held against it when it ends.
// A result that ended early cannot turn green, so it is measured again in full.
func (f facts) onAccept(reason string) Decision {
	result, underWay := f.result, f.underWay()
	acceptable := result.Report != nil && acceptance.Possible(*result.Report)
	switch {
	case !f.present.Open:
		return reply("This pull request is closed, so nothing was accepted.")
	case strings.TrimSpace(reason) == "":
		return reply("Nothing was accepted: give a reason, as in `/loadtest accept the new fraud check is worth it`.")
	case !acceptable && underWay:
		return reply("Nothing was accepted: the run under way has not reported a regression yet.")
	case result.Report == nil:
		return reply("Nothing was accepted: this pull request has no result on record. `/loadtest` measures it.")
	case !acceptable:
		return reply("Nothing was accepted: the newest result is not a regression, nor an inconclusive that head caused.")
	case result.FinishedAt.After(f.receivedAt), !f.delivery.At.IsZero() && result.RequestedAt.After(f.delivery.At):
		return reply("Nothing was accepted: that comment is older than the newest result. Read the result, then comment again.")
	}
	runes := []rune(redact.New().String(strings.TrimSpace(reason)))
	reason = string(runes[:min(len(runes), maxReasonRunes)])
	decision := Decision{Accept: &accepted{RunID: result.ID, Terms: acceptance.Of(*result.Report, f.delivery.Comment.Author, reason)}}
	decision.Accept.Terms.Commit, decision.Accept.Terms.Branch = result.Head, result.BaseBranch()
	const unfinished = "Accepted, but that run ended at the regression, and left other endpoints unmeasured. "
	switch {
	case f.newest.Status == store.Cancelled:
		decision.Reply = "Accepted, but the newest run was cancelled, and its check with it. `/loadtest` starts one that can pass."
	case result.Report.EndedEarly() && f.needsApproval():
		decision.Reply = unfinished + f.howToApprove()
	case result.Report.EndedEarly():
		decision.Start, decision.Reply = f.start(result.AlsoIntent).Start, unfinished+"A new run measures them, and passes if nothing else has regressed."
	}
	return decision
}

// accepted is a writer's acceptance of a run's result.
type accepted struct {
	RunID string
	Terms acceptance.Terms
}

// record also covers a later run that ended while the command was being weighed.
func (a accepted) record(ctx context.Context, change store.Change) error {
	if err := change.SetAcceptance(ctx, a.Terms); err != nil {
		return err
	}
	runs, err := change.ReportedSince(ctx, a.RunID)
	for _, run := range runs {
		run.Report.Accepted = nil
		if err == nil && a.Terms.Apply(*run.Report, run.BaseBranch()).Accepted != nil {
			err = change.MarkAccepted(ctx, run.ID, a.Terms.Acceptance)
		}
	}
	return err
}
