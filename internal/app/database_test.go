package app

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
)

var migrated = pgtest.Template(func(ctx context.Context, url string) error {
	store, err := store.Open(ctx, url)
	if err == nil {
		store.Close()
	}
	return err
})

// spareDatabases holds those that earlier tests have emptied. A new one costs more than most tests do.
var spareDatabases = make(chan string, 1000)

// emptyTables fails in a database that has lost a table, which is then not used again.
const emptyTables = `
	DELETE FROM pulls; DELETE FROM repositories; DELETE FROM turns; DELETE FROM owner_turns; DELETE FROM deployments;
	DELETE FROM deliveries; DELETE FROM missed_deliveries; DELETE FROM delivery_scan; DELETE FROM memory_nodes; DELETE FROM memory_edges;
	DELETE FROM river_job; DELETE FROM river_leader`

// emptyDatabase returns a migrated database with no rows, and a pool that connects on first use.
func emptyDatabase(t *testing.T) (url string, pool *pgxpool.Pool) {
	t.Helper()
	select {
	case url = <-spareDatabases:
	default:
		url = migrated(t)
	}
	pool, err := pgxpool.New(context.Background(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer pool.Close()
		if _, err := pool.Exec(context.Background(), emptyTables); err == nil && !t.Failed() {
			spareDatabases <- url
		}
	})
	return url, pool
}
