package probe

import (
	"context"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/host/pgserver"
)

// withDatabases gives each subject its own server, as a side has.
func withDatabases(t *testing.T, subjects ...*subject) {
	t.Helper()
	var starting sync.WaitGroup
	for _, s := range subjects {
		starting.Go(func() {
			server, err := pgserver.Start(t.Context(), pgserver.Options{Statements: true})
			if err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(func() { server.Stop() })
			s.url = server.URL("postgres")
		})
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
}

func client(t *testing.T, s *subject) (run func(sql string, args ...any)) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return func(sql string, args ...any) {
		if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
			t.Error(err)
		}
	}
}

// waitAtMost sets how long the probe waits for a database.
func waitAtMost(t *testing.T, patience time.Duration) {
	usual := queryPatience
	queryPatience = patience
	t.Cleanup(func() { queryPatience = usual })
}

func TestPostgres(t *testing.T) {
	waitAtMost(t, time.Minute)
	base, head := newSubject(t), newSubject(t)
	withDatabases(t, base, head)
	onBase, onHead := client(t, base), client(t, head)
	const schema = `CREATE EXTENSION pg_stat_statements;
		CREATE TABLE items AS SELECT id, 'item' AS name FROM generate_series(1, 5000) id; ANALYZE;`
	onBase(schema + "CREATE INDEX ON items (id)")
	onHead(schema)

	t.Run("queries, their blocks and their plans", func(t *testing.T) {
		p := watch(t, base, head)
		request := func(run func(string, ...any), lookups int) func() {
			return func() {
				run("BEGIN")
				for id := range lookups {
					run("/* note */ SELECT name FROM items WHERE id = $1 AND name <> '"+secret+"'", id)
				}
				run("COMMIT")
			}
		}
		for round := range 3 {
			play(p, list, "base", 1, request(onBase, 2))
			play(p, list, "head", 1, request(onHead, 9))
			onHead("SELECT count(*) FROM items") // Set-up, between rounds.
			if round == 1 {
				// A restart ends the probe's connection.
				onHead("SELECT pg_terminate_backend($1, 30000)", p.head.database.conn.PgConn().PID())
			}
		}
		evidence := p.Gather([]string{list.String()}, false)
		q := evidence.Of(list.String()).Counted
		if q == nil || q.Calls != (Pair{2, 9}) || len(q.Statements) != 1 || !evidence.Postgres || evidence.DatabaseProblem != "" {
			t.Fatalf("counted %+v in %+v", q, evidence)
		}
		s := q.Statements[0]
		if s.Text != "SELECT name FROM items WHERE id = ? AND name <> ?" || s.Blocks.Head < 10*s.Blocks.Base || s.Scan == nil || s.Scan.Table != "items" {
			t.Errorf("the statement is %+v, with the scan %+v", s, s.Scan)
		}
	})

	t.Run("lock waits and connections", func(t *testing.T) {
		p := watch(t, base, head)
		waiter := client(t, head)
		// The round lasts longer each time, until a slow machine has let the probe look often enough.
		for hold := 50 * time.Millisecond; ; hold *= 2 {
			onHead("BEGIN; UPDATE items SET name = 'held' WHERE id = 1")
			var waiting sync.WaitGroup
			waiting.Go(func() { waiter("UPDATE items SET name = 'next' WHERE id = 1") })
			play(p, save, "base", 1, func() { onBase("SELECT 2") })
			play(p, save, "head", 1, func() { time.Sleep(hold) })
			onHead("COMMIT")
			waiting.Wait()
			c := p.connections(p.record(save.String()))
			if c.Watched && c.Waiting.Head > 0.5 && c.Held.Head > 0.5 && c.Waiting.Base == 0 && c.Used == (Pair{1, 2}) && c.Waiter == "UPDATE items SET name = ? WHERE id = ?" {
				return
			}
			if hold > 10*time.Second {
				t.Fatalf("it saw %+v", c)
			}
		}
	})

	t.Run("a Postgres without the extension", func(t *testing.T) {
		onHead("DROP EXTENSION pg_stat_statements")
		p := watch(t, base, head)
		play(p, list, "base", 1, func() { onBase("SELECT 2") })
		play(p, list, "head", 1, func() { onHead("SELECT 2") })
		// A restart ends the probe's connection.
		onHead("SELECT pg_terminate_backend($1, 30000)", p.head.database.conn.PgConn().PID())
		play(p, list, "head", 1, func() { onHead("SELECT 2") })
		evidence := p.Gather([]string{list.String()}, false)
		if e := evidence.Of(list.String()); e.Counted != nil || e.Database == nil || evidence.DatabaseProblem == "" {
			t.Errorf("it gives %+v", evidence)
		}
	})

	t.Run("a Postgres that stops answering", func(t *testing.T) {
		p := watch(t, base, head)
		play(p, list, "head", 1, func() {})
		backend := int(p.head.database.conn.PgConn().PID())
		if err := syscall.Kill(backend, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		defer syscall.Kill(backend, syscall.SIGCONT) //nolint:errcheck // It was there a moment ago.
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
		head.url = "postgresql://" + silent.Addr().String()
		waitAtMost(t, 50*time.Millisecond)
		for range 2 {
			play(p, list, "head", 1, func() {})
		}
		if problem := p.Gather([]string{list.String()}, false).DatabaseProblem; !strings.Contains(problem, "could not be read") {
			t.Errorf("the problem is %q", problem)
		}
	})
}
