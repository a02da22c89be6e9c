package pgserver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func started(t testing.TB, options Options) *Server {
	t.Helper()
	server, err := Start(t.Context(), options)
	must(t, err)
	t.Cleanup(server.Stop)
	return server
}

func query(t *testing.T, server *Server, sql string) (answer string) {
	t.Helper()
	url, err := server.CreateDatabase(t.Context(), `odd "name"`)
	must(t, err)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), sql).Scan(&answer); !errors.Is(err, pgx.ErrNoRows) {
		must(t, err)
	}
	return answer
}

func TestAThrowawayServerIsPrivateAndLeavesNothing(t *testing.T) {
	t.Parallel()
	server := started(t, Options{})
	if got := query(t, server, "SELECT current_setting('listen_addresses') || lower('É') || current_setting('autovacuum')"); got != "127.0.0.1éoff" {
		t.Errorf("got %q", got)
	}
	_, err := pgx.Connect(t.Context(), strings.Replace(server.URL("postgres"), server.Password(), "wrong", 1))
	if !hasCode(err, invalidPassword) {
		t.Errorf("a wrong password gave %v", err)
	}
	server.Stop()
	if _, err := os.Stat(server.cluster.Dir); err == nil || len(server.Pids()) > 0 {
		t.Error("the folder or the process is still there")
	}
}

func TestADurableServerInAPrivateFolderSurvivesACrash(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	must(t, os.Chmod(home, 0o700))
	options := Options{Dir: filepath.Join(home, "my state", "postgres"), Durable: true}
	server := started(t, options)
	query(t, server, "CREATE TABLE notes AS SELECT 'kept' AS text")
	if _, err := Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "another loadgate") {
		t.Errorf("a second server on the folder gave %v", err)
	}

	pidFile := filepath.Join(server.DataDir(), "postmaster.pid")
	text, err := os.ReadFile(pidFile)
	must(t, err)
	must(t, syscall.Kill(firstNumber(string(text)), syscall.SIGKILL))
	<-server.Done()
	server.Stop()
	// As after a container's restart, a live process has the old server's id.
	_, rest, _ := strings.Cut(string(text), "\n")
	must(t, os.WriteFile(pidFile, fmt.Appendf(nil, "%d\n%s", os.Getpid(), rest), 0o600))

	if got := query(t, started(t, options), "SELECT text FROM notes"); got != "kept" {
		t.Errorf("got %q", got)
	}
}

func TestDataOfAnotherVersionIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	version := filepath.Join(dir, "data", "PG_VERSION")
	must(t, os.Mkdir(filepath.Dir(version), 0o700))
	must(t, os.WriteFile(version, []byte("7\n"), 0o600))
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "needs Postgres 7") {
		t.Errorf("got %v", err)
	}
	_, err := os.Stat(version)
	must(t, err)
}

func TestAMissingPostgresIsExplained(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	usual := installFolders
	installFolders = nil
	t.Cleanup(func() { installFolders = usual })
	if _, err := Start(t.Context(), Options{}); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		started(b, Options{}).Stop()
	}
}
