//go:build heavy

package memory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/loadgate/loadgate/internal/host/pgserver"
)

func TestHeavyAServersOwnPostgresIsReadWhileItRuns(t *testing.T) {
	// Under root, Postgres runs as another user, who cannot enter a t.TempDir.
	dataDir, err := os.MkdirTemp("", "memory")
	check(t, err)
	defer os.RemoveAll(dataDir)
	check(t, os.Chmod(dataDir, 0o755))
	own, err := pgserver.Start(t.Context(), pgserver.Options{Dir: filepath.Join(dataDir, "postgres"), Durable: true})
	check(t, err)
	defer own.Stop()
	url, err := own.CreateDatabase(t.Context(), "loadgate")
	check(t, err)
	check(t, InPostgres(migrated(t, url), 1).Record(t.Context(), run(7, "a", func(r *Run) { r.Repository = "acme/shop" })))

	store, release, err := Location{DataDir: dataDir, Repository: "acme/shop"}.Open(t.Context())
	check(t, err)
	defer release()
	s := subject{Store: store, T: t}
	expect(s, "the pull request", s.only().PullRequest, 7)
}
