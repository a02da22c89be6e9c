package service

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func psql(statement string) string { return `psql -Atq "$DATABASE_URL" -c "` + statement + `"` }

func TestRestartUndoesWhatTheServiceWrote(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{
		Build: "echo built > made.db; ln -s made.db link; mkdir -p node_modules/a; echo code > node_modules/a/index.js",
		Seed:  "echo seeded >> data/committed.db",
	}, files{"data/committed.db": "committed\n", "bin/tool": "#!/bin/sh\necho tool\n"}))
	const survey = `find . "$TMPDIR" -name .git -prune -o -print | sort; cat link data/* node_modules/a/*; bin/tool`
	url, want := side.URL(), in(t, side, survey)
	if !strings.HasSuffix(want, "built\ncommitted\nseeded\ncode\ntool") {
		t.Fatalf("at the start: %s", want)
	}
	for _, c := range []struct {
		damage   string
		rebuilds bool
	}{
		{`echo row >> made.db; echo row >> data/committed.db; mkdir -p up/loads; chmod 500 up; touch "$TMPDIR/x" node_modules/new`, false},
		{"rm -r bin link made.db; ln -s data bin; mkdir made.db", false},
		{"echo patched > node_modules/a/index.js", true},
	} {
		in(t, side, "touch .git/old-build; "+c.damage)
		must(t, side.Restart(t.Context()))
		wantIn(t, side, survey, want)
		if rebuilt := in(t, side, "ls .git | grep old-build") == ""; rebuilt != c.rebuilds || side.URL() != url {
			t.Errorf("after `%s`: rebuilt %v, URL %s", c.damage, rebuilt, side.URL())
		}
	}
}

func TestEveryKindOfSeedRunsOnce(t *testing.T) {
	t.Parallel()
	const post = `curl -s -d 'echo row >> data' "localhost:$PORT"`
	for name, service := range map[string]config.Service{
		"before the service":    {Seed: "echo row >> data", Start: "test -f data && " + serve},
		"over HTTP":             {Seed: post},
		"ignores its errors":    {Seed: post + "; true"},
		"waits for the service": {Seed: "until " + post + "; do sleep 0.1; done"},
		"needs the app's files": {Seed: "echo row >> data; test -f schema", Start: "touch schema; " + serve},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			side := started(t, newSpec(t, service, nil))
			wantIn(t, side, "cat data", "row")
			must(t, side.Restart(t.Context()))
			wantIn(t, side, "cat data", "row")
		})
	}
}

func TestEachSideHasAFreshDatabase(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{
		Postgres: true,
		// It looks for a table that never exists, as migration tools do, and the service needs its work.
		Seed:  psql("SELECT * FROM legacy") + "; createdb extra && " + psql("CREATE ROLE reader; CREATE TABLE orders AS SELECT 1"),
		Start: psql("TABLE orders") + " && " + serve,
	}, nil)
	spec.Environ = append(spec.Environ, "DATABASE_URL=postgresql:///the-users-own", "PGSERVICE=production")
	base, head := started(t, spec), started(t, spec)
	in(t, head, psql("INSERT INTO orders VALUES (2)"))
	wantIn(t, base, "psql -Atc 'TABLE orders'", "1")
	wantIn(t, head, psql("TABLE orders"), "1\n2")
	must(t, head.Restart(t.Context()))
	wantIn(t, head, psql("TABLE orders"), "1")

	in(t, head, `echo "saw $PGPASSWORD" >> `+head.LogPath())
	if password, _ := head.Lookup("PGPASSWORD"); !strings.Contains(head.LogTail(), "saw") || strings.Contains(head.LogTail(), password) {
		t.Errorf("the log ends in %q", head.LogTail())
	}
}

func TestASeedThatQuietlyMissesTheAppsTablesRunsLater(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{
		Postgres: true, Seed: "psql -f seed.sql", Start: psql("CREATE TABLE orders (id int)") + " && " + serve,
	}, files{"seed.sql": "INSERT INTO public.orders VALUES (7);"}))
	wantIn(t, side, psql("TABLE orders"), "7")
}

func TestABuildMayMigrateButIsThenNotReused(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Postgres: true, Build: psql("CREATE ROLE reader; CREATE TABLE orders AS SELECT 1; ALTER DATABASE app SET work_mem = '7MB'; GRANT CREATE ON DATABASE app TO reader")}, nil)
	spec.Trusted = true
	side := started(t, spec)
	in(t, side, psql("DELETE FROM orders"))
	must(t, side.Restart(t.Context()))
	wantIn(t, side, psql("TABLE orders")+"; "+psql("SELECT current_setting('work_mem'), has_database_privilege('reader', 'app', 'CREATE')"), "1\n7MB|t")
	must(t, side.Close())
	if left := slotsIn(spec); len(left) > 0 {
		t.Errorf("kept: %v", left)
	}
}
