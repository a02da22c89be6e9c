package migrations_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestServersMayStartTogether(t *testing.T) {
	url := pgtest.URL(t)
	var servers errgroup.Group
	for range 5 {
		servers.Go(func() error {
			pool, err := pgxpool.New(t.Context(), url)
			if err != nil {
				return err
			}
			defer pool.Close()
			if err := migrations.Apply(t.Context(), pool); err != nil {
				return err
			}
			_, err = pool.Exec(t.Context(), `SELECT FROM runs, river_job`)
			return err
		})
	}
	if err := servers.Wait(); err != nil {
		t.Fatal(err)
	}
}
