package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/loadgate/loadgate/internal/app/commands"
	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/publish"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/triage"
)

func (p Pool) reconciler() publish.Reconciler {
	// GitHub abandons a request after ten seconds.
	return publish.Reconciler{Store: p.Store, App: p.App, RunURL: p.RunURL, Settle: 10 * p.Beat, Log: p.Log}
}

// jobConfig works the jobs that need the App's key. It calls triaged when a run may have been queued.
func (p Pool) jobConfig(triaged func()) *river.Config {
	triager := triage.Triager{Store: p.Store, App: p.App, Log: p.Log}
	// A server with no workers of its own cannot tell what the others have.
	triager.NoModel = p.Workers > 0 && p.Shared.Integrations.Models.Writer == nil
	reconciler := p.reconciler()
	workers := river.NewWorkers()
	addWorker(workers, p, func(ctx context.Context, job store.TriageJob) error {
		defer triaged()
		return triager.Triage(ctx, job.PullID)
	})
	addWorker(workers, p, func(ctx context.Context, job store.PublishJob) error {
		if wait := time.Until(job.MinorAt.Add(p.Beat)); wait > 0 {
			return river.JobSnooze(wait)
		}
		return reconciler.Reconcile(ctx, job.PullID)
	})
	integrations := p.Shared.Integrations
	runner := commands.Runner{
		Store: p.Store, App: p.App, Grants: p.Grants, Models: integrations.Models, Telemetry: integrations.Telemetry, Beat: p.Beat, Log: p.Log,
	}
	addWorker(workers, p, runner.Run)
	addWorker(workers, p, runner.Follow)
	return &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			// No notification announces a triage job.
			store.TriageQueue:  {MaxWorkers: store.JobsPerQueue, FetchPollInterval: min(p.Beat, 100*time.Millisecond)},
			store.ErrandQueue:  {MaxWorkers: store.ErrandsAtOnce},
			store.PublishQueue: {MaxWorkers: store.JobsPerQueue},
		},
		RescueStuckJobsAfter: 150 * time.Second,
		JobTimeout:           2 * time.Minute,
		FetchCooldown:        20 * time.Millisecond,
		FetchPollInterval:    p.pollInterval(),
		Logger:               slog.New(warningsOnly{p.Log.Handler()}),
	}
}

func addWorker[Args river.JobArgs](workers *river.Workers, p Pool, work func(context.Context, Args) error) {
	river.AddWorker(workers, &quickWorker[Args]{store: p.Store, work: work, pause: p.Beat, log: p.Log})
}

// quickWorker works a job that only talks to other servers.
type quickWorker[Args river.JobArgs] struct {
	river.WorkerDefaults[Args]
	store *store.Store
	work  func(context.Context, Args) error
	// pause is the wait before the first retry.
	pause time.Duration
	log   *slog.Logger
}

func (w *quickWorker[Args]) Work(ctx context.Context, job *river.Job[Args]) error {
	w.store.Deliveries.YieldToFlood(ctx)
	err := w.work(ctx, job.Args)
	// Missing rows are those of a pull request that was pruned.
	if err == nil || errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if _, snoozed := errors.AsType[*river.JobSnoozeError](err); snoozed {
		return err
	}
	if errors.Is(err, triage.ErrTooSoon) || errors.Is(err, publish.ErrUnsettled) || errors.Is(ctx.Err(), context.Canceled) {
		return river.JobSnooze(w.pause)
	}
	w.log.Warn("a job failed and will be tried again", "job", job.Kind, "job_id", job.ID, "attempt", job.Attempt, "error", err)
	if wait, limited := github.Wait(err); limited {
		return river.JobSnooze(wait)
	}
	return err
}

func (w *quickWorker[Args]) NextRetry(job *river.Job[Args]) time.Time {
	return time.Now().Add(w.pause << (job.Attempt - 1))
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
