//go:build heavy && linux

package service

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func TestHeavyTheDatabaseIsNoWayOut(t *testing.T) {
	withAndWithout(t, func(t *testing.T, network *sandbox.Network, expect func(string, string) string) {
		// As root, the control's Postgres is another user.
		key, err := os.CreateTemp("", "key")
		must(t, err)
		defer os.Remove(key.Name())
		must(t, cmp.Or(os.WriteFile(key.Name(), []byte("private"), 0), key.Chmod(0o644), key.Close()))
		spec := newSpec(t, config.Service{Postgres: true, Build: `psql -c 'CREATE TABLE loot (line text)'`}, files{"a": "1"})
		spec.Network = network
		side := started(t, spec)

		wantIn(t, side, fmt.Sprintf(`psql -Atq -c "COPY loot FROM PROGRAM 'echo ran; cat %[1]s || true'" -c 'TABLE loot' -c "SELECT pg_read_file('%[1]s')" 2>/dev/null`, key.Name()),
			expect("ran", "ran\nprivate\nprivate"))

		conn, err := side.ConnectDatabase(t.Context())
		must(t, err)
		defer conn.Close(t.Context())
		var calls int
		must(t, conn.QueryRow(t.Context(), "SELECT sum(calls) FROM pg_stat_statements WHERE query = 'TABLE loot'").Scan(&calls))
		if calls != 1 {
			t.Errorf("pg_stat_statements counts %d calls", calls)
		}
	})
}

func TestHeavyASubmoduleCannotCallTheServer(t *testing.T) {
	withAndWithout(t, func(t *testing.T, network *sandbox.Network, expect func(string, string) string) {
		var called atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { called.Store(true); http.NotFound(w, r) }))
		defer server.Close()
		spec := withSubmodule(t, server.URL+"/lib.git", strings.Repeat("1", 40), "https://github.test/shop.git")
		spec.Network = network
		if failure := failureOf(t, spec); failure.Stage != StageCheckout || fmt.Sprint(called.Load()) != expect("false", "true") {
			t.Errorf("called: %t; %v", called.Load(), failure)
		}
	})
}

func TestHeavyASubmoduleComesFromTheRepositorysHost(t *testing.T) {
	t.Parallel()
	library := gittest.New(t)
	commit := library.Commit(files{"name": "library"})
	library.Git("update-server-info")
	host := httptest.NewServer(http.StripPrefix("/lib.git", http.FileServer(http.Dir(filepath.Join(library.Dir, ".git")))))
	defer host.Close()
	spec := withSubmodule(t, "../lib.git", commit, host.URL+"/shop.git")
	spec.Network = confinedNetwork(t, nil)
	must(t, built(t, spec).RunCommand(t.Context(), "grep library lib/name"))
}

func withSubmodule(t *testing.T, url, commit, origin string) Spec {
	source := gittest.New(t)
	source.Commit(files{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = " + url + "\n"})
	source.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+",lib")
	source.Git("commit", "-m", "Add lib")
	source.Git("remote", "add", "origin", origin)
	spec := newSpec(t, config.Service{}, files{"a": "1"})
	var err error
	spec.Repo, err = git.Open(t.Context(), source.Dir)
	must(t, err)
	spec.Commit = "HEAD"
	return spec
}

func TestHeavyAConfinedSideHasMySQLAndSnapshots(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{MySQL: true, Seed: mysql("CREATE TABLE orders AS SELECT 1") + "; " + sqlite("/tmp/own.db", "CREATE TABLE notes (id int)")}, files{"a": "1"})
	spec.Network = confinedNetwork(t, nil)
	side := started(t, spec)
	databases, names := databasesOf(t, side)
	if names != "mysql:app sqlite:private/tmp/own.db" {
		t.Fatalf("got %s", names)
	}
	_, err := databases[0].DB.Exec("INSERT INTO orders VALUES (2)")
	must(t, errors.Join(err, side.Snapshot(t.Context())))
	in(t, side, mysql("DROP TABLE orders"))
	must(t, side.Restart(t.Context()))
	wantIn(t, side, mysql("SELECT count(*) FROM orders"), "2")
}

// Go compiles a module again when it lies at another path.
func TestHeavyHeadHasItsOwnGoModulesAtBasesPath(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: `mkdir -p "$GOMODCACHE" "$GOCACHE"; echo "$GOMODCACHE" >"$GOCACHE/path"; touch "$GOMODCACHE/of-base"`}, files{"a": "1"})
	spec.Scope, spec.Trusted, spec.Network = "shop", true, confinedNetwork(t, nil)
	modules := filepath.Join(built(t, spec).files.caches.dir(), "go-mod")

	spec.Trusted = false
	spec.Service.Build = `grep -Fx "$GOMODCACHE" "$GOCACHE/path" && mkdir -p "$GOMODCACHE" && ! ls "$GOMODCACHE/of-base" && touch "$GOMODCACHE/of-head"`
	built(t, spec)
	if left, _ := filepath.Glob(filepath.Join(modules, "*")); len(left) != 1 || filepath.Base(left[0]) != "of-base" {
		t.Errorf("base's modules hold %q", left)
	}
}
