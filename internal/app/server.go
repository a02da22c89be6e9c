package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/metrics"
	"github.com/loadgate/loadgate/internal/app/triage"
	"github.com/loadgate/loadgate/internal/app/worker"
	"github.com/loadgate/loadgate/internal/host/disk"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/run"
)

// Server is the GitHub App.
type Server struct {
	Settings Settings
	Log      *slog.Logger
	// OnReady, if set, is called with the addresses once deliveries are being taken.
	OnReady func(public, metrics net.Addr)

	walk, trial               worker.Walk
	lease, beat, stopPatience time.Duration
	checkDisk                 func() error
	findK6                    func(context.Context) (k6.Program, error)
}

// New returns a server that has yet to start.
func New(settings Settings, log *slog.Logger) *Server {
	return &Server{
		Settings: settings, Log: log, walk: run.Run, trial: run.Run, findK6: k6.Find,
		lease: worker.DefaultLease, beat: worker.DefaultBeat, stopPatience: worker.DefaultStopPatience,
		checkDisk: func() error { return disk.Check(settings.dataDir, os.TempDir()) },
	}
}

// Run serves until ctx ends. It then hands back the runs under way, or cancels them when the cause
// is worker.ErrInterrupted, and returns nil.
func (s *Server) Run(ctx context.Context) error {
	if err := s.checkMachine(ctx); err != nil {
		return err
	}
	for _, name := range s.Settings.integrations.Telemetry.Unread() {
		s.Log.Warn("no repository may read this telemetry source: list those that may under its `repositories`", "source", name)
	}
	public, private, err := s.listen(ctx)
	if err != nil {
		return err
	}
	defer func() { _, _ = public.Close(), private.Close() }()

	databaseURL, stopDatabase, err := s.database(ctx)
	if err != nil {
		return err
	}
	defer stopDatabase()
	store, err := s.openStore(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer store.Close()

	rt := routes{settings: s.Settings, store: store, metrics: metrics.New(store, s.Settings.app), log: s.Log}
	if rt.pages, err = s.openPages(ctx, store, rt.metrics); err != nil {
		return err
	}
	handler, err := rt.handler()
	if err != nil {
		return err
	}
	pool := s.pool(rt)
	pool.Shared.Sandbox = s.openSandbox(ctx, databaseURL, []net.Addr{public.Addr(), private.Addr()})

	s.Log.Info("listening", "address", public.Addr().String(), "metrics", private.Addr().String(),
		"role", s.Settings.role, "workers", s.Settings.env.Workers, "data", s.Settings.dataDir)
	if s.OnReady != nil {
		s.OnReady(public.Addr(), private.Addr())
	}
	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serve(ctx, public, handler) })
	group.Go(func() error { return s.serve(ctx, private, rt.metricsHandler()) })
	group.Go(func() error {
		defer stop()
		return s.work(ctx, pool)
	})
	if app := s.Settings.app; app != nil {
		group.Go(func() error {
			triage.Recoverer{Store: store, App: app, Log: s.Log}.Run(ctx, 30*s.beat)
			return nil
		})
	}
	return group.Wait()
}

func (s *Server) pool(rt routes) worker.Pool {
	return worker.Pool{
		Store:        rt.store,
		App:          s.Settings.app,
		GitHub:       keyproxy.Direct{Store: rt.store, App: s.Settings.app},
		Grants:       s.Settings.grants,
		Shared:       run.Options{DataDir: s.Settings.dataDir, Environ: s.Settings.environ, MachineLock: s.Settings.machine.Lock, Integrations: s.Settings.integrations},
		RunURL:       rt.runURL,
		Workers:      s.Settings.env.Workers,
		Alone:        s.Settings.machine.DatabaseURL == "",
		Lease:        s.lease,
		Beat:         s.beat,
		Retention:    time.Duration(s.Settings.env.Retention),
		RemovalGrace: time.Duration(s.Settings.env.RemovalGrace),
		SweepEvery:   time.Duration(s.Settings.env.SweepEvery),
		CacheLimit:   int64(s.Settings.env.CacheLimit),
		StopPatience: s.stopPatience,
		Once:         s.Settings.once,
		Walk:         s.walk,
		Trial:        s.trial,
		CheckDisk:    s.checkDisk,
		Metrics:      rt.metrics,
		Log:          s.Log,
	}
}

// work has a worker take no run before its receiver has accepted it, or it could only fail them.
func (s *Server) work(ctx context.Context, pool worker.Pool) error {
	if s.Settings.role != workerRole {
		return pool.Run(ctx)
	}
	receiver := keyproxy.Client{URL: string(s.Settings.env.ReceiverURL), Token: s.Settings.env.WorkerToken}
	pool.GitHub = receiver
	for {
		err := receiver.Hello(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			return pool.Run(ctx)
		case !errors.Is(err, keyproxy.ErrUnavailable):
			return err
		default:
			s.Log.Warn("waiting for the receiver", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(s.beat):
		}
	}
}
