package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// defaultMetricsListen is loopback, since the metrics ask for no login.
const defaultMetricsListen = "127.0.0.1:9810"

// listen opens the public listener and that of /metrics.
func (s *Server) listen(ctx context.Context) (public, metrics net.Listener, err error) {
	var config net.ListenConfig
	if public, err = config.Listen(ctx, "tcp", s.Settings.env.Listen); err != nil {
		return nil, nil, fmt.Errorf("%w; set LOADGATE_LISTEN to a free address, such as :8080", err)
	}
	metrics, err = config.Listen(ctx, "tcp", cmp.Or(s.Settings.env.MetricsListen, defaultMetricsListen))
	if err != nil && s.Settings.env.MetricsListen == "" {
		// A second server on one machine must still start.
		s.Log.Warn("/metrics is served on another port; LOADGATE_METRICS_LISTEN chooses one", "error", err)
		metrics, err = config.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		_ = public.Close()
		return nil, nil, fmt.Errorf("%w; set LOADGATE_METRICS_LISTEN to a free address, such as %s", err, defaultMetricsListen)
	}
	return public, metrics, nil
}

// serve answers until ctx ends.
func (s *Server) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	web := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      40 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if web.Shutdown(stopCtx) != nil {
		return web.Close()
	}
	return nil
}
