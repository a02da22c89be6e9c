// Package worker works the queue: it triages deliveries, walks runs under a lease, publishes them,
// and picks up after servers that died.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/grants"
	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/metrics"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const (
	// DefaultLease is long enough to outlast a restart of Postgres, and short enough that a dead
	// worker's run resumes within a minute.
	DefaultLease = 30 * time.Second
	// DefaultBeat is also how soon a worker notices that its run was cancelled.
	DefaultBeat = time.Second
	// DefaultStopPatience is enough for a run to stop its services and delete its checkouts.
	DefaultStopPatience = 20 * time.Second
	// stopTimeout is how long jobs get to end.
	stopTimeout = 25 * time.Second
)

// Walk is run.Run.
type Walk func(context.Context, pipeline.Journal, run.Options) (report.Report, error)

// Pool is one server's workers.
type Pool struct {
	Store *store.Store
	// App is nil on a server without the key, which neither triages nor publishes.
	App    *github.App
	GitHub keyproxy.GitHub
	Grants grants.Grants
	// Shared holds the options that are the same for every run.
	Shared run.Options
	RunURL func(runID string) string
	// Workers is how many runs go at once. It may be zero.
	Workers int
	// Once makes Run return after one run, or at once when none is ready.
	Once bool
	// Alone is true when no other server can share the database.
	Alone bool
	Lease time.Duration
	// Beat is the time between heartbeats. The pool's other waits are multiples of it.
	Beat time.Duration
	// Retention is how long runs and unused caches are kept. Zero is forever.
	Retention time.Duration
	// RemovalGrace is how long a repository's data outlives the App's access to it. Zero is forever.
	RemovalGrace time.Duration
	// SweepEvery is how often a default branch that has moved is swept. Zero is never.
	SweepEvery time.Duration
	// CacheLimit is how many bytes the mirrors and caches may take. Zero is as many as the disk has.
	CacheLimit int64
	// StopPatience is how long a run that was told to stop keeps its worker.
	StopPatience time.Duration
	// Walk carries a run out, and Trial walks one that is being screened.
	Walk, Trial Walk
	// CheckDisk returns disk.ErrFull when a run has no room to work in.
	CheckDisk func() error
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	// awaitingMachine holds the pull requests' runs that wait for the machine.
	awaitingMachine *runSet
}

// pollInterval is how soon work that another server queued, or that has come due, is noticed.
func (p Pool) pollInterval() time.Duration { return min(p.Beat, 250*time.Millisecond) }

// Run works until ctx ends. It then hands back the runs under way, or cancels them when the cause is
// ErrInterrupted, and publishes what GitHub has yet to show.
func (p Pool) Run(ctx context.Context) error {
	if p.Alone {
		if err := p.Store.Queue.ExpireLeases(ctx); err != nil {
			return unlessDone(ctx, err)
		}
	}
	p.awaitingMachine = new(runSet)
	d := newDispatcher(p)
	if p.Once {
		d.run(ctx)
		return nil
	}
	stopJobs, err := p.startJobs(ctx, d.wake)
	if err != nil {
		return unlessDone(ctx, err)
	}
	var loops sync.WaitGroup
	loops.Go(func() { d.run(ctx) })
	loops.Go(func() { p.every(ctx, 5*p.Beat, "look for stuck work", p.recoverStuck) })
	loops.Go(func() { p.every(ctx, 10*p.Beat, "queue the sweeps that are due", p.queueSweeps) })
	loops.Go(func() { p.pruneUntilDone(ctx) })
	loops.Go(func() { p.forgetUntilDone(ctx) })
	loops.Go(func() { p.every(ctx, p.Beat, "screen the queued runs", d.screenWhileBusy) })
	loops.Go(func() { p.every(ctx, 10*p.Beat, "drop the refs of closed pull requests", p.closedRefsDropper()) })
	loops.Go(func() { p.every(ctx, 60*p.Beat, "look for removed repositories", p.noticeRemoved) })
	loops.Go(func() { p.every(ctx, 60*p.Beat, "delete the data of removed repositories", p.deleteRemoved) })
	loops.Wait()

	err = stopJobs()
	if p.App != nil {
		p.wrapUp(context.WithoutCancel(ctx), interrupted(ctx))
	}
	return err
}

func (p Pool) startJobs(ctx context.Context, triaged func()) (stop func() error, _ error) {
	if p.App == nil {
		return func() error { return nil }, nil
	}
	client, err := p.Store.NewJobClient(p.jobConfig(triaged))
	if err != nil {
		return nil, err
	}
	lasting := context.WithoutCancel(ctx)
	stop = func() error {
		ctx, cancel := context.WithTimeout(lasting, stopTimeout)
		defer cancel()
		return client.StopAndCancel(ctx)
	}
	return stop, store.Patiently(ctx, func() error { return client.Start(lasting) })
}

// every does the chore at once and then at each interval, until ctx ends.
func (p Pool) every(ctx context.Context, interval time.Duration, what string, chore func(context.Context) error) {
	for ok := true; ok; ok = sleep(ctx, interval) == nil {
		if err := unlessDone(ctx, chore(ctx)); err != nil {
			p.Log.Warn("could not "+what, "error", err)
		}
	}
}

func interrupted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrInterrupted) }

func unlessDone(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
