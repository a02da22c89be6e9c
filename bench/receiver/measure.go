package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/host/pgserver"
)

// rig is everything around the server.
type rig struct {
	options
	dir, secret string
	environ     []string
	pool        *pgxpool.Pool
	sender      *sender
}

func measure(ctx context.Context, o options) (r result, err error) {
	dir, err := os.MkdirTemp("", "loadgate-receiver-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	// Under root, Postgres runs as another user.
	if err := os.Chmod(dir, 0o711); err != nil {
		return r, err
	}
	if o.program == "" {
		o.program = filepath.Join(dir, "loadgate")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", o.program, "github.com/loadgate/loadgate/cmd/loadgate").CombinedOutput(); err != nil {
			return r, fmt.Errorf("building loadgate: %w\n%s", err, out)
		}
	}
	github, err := githubtest.Start(filepath.Join(dir, "github"))
	if err != nil {
		return r, err
	}
	defer github.Close()
	// Durable, so that both the receiver and the bare insert wait for the disk.
	postgres, err := pgserver.Start(ctx, pgserver.Options{Dir: filepath.Join(dir, "postgres"), Durable: true})
	if err != nil {
		return r, err
	}
	defer postgres.Stop()
	database, err := postgres.CreateDatabase(ctx, "loadgate")
	if err != nil {
		return r, err
	}

	g := rig{options: o, dir: dir, secret: rand.Text()}
	g.environ = append(github.Environ(), "LOADGATE_GITHUB_WEBHOOK_SECRET="+g.secret, "LOADGATE_DATABASE_URL="+database, "LOADGATE_DATA_DIR="+filepath.Join(dir, "data"))
	if g.sender, err = newSender(ctx, github, g.secret); err != nil {
		return r, err
	}
	if g.pool, err = pgxpool.New(ctx, database); err != nil {
		return r, err
	}
	defer g.pool.Close()
	if r.idleMB, err = g.idleMemory(ctx); err != nil {
		return r, err
	}
	if r.bare, err = g.bareInserts(ctx); err != nil {
		return r, err
	}
	return g.deliver(ctx, r)
}

// idleMemory is that of a server with the default settings, workers included.
func (g rig) idleMemory(ctx context.Context) (float64, error) {
	s, err := g.serve(ctx)
	if err != nil {
		return 0, err
	}
	defer s.stop()
	time.Sleep(3 * time.Second)
	return s.residentMB(ctx)
}

// bareInserts is the least that storing a delivery could cost: its id, in one statement.
func (g rig) bareInserts(ctx context.Context) (timings, error) {
	if _, err := g.pool.Exec(ctx, `CREATE TABLE bare (id text PRIMARY KEY, received_at timestamptz DEFAULT now())`); err != nil {
		return nil, err
	}
	bare := pace(ctx, g.rate, g.baseline, func(i int) error {
		_, err := g.pool.Exec(ctx, `INSERT INTO bare (id) VALUES ($1)`, deliveryID(i))
		return err
	})
	for _, one := range bare {
		if one.err != nil {
			return nil, one.err
		}
	}
	return bare, ctx.Err()
}

// deliver loads a server that triages and publishes, but builds and measures nothing.
func (g rig) deliver(ctx context.Context, r result) (result, error) {
	s, err := g.serve(ctx, "LOADGATE_WORKERS=0")
	if err != nil {
		return r, err
	}
	defer s.stop()
	r.deliveries = pace(ctx, g.rate, g.duration, func(i int) error { return g.sender.send(ctx, s.url, i) })
	if r.loadedMB, err = s.residentMB(ctx); err != nil {
		return r, err
	}
	rows, err := g.pool.Query(ctx, `SELECT id FROM deliveries`)
	if err != nil {
		return r, err
	}
	stored, err := pgx.CollectRows(rows, pgx.RowTo[string])
	r.lost = r.deliveries.lost(stored)
	return r, err
}
