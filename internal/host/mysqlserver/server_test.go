package mysqlserver

import (
	"errors"
	"os"
	"testing"

	"github.com/loadgate/loadgate/internal/host/dbserver"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAServerIsPrivateKeepsRowsOverAShutdownAndLeavesNothing(t *testing.T) {
	t.Parallel()
	server, err := Start(t.Context(), nil)
	must(t, err)
	defer server.Stop()
	_, err = server.CreateDatabase(t.Context(), "odd`name")
	must(t, err)
	db, err := server.Open("odd`name")
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE notes AS SELECT 'é😀' AS text")
	must(t, err)

	must(t, server.Shutdown(t.Context()))
	must(t, server.Relaunch(t.Context()))
	var got string
	must(t, db.QueryRowContext(t.Context(), "SELECT concat(@@bind_address, text) FROM notes").Scan(&got))
	if got != "127.0.0.1é😀" {
		t.Errorf("got %q", got)
	}

	for _, server.password = range []string{"wrong", ""} {
		if err := server.ping(t.Context()); !errors.Is(err, dbserver.ErrPasswordRefused) {
			t.Errorf("the password %q gave %v", server.password, err)
		}
	}
	server.Stop()
	if _, err := os.Stat(server.home.Dir); err == nil || len(server.Pids()) > 0 {
		t.Error("the folder or the process is still there")
	}
}

func TestAMissingServerIsExplained(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	usual := installFolders
	installFolders = nil
	t.Cleanup(func() { installFolders = usual })
	if _, err := Start(t.Context(), nil); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		server, err := Start(b.Context(), nil)
		must(b, err)
		server.Stop()
	}
}
