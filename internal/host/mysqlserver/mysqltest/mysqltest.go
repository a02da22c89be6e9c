// Package mysqltest gives each test its own database, on one real MariaDB or MySQL for the test binary.
package mysqltest

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/host/mysqlserver"
)

var (
	databases atomic.Int64
	// The server starts on first use. It ends with the test binary, and its folder is then removed.
	start = sync.OnceValues(func() (*mysqlserver.Server, error) { return mysqlserver.Start(context.Background(), nil) })
)

// Open returns an administrator's connections to a new, empty database, and closes them when the test ends.
func Open(t testing.TB) *sql.DB {
	t.Helper()
	server, err := start()
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if _, err := server.CreateDatabase(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	db, err := server.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
