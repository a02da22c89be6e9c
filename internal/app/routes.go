package app

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/metrics"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/web"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/webhook"
)

// queryTimeout keeps an answer inside the ten seconds that GitHub waits for one.
const queryTimeout = 8 * time.Second

type routes struct {
	settings Settings
	store    *store.Store
	metrics  *metrics.Metrics
	pages    web.Site
	log      *slog.Logger
}

func (rt routes) handler() (http.Handler, error) {
	router := chi.NewRouter()
	timed := router.With(middleware.Timeout(queryTimeout))
	timed.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { writeText(w, "ok\n") })
	timed.Get("/readyz", rt.ready)
	if rt.settings.role == workerRole {
		return router, nil
	}

	receiver, err := webhook.New(rt.settings.env.WebhookSecret, rt.accept)
	if err != nil {
		return nil, err
	}
	router.Post("/webhook", receiver.ServeHTTP)
	if token := rt.settings.env.WorkerToken; token != "" {
		router.Mount(keyproxy.Prefix, keyproxy.Handler(keyproxy.Direct{Store: rt.store, App: rt.settings.app}, token))
	}
	rt.pages.Mount(timed)
	return router, nil
}

func (rt routes) metricsHandler() http.Handler {
	router := chi.NewRouter()
	router.Method(http.MethodGet, "/metrics", rt.metrics.Handler())
	return router
}

// accept goes on when the sender hangs up, since GitHub never sends a delivery again by itself.
func (rt routes) accept(ctx context.Context, d webhook.Delivery) (repeated bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	if d.Kind != "" && d.Access == nil && !rt.settings.serves(d.Repository.FullName) {
		rt.log.Info("ignored a delivery from an owner that LOADGATE_OWNERS leaves out", "delivery", d.ID, "repository", d.Repository.FullName)
		rt.metrics.Delivered(metrics.Ignored)
		return false, webhook.ErrOwnerNotServed
	}
	err = store.Patiently(ctx, func() (err error) {
		repeated, err = rt.store.Deliveries.Accept(ctx, d)
		return err
	})
	outcome := metrics.Accepted
	switch {
	case err != nil:
		outcome = metrics.Failed
		rt.log.Error("could not store a delivery", "delivery", d.ID, "error", err)
	case repeated:
		outcome = metrics.Repeated
	case d.Kind == "":
		outcome = metrics.Ignored
	}
	rt.metrics.Delivered(outcome)
	if err == nil && d.Kind != "" {
		rt.log.Info("delivery", "delivery", d.ID, "kind", d.Kind, "repository", d.Repository.FullName, "pull", d.PullRequest, "repeated", repeated)
	}
	return repeated, err
}

func (rt routes) ready(w http.ResponseWriter, r *http.Request) {
	if err := rt.store.Ping(r.Context()); err != nil {
		rt.unavailable(w, err)
		return
	}
	stuck := rt.metrics.StuckRuns()
	problem := format.Count(stuck, "run") + " did not stop; restart this server"
	switch {
	case stuck == 0:
		writeText(w, "ok\n")
	case rt.settings.role == workerRole:
		http.Error(w, problem, http.StatusServiceUnavailable)
	default:
		// A load balancer must go on sending deliveries, or one pull request would stop all others.
		writeText(w, "ok, but "+problem+"\n")
	}
}

func (rt routes) unavailable(w http.ResponseWriter, err error) {
	rt.log.Warn("Postgres does not answer", "error", err)
	http.Error(w, "Postgres does not answer", http.StatusServiceUnavailable)
}

func writeText(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(w, text)
}
