// Package pgtest gives each test its own database, on one real Postgres for the test binary.
package pgtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/host/pgserver"
)

var (
	running   atomic.Pointer[pgserver.Server]
	databases atomic.Int64
	// The server starts on first use, so that running only other tests costs nothing.
	start = sync.OnceValues(func() (*pgserver.Server, error) {
		server, err := pgserver.Start(context.Background(), pgserver.Options{})
		running.Store(server)
		return server, err
	})
)

// Main runs the tests and then stops the server: call os.Exit(pgtest.Main(m)) in TestMain.
func Main(m *testing.M) int {
	code := m.Run()
	if server := running.Load(); server != nil {
		server.Stop()
	}
	return code
}

// URL returns a new, empty database, which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server, err := start()
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	url, err := server.CreateDatabase(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.DropDatabase(context.Background(), name); err != nil {
			t.Error(err)
		}
	})
	return url
}
