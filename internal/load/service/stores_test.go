package service

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/repo/config"
)

func databasesOf(t *testing.T, side *Side) (databases []data.Database, names string) {
	t.Helper()
	databases, err := side.Databases(t.Context())
	must(t, err)
	for _, database := range databases {
		names += fmt.Sprintf(" %s:%s", database.Kind, database.Name)
	}
	return databases, strings.TrimSpace(names)
}

func newSQLiteFile(t *testing.T) (path, content string) {
	path = filepath.Join(t.TempDir(), "real.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec("CREATE TABLE notes (id int)")
	must(t, errors.Join(err, db.Close()))
	saved, err := os.ReadFile(path)
	must(t, err)
	return path, string(saved)
}

func TestOnlyTheSidesOwnSQLiteFilesAreHandedOut(t *testing.T) {
	t.Parallel()
	outside, content := newSQLiteFile(t)
	hardLinked, _ := newSQLiteFile(t)
	side := started(t, newSpec(t, config.Service{
		Dir: "api", Env: files{"DATABASE_URL": "sqlite:///" + outside},
		Build: "cp fixture.db built; mkdir node_modules; cp built node_modules/x.db",
		Start: "exec 7<held.db; " + serve,
	}, files{"api/fixture.db": content, "api/changed.db": content, "api/held.db": content, "api/padded.db": strings.Repeat("x", 4096)}))
	in(t, side, strings.Join([]string{
		sqlite(outside, "SELECT count(*) FROM notes"), sqlite("changed.db", "INSERT INTO notes VALUES (1)"), `cp built "$TMPDIR/scratch"`,
		"ln -s " + outside + " link.db", "ln -s " + filepath.Dir(outside) + " folder", "ln " + hardLinked + " hard.db",
	}, "; "))
	databases, names := databasesOf(t, side)
	want := "sqlite:built sqlite:changed.db sqlite:held.db sqlite:t/scratch"
	if runtime.GOOS != "linux" { // where open files cannot be listed
		want = strings.Replace(want, " sqlite:held.db", "", 1)
	}
	if names != want {
		t.Fatalf("got %s", names)
	}

	in(t, side, "ln -sf "+outside+" built")
	if _, err := databases[0].DB.Exec("INSERT INTO notes VALUES (1)"); err == nil {
		t.Error("a link that took the file's place was followed")
	}
	if after, _ := os.ReadFile(outside); string(after) != content {
		t.Error("the file outside has changed")
	}
}

func TestADatabaseThatTheConfigPointsToIsNotHandedOut(t *testing.T) {
	t.Parallel()
	users := pgtest.URL(t)
	side := started(t, newSpec(t, config.Service{
		Postgres: true, Env: files{"DATABASE_URL": users}, Seed: "psql -c 'SELECT 1'", Start: psql("CREATE TABLE customers ()") + " && " + serve,
	}, nil))
	databases, names := databasesOf(t, side)
	catalog, err := databases[0].Catalog(t.Context())
	must(t, err)
	if names != "postgres:app" || len(catalog.Tables) > 0 {
		t.Errorf("got %s, with the tables %v", names, catalog.Rows())
	}
	if got := side.UnusedServer(t.Context()); got != "Postgres" {
		t.Errorf("after only the seed and loadgate connected: %q", got)
	}
	in(t, side, "createdb own && psql own -c 'CREATE TABLE orders ()'")
	if _, names := databasesOf(t, side); names != "postgres:own" || side.UnusedServer(t.Context()) != "" {
		t.Errorf("after the service made a database on its server: %s", names)
	}
}

func TestARestartReturnsToTheSnapshot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		service config.Service
		run     func(statement string) string
	}{
		"postgres": {config.Service{Postgres: true}, psql},
		"mysql":    {config.Service{MySQL: true}, func(statement string) string { return mysql(statement) }},
		"sqlite":   {config.Service{}, func(statement string) string { return sqlite("shop.db", statement) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.service.Seed = c.run("CREATE TABLE orders AS SELECT 1 AS id") + ` && echo once >> "$HOME/seeded"`
			side := started(t, newSpec(t, c.service, nil))
			databases, names := databasesOf(t, side)
			if len(databases) != 1 || !strings.HasPrefix(names, name) {
				t.Fatalf("got %s", names)
			}
			_, err := databases[0].DB.Exec("INSERT INTO orders VALUES (10)")
			must(t, err)
			if unused := side.UnusedServer(t.Context()); (unused == "") != (name == "sqlite") {
				t.Errorf("before the service's first statement, the unused server is %q", unused)
			}
			write := c.run("INSERT INTO orders VALUES (100)") + `; echo file | tee -a upload >> "$TMPDIR/upload"`
			read := "echo $(" + c.run("SELECT sum(id) FROM orders") + `; cat upload "$TMPDIR/upload" "$HOME/seeded")`
			in(t, side, write)
			must(t, side.Snapshot(t.Context()))
			if unused := side.UnusedServer(t.Context()); unused != "" {
				t.Errorf("%s is said to be unused", unused)
			}

			in(t, side, write)
			before := side.PIDs()
			must(t, side.RestartProcess(t.Context()))
			wantIn(t, side, read, "211 file file file file once")
			if slices.Equal(side.PIDs(), before) {
				t.Error("the process is the same")
			}
			visit(side, "/crash")
			must(t, side.Restart(t.Context()))
			wantIn(t, side, read, "111 file file once")
		})
	}
}

func TestResetUndoesASnapshotOnWhichTheServiceCannotStart(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{Seed: "echo row >> data", Start: "! grep -q bad data && " + serve}, nil))
	in(t, side, "echo bad >> data")
	if side.Snapshot(t.Context()) == nil {
		t.Fatal("the service started")
	}
	must(t, errors.Join(side.Reset(t.Context()), side.Restart(t.Context())))
	wantIn(t, side, "cat data", "row")
}

func TestASeedThatFillsMemoryRunsAtEveryStart(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{"alone": serve, "beside a database": sqlite("shop.db", "CREATE TABLE IF NOT EXISTS users (id int)") + " && " + serve} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			side := started(t, newSpec(t, config.Service{Start: start, Seed: `curl -sf -d '{}' "localhost:$PORT/items"`}, nil))
			for _, restart := range []func(context.Context) error{side.Snapshot, side.RestartProcess, side.Restart} {
				must(t, restart(t.Context()))
				wantIn(t, side, `curl -s "localhost:$PORT/items"`, "1")
			}
		})
	}
}

func TestHooksReachTheServiceAndGiveWayToABuild(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{Env: files{"NODE_OPTIONS": "--no-warnings"}}, nil))
	wantIn(t, side, `echo $LOADGATE_STATEMENT_LOG ${NODE_OPTIONS##* }; ls "$PYTHONPATH"`, side.StatementLog()+" --no-warnings\nsitecustomize.py")

	side = built(t, newSpec(t, config.Service{Build: `test -f "$HOME/tried" || { touch "$HOME/tried"; echo bad overlay; false; }`}, nil))
	if side.StatementLog() != "" {
		t.Error("the hooks stayed")
	}
}
