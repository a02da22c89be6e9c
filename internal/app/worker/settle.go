package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/acceptance"
	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/disk"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

const (
	maxAttempts = 3
	// outagePatience is how long after a run first starts an outage does not count against it.
	outagePatience = 10 * time.Minute
)

// obsoleteError says why a run is no longer wanted.
type obsoleteError string

func (e obsoleteError) Error() string { return string(e) }

// settlement logs how the attempt ended, and returns the write that records it.
func (a attempt) settlement(result report.Report, err error, shuttingDown bool) func(context.Context) error {
	wait, limited := github.Wait(err)
	obsolete, isObsolete := errors.AsType[obsoleteError](err)
	age := time.Since(a.lease.Run.StartedAt)
	switch {
	case err == nil:
		a.Log.Info("run ended", "verdict", result.Verdict)
		return func(ctx context.Context) error { return a.finish(ctx, a.lease, result) }
	case errors.Is(err, store.ErrLeaseLost):
		a.Log.Info("run stopped", "why", err)
		return func(context.Context) error { return nil }
	case errors.Is(err, errNeedsApproval):
		a.Log.Info("run waits for approval", "why", err)
		return a.lease.AwaitApproval
	case isObsolete:
		a.Log.Info("run cancelled", "why", err)
		return func(ctx context.Context) error { return a.lease.Cancel(ctx, string(obsolete)) }
	case errors.Is(err, errMakingWay):
		a.Log.Info("sweep handed back", "why", err)
		return func(ctx context.Context) error { return a.lease.HandBack(ctx, 30*a.Beat) }
	case shuttingDown || limited:
		a.Log.Info("run handed back", "why", err)
		return func(ctx context.Context) error { return a.lease.HandBack(ctx, wait) }
	case isOutage(err) && age < outagePatience:
		a.Log.Warn("run handed back until an outage ends", "error", redact.New().String(err.Error()))
		return func(ctx context.Context) error { return a.lease.HandBack(ctx, min(max(age/4, 2*a.Beat), 30*a.Beat)) }
	case errors.Is(err, errTimedOut):
		a.Log.Warn("run given up", "error", err)
		return func(ctx context.Context) error { return a.giveUp(ctx, a.lease, err) }
	default:
		attempts := a.lease.Run.Attempts
		a.Log.Warn("an attempt at a run failed", "attempt", attempts, "error", redact.New().String(err.Error()))
		return func(ctx context.Context) error {
			return a.retryOrGiveUp(ctx, a.lease, err, time.Duration(2*attempts)*a.Beat)
		}
	}
}

func (p Pool) finish(ctx context.Context, lease *store.Lease, result report.Report) error {
	err := lease.Finish(ctx, func(change store.Change) (report.Report, error) {
		var members []int
		if inputs := lease.Run.Inputs; inputs != nil {
			members = inputs.Members
		}
		terms, err := change.Acceptances(ctx, members)
		if err != nil {
			return result, err
		}
		branch := lease.Run.BaseBranch()
		return acceptance.Together(terms, branch).Apply(result, branch), change.AddReply(ctx, nearestReply(result))
	})
	if err == nil && !lease.Run.Sweep {
		p.Metrics.RunEnded(result.Verdict)
	}
	return err
}

func (p Pool) retryOrGiveUp(ctx context.Context, lease *store.Lease, cause error, delay time.Duration) error {
	if lease.Run.Attempts < maxAttempts {
		return lease.Retry(ctx, delay)
	}
	return p.giveUp(ctx, lease, cause)
}

// giveUp ends the run with an error report, so that its check concludes.
func (p Pool) giveUp(ctx context.Context, lease *store.Lease, cause error) error {
	if errors.Is(cause, disk.ErrFull) {
		// The details name the server's folders.
		cause = errors.New("the server's disk is full, which its operator must mend")
	}
	result := report.Report{
		Version:    report.Version,
		Verdict:    report.Error,
		Reason:     redact.New().String("the run broke: " + cause.Error()),
		Analysis:   "Nothing was measured, and this is no finding about the change. Re-run the check to try again.",
		HeadCommit: lease.Run.Head,
		Policy:     report.Policy{Gate: true},
	}
	policy, known, err := lease.KnownPolicy(ctx)
	if err != nil {
		return err
	}
	if known {
		result.Policy = policy
	}
	return p.finish(ctx, lease, result)
}

// nearestReply answers a /loadtest SENTENCE that matched nothing.
func nearestReply(result report.Report) string {
	nearest := result.NearestOperations
	if len(nearest) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("No operation matches that sentence, so it added nothing to the run. The nearest are:\n\n")
	for _, operation := range nearest[:min(len(nearest), 10)] {
		fmt.Fprintf(&b, "- %s\n", report.Code(fmt.Sprintf("%.500s", operation)))
	}
	return b.String()
}
