//go:build heavy

package audit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/loadgate/loadgate/internal/app/audit/audittest"
	"github.com/loadgate/loadgate/internal/host/pgserver"
)

func TestHeavyServersOwnPostgresIsReadRunningOrStopped(t *testing.T) {
	// As root, Postgres runs as another user, who cannot enter a test's own folder.
	dataDir, err := os.MkdirTemp("", "loadgate-audit-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dataDir) })
	check(t, os.Chmod(dataDir, 0o755))
	options := pgserver.Options{Dir: filepath.Join(dataDir, "postgres"), Durable: true}
	server, err := pgserver.Start(t.Context(), options)
	check(t, err)
	defer server.Stop()
	url, err := server.CreateDatabase(t.Context(), "loadgate")
	check(t, err)
	id := audittest.Served(t, url)

	for _, when := range []string{"running", "stopped"} {
		if v := find(t, &Archive{DataDir: dataDir}, id).Verify(Anchor{Length: audittest.Length}); !v.Intact {
			t.Errorf("%s: %+v", when, v)
		}
		server.Stop()
	}
	again, err := pgserver.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("the server cannot start after an audit: %v", err)
	}
	again.Stop()
}
