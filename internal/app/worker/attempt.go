package worker

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// runTimeout is a last resort: every step has its own, shorter, limit.
const runTimeout = 3 * time.Hour

var (
	errTimedOut      = errors.New("it did not end within three hours")
	errNeedsApproval = errors.New("it needs secrets that are withheld")
)

// attempt is one worker's turn at a run.
type attempt struct {
	Pool
	lease *store.Lease
	// ctx ends when the attempt must stop, and its cause says why.
	ctx  context.Context
	stop context.CancelCauseFunc
	// release stops renewing the lease.
	release context.CancelFunc
}

// begin starts renewing the lease, which goes on until carryOut returns.
func (p Pool) begin(ctx context.Context, lease *store.Lease) attempt {
	a := attempt{Pool: p, lease: lease}
	a.Log = a.Log.With("run", lease.Run.ID, "delivery", lease.Run.DeliveryID)
	a.ctx, a.stop = context.WithCancelCause(ctx)
	renewing, release := context.WithCancel(context.WithoutCancel(ctx))
	a.release = release
	go a.keepLease(renewing)
	return a
}

// carryOut walks the run and records how it ended. server is the context of the whole pool.
func (a attempt) carryOut(server context.Context) {
	defer a.stop(nil)
	defer a.release()
	defer a.awaitingMachine.set(a.lease.Run.ID, false)
	deadline := time.AfterFunc(runTimeout, func() { a.stop(errTimedOut) })
	defer deadline.Stop()

	result, err := a.supervise(a.ctx, a.walk)
	if err != nil && a.ctx.Err() != nil {
		err = context.Cause(a.ctx)
	}
	if err != nil && interrupted(server) {
		err = obsoleteError(stoppedReason)
	}
	// If this fails too, the lease lapses and recoverStuck takes over.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(server), a.Lease/3)
	defer cancel()
	settle := a.settlement(result, err, server.Err() != nil)
	if err := store.Patiently(ctx, func() error { return settle(ctx) }); err != nil && !errors.Is(err, store.ErrLeaseLost) {
		a.Log.Error("could not record how the run ended", "error", err)
	}
}

// keepLease stops the attempt once the lease is lost or has gone a whole term without renewal, and
// when the disk fills: whatever failed after that would be blamed on the pull request.
func (a attempt) keepLease(ctx context.Context) {
	expiry := time.Now().Add(a.Lease)
	for sleep(ctx, a.Beat) == nil {
		next := time.Now().Add(a.Lease)
		renewCtx, cancel := context.WithTimeout(ctx, a.Lease/3)
		err := a.lease.Renew(renewCtx, a.Lease)
		switch {
		case err == nil:
			expiry = next
		case errors.Is(err, store.ErrLeaseLost) || time.Now().After(expiry):
			cancel()
			a.stop(store.ErrLeaseLost)
			return
		}
		if err := a.CheckDisk(); err != nil {
			a.stop(err)
		}
		if a.mustMakeWay(renewCtx) {
			a.stop(errMakingWay)
		}
		cancel()
	}
}

func (a attempt) walk(ctx context.Context) (report.Report, error) {
	if err := a.ensureRoom(); err != nil {
		return report.Report{}, err
	}
	clock := stepClock{attempt: a, step: "fetch", started: time.Now()}
	f, err := a.prepare(ctx, a.lease.Run)
	if err != nil {
		return report.Report{}, err
	}
	defer f.release()
	a.Log.Info("run started", "repository", f.pull.Repository.FullName, "pull", f.pull.PullRequest(), "head", f.run.Head)
	if err := store.Patiently(ctx, func() error { return a.lease.SetInputs(ctx, *f.run.Inputs) }); err != nil {
		return report.Report{}, err
	}

	access := a.accessFor(f)
	options := access.options()
	if err := store.Patiently(ctx, func() (err error) {
		options.PullRequest.Accepted, err = a.lease.Accepted(ctx, f.run.Inputs.Members)
		return err
	}); err != nil {
		return report.Report{}, err
	}
	options.AwaitDeployment = deploymentWatch{attempt: a, repository: f.pull.Repository}.await
	options.OnProgress = a.showProgress(ctx)
	options.OnStep = func(step pipeline.Action) {
		clock.next(step)
		a.warnUnrecorded(ctx, a.lease.SetStep(ctx, step))
	}
	result, err := a.Walk(ctx, guardedJournal{a.lease, a.CheckDisk}, options)
	if err != nil {
		return result, err
	}
	clock.next("")
	if access.needsApproval(result) {
		err = errNeedsApproval
	}
	return result, err
}

// waitingPrefix starts each line of progress with which a run says what holds it up.
const waitingPrefix = "waiting for "

// showProgress returns an OnProgress that has the check say what the run waits for, and its verdict.
func (a attempt) showProgress(ctx context.Context) func(line string) {
	var mu sync.Mutex
	var shown bool
	return func(line string) {
		if headline, sure := strings.CutPrefix(line, run.VerdictPrefix); sure {
			a.warnUnrecorded(ctx, a.lease.SetEarlyVerdict(ctx, headline))
		}
		what, waiting := strings.CutPrefix(line, waitingPrefix)
		if !waiting {
			what = ""
		}
		mu.Lock()
		defer mu.Unlock()
		a.awaitingMachine.set(a.lease.Run.ID, strings.HasPrefix(what, "the machine") && !a.lease.Run.Sweep && ctx.Err() == nil)
		if waiting || shown {
			a.warnUnrecorded(ctx, a.lease.SetWaiting(ctx, what))
		}
		shown = waiting
	}
}

func (a attempt) warnUnrecorded(ctx context.Context, err error) {
	if unlessDone(ctx, err) != nil && !errors.Is(err, store.ErrLeaseLost) {
		a.Log.Warn("could not record a run's progress", "error", err)
	}
}

// guardedJournal keeps out a step that ended on a full disk, so that the next attempt takes it again.
type guardedJournal struct {
	pipeline.Journal
	checkDisk func() error
}

func (j guardedJournal) Append(ctx context.Context, record pipeline.Record) error {
	if err := j.checkDisk(); err != nil {
		return err
	}
	return j.Journal.Append(ctx, record)
}

// stepClock times the steps that finish.
type stepClock struct {
	attempt
	step    pipeline.Action
	started time.Time
}

func (c *stepClock) next(step pipeline.Action) {
	took := time.Since(c.started)
	c.Metrics.StepTook(string(c.step), took)
	c.Log.Info("step ended", "step", c.step, "seconds", took.Round(time.Millisecond).Seconds())
	c.step, c.started = step, time.Now()
}
