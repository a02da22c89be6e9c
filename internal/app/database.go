package app

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/disk"
	"github.com/loadgate/loadgate/internal/host/pgserver"
)

// database returns the URL of the operator's database, or starts the server's own and keeps it up
// until stop is called.
func (s *Server) database(ctx context.Context) (url string, stop func(), _ error) {
	if s.Settings.machine.DatabaseURL != "" {
		return s.Settings.machine.DatabaseURL, func() {}, nil
	}
	reserve := filepath.Join(s.Settings.dataDir, "reserve")
	s.tendReserve(reserve)
	own, err := pgserver.Start(ctx, pgserver.Options{Dir: filepath.Join(s.Settings.dataDir, "postgres"), Durable: true})
	if err != nil {
		return "", nil, fmt.Errorf("LOADGATE_DATABASE_URL is not set, so the server needs its own Postgres: %w", err)
	}
	if url, err = own.CreateDatabase(ctx, "loadgate"); err != nil {
		own.Stop()
		return "", nil, err
	}
	// It is needed until the last result is published, which is after ctx ends.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() { s.keepUp(ctx, own, reserve) })
	return url, func() {
		cancel()
		keeper.Wait()
		own.Stop()
	}, nil
}

// openStore waits a little for a Postgres that is starting or restarting.
func (s *Server) openStore(ctx context.Context, url string) (opened *store.Store, err error) {
	patience, cancel := context.WithTimeout(ctx, 10*s.beat)
	defer cancel()
	var told sync.Once
	err = store.Patiently(patience, func() (err error) {
		if opened, err = store.Open(ctx, url); store.Unavailable(err) {
			told.Do(func() { s.Log.Warn("waiting for Postgres") })
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("LOADGATE_DATABASE_URL: %w", err)
	}
	return opened, nil
}

func (s *Server) keepUp(ctx context.Context, own *pgserver.Server, reserve string) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for down := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.tendReserve(reserve)
		if !down && !isClosed(own.Done()) {
			continue
		}
		err := own.Revive(ctx)
		if err == nil {
			s.Log.Warn("the server's own Postgres had ended, and was started again")
		} else if !down && ctx.Err() == nil {
			s.Log.Error("the server's own Postgres has ended; it is started again until it stays up", "error", err, "log", own.LogPath())
		}
		down = err != nil
	}
}

func (s *Server) tendReserve(path string) {
	// A reserve that cannot be written is tried again at the next tick.
	if released, _ := disk.TendReserve(path); released {
		s.Log.Warn("the disk is full, so the space kept for Postgres was released", "data", s.Settings.dataDir)
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
