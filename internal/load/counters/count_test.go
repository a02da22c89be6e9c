package counters

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/host/mysqlserver"
	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/rounds/roundstest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desk is a side of a small service. run sends a statement as the service would, and returns its first column.
type desk struct {
	Subject
	run func(statement string) []string
}

func runOn(t *testing.T, db *sql.DB) func(string) []string {
	conn, err := db.Conn(t.Context()) // BEGIN and COMMIT must meet the same connection.
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return func(statement string) (column []string) {
		rows, err := conn.QueryContext(t.Context(), statement)
		if err != nil {
			t.Errorf("%s: %v", statement, err)
			return nil
		}
		defer rows.Close()
		for value := ""; rows.Next() && rows.Scan(&value) == nil; {
			column = append(column, value)
		}
		return column
	}
}

// opened closes the pool when the test ends.
func opened(t *testing.T) func(*sql.DB, error) *sql.DB {
	return func(db *sql.DB, err error) *sql.DB {
		check(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
}

func postgresDesks(t *testing.T) func(name string) desk {
	server, err := pgserver.Start(t.Context(), pgserver.Options{Statements: true})
	check(t, err)
	t.Cleanup(func() { server.Stop() })
	return func(name string) desk {
		check(t, server.Exec(t.Context(), "CREATE DATABASE "+name))
		d := desk{run: runOn(t, opened(t)(server.Open(name)))}
		d.run("CREATE EXTENSION pg_stat_statements")
		d.Databases = []data.Database{{Kind: data.Postgres, DB: opened(t)(server.Open(name))}}
		d.ConnectPostgres = func(ctx context.Context) (*pgx.Conn, error) { return server.Connect(ctx, name) }
		return d
	}
}

func mysqlDesks(t *testing.T) func(name string) desk {
	server, err := mysqlserver.Start(t.Context(), nil)
	check(t, err)
	t.Cleanup(func() { server.Stop() })
	return func(name string) desk {
		_, err := server.CreateDatabase(t.Context(), name)
		check(t, err)
		d := desk{run: runOn(t, opened(t)(server.Open(name)))}
		d.Databases = []data.Database{{Kind: data.MySQL, DB: opened(t)(server.Open(name))}}
		return d
	}
}

const pythonDesk = `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
db.execute("PRAGMA synchronous = OFF")
for statement in sys.stdin:
    print(*[row[0] for row in db.execute(statement)], flush=True)
`

// sqliteDesks send their statements through a Python process that has the hook.
func sqliteDesks(t *testing.T) func(name string) desk {
	dir := t.TempDir()
	set, err := hooks.Install(t.Context(), dir)
	check(t, err)
	return func(name string) desk {
		path, logPath := filepath.Join(dir, name+".db"), filepath.Join(dir, name+".log")
		python := exec.CommandContext(t.Context(), "python3", "-c", pythonDesk, path)
		python.Env, python.Stderr = set.ForStart(os.Environ(), logPath), os.Stderr
		in, _ := python.StdinPipe()
		out, _ := python.StdoutPipe()
		check(t, python.Start())
		t.Cleanup(func() { _ = python.Wait() })
		var turn sync.Mutex
		replies := bufio.NewReader(out)
		database, err := data.OpenSQLite(path)
		opened(t)(database.DB, err)
		return desk{Subject{Databases: []data.Database{database}, StatementLog: logPath}, func(statement string) []string {
			turn.Lock()
			defer turn.Unlock()
			fmt.Fprintln(in, statement)
			line, _ := replies.ReadString('\n')
			return strings.Fields(line)
		}}
	}
}

// fill gives every fiftieth ticket to user 1.
func (d desk) fill(from, to int) {
	var rows []string
	for id := from; id <= to; id++ {
		rows = append(rows, fmt.Sprintf("(%d, %d, %d, 'c%[1]d', '%[4]s')", id, id%50, id, strings.Repeat("x", 60)))
	}
	d.run("INSERT INTO tickets VALUES " + strings.Join(rows, ","))
	if d.Databases[0].Kind == data.MySQL {
		d.run("ANALYZE TABLE tickets")
	} else {
		d.run("ANALYZE")
	}
}

const (
	mine = "SELECT id FROM tickets WHERE owner = 1 ORDER BY id"
	page = mine + " LIMIT 20"
)

func (d desk) handler(head bool) http.HandlerFunc {
	either := func(onBase, onHead string) []string {
		return d.run(map[bool]string{false: onBase, true: onHead}[head])
	}
	var cached sync.Once
	return func(w http.ResponseWriter, r *http.Request) {
		var ids []string
		switch r.URL.Path {
		case "/per-row":
			ids = d.run(page)
			for _, id := range ids[:map[bool]int{true: len(ids)}[head]] {
				d.run("SELECT code FROM tickets WHERE id = " + id)
			}
		case "/lost":
			ids = d.run("SELECT id FROM tickets WHERE batch = 7")
		case "/defeated":
			ids = either("SELECT id FROM tickets WHERE code = 'c7'", "SELECT id FROM tickets WHERE lower(code) = 'c7'")
		case "/paging":
			ids = either(page, mine)
			ids = ids[:min(len(ids), 20)]
		case "/unbounded":
			ids = either(page, mine)
		case "/commits":
			ids = d.run(page)
			either("BEGIN", "SELECT 1")
			for _, id := range ids {
				d.run("UPDATE tickets SET body = 'read' WHERE id = " + id)
			}
			either("COMMIT", "SELECT 1")
		case "/tickets":
			if ids = d.run(page); head {
				cached.Do(func() { d.run("SELECT code FROM tickets") })
				d.run("SELECT body FROM tickets WHERE id = 1")
			}
		}
		fmt.Fprintf(w, "[%s]", strings.Join(ids, ","))
	}
}

func TestCountingFindsEachFaultOnEachDatabase(t *testing.T) {
	t.Parallel()
	faults := map[string]Kind{
		"/per-row": NPlusOne, "/lost": MissingIndex, "/defeated": MissingIndex, "/paging": AppPaging,
		"/unbounded": UnboundedList, "/commits": CommitPerRow, "/tickets": "",
	}
	for name, start := range map[string]func(*testing.T) func(string) desk{"postgres": postgresDesks, "mysql": mysqlDesks, "sqlite": sqliteDesks} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The sides are counted at once, so each has a server of its own, as in a run.
			base, head := start(t)("base"), start(t)("head")
			for _, d := range []desk{base, head} {
				d.run("CREATE TABLE tickets (id integer PRIMARY KEY, owner integer, batch integer, code varchar(20), body varchar(80))")
				d.run("CREATE INDEX by_owner ON tickets (owner, id)")
				d.run("CREATE INDEX by_code ON tickets (code)")
			}
			base.run("CREATE INDEX by_batch ON tickets (batch)")
			var paths string
			for path := range faults {
				paths += path + ": {get: {responses: {'200': {description: ok}}}}\n"
			}
			rig := roundstest.Serve(t, roundstest.Service{Base: base.handler(false), Head: head.handler(true), Paths: paths})
			rig.SetTimeout(time.Minute)
			check(t, rig.Plan.Write(rig.Options.Dir))
			test := Test{Player: rig.Options, Base: base.Subject, Head: head.Subject}
			for path := range faults {
				test.Operations = append(test.Operations, rig.Operation("GET "+path))
			}
			countAt := func(from, to int) Pass {
				base.fill(from, to)
				head.fill(from, to)
				pass, err := Count(t.Context(), test)
				check(t, err)
				return pass
			}
			result := Judge(test.Operations, countAt(1, 150), countAt(151, 6000), strings.Clone)

			if lost := fmt.Sprint(result.LostIndexes); lost != "[tickets (batch)]" || result.Problem != "" {
				t.Errorf("lost %s, with the problem %q", lost, result.Problem)
			}
			on := func(path string) Finding { return result.Of(rig.Operation("GET " + path).Index) }
			for path, want := range faults {
				if f := on(path); !f.Counted || (f.Fault == nil) != (want == "") || f.Fault != nil && f.Fault.Kind != want || f.MeasuredOn != "6,000 tickets" {
					t.Fatalf("%s: got %+v with the fault %+v, want %q", path, f, f.Fault, want)
				}
			}
			if f := on("/per-row").Fault; f.Clause != "runs 1 query on base; 1 + 1 for each row on head" || f.Statement != "SELECT code FROM tickets WHERE id = ?" {
				t.Errorf("a query per row: %+v", f)
			}
			if lost, defeated := on("/lost").Fault, on("/defeated").Fault; lost.Lack != Lost || defeated.Lack != Defeated || defeated.Index.Name != "by_code" {
				t.Errorf("the indexes: %+v and %+v", lost, defeated)
			}
			if f := on("/tickets"); f.Base.Calls != 1 || f.Head.Calls != 2 || !f.Differs {
				t.Errorf("a constant extra query beside a cache that fills once: %+v", f)
			}
		})
	}
}

func TestAPollersQueriesBelongToNoRequest(t *testing.T) {
	t.Parallel()
	open := sqliteDesks(t)
	base, head := open("base"), open("head")
	for _, d := range []desk{base, head} {
		d.run("CREATE TABLE jobs (id integer)")
	}
	polling, stop := context.WithCancel(t.Context())
	polled := make(chan struct{})
	var poller sync.WaitGroup
	defer poller.Wait()
	defer stop()
	poller.Go(func() {
		for ; polling.Err() == nil; time.Sleep(2 * time.Millisecond) {
			head.run("SELECT id FROM jobs")
			select {
			case polled <- struct{}{}:
			default:
			}
		}
	})
	serve := func(d desk) http.HandlerFunc {
		return func(http.ResponseWriter, *http.Request) {
			d.run("SELECT count(*) FROM jobs")
			<-polled
			<-polled
		}
	}
	rig := roundstest.Serve(t, roundstest.Service{Base: serve(base), Head: serve(head), Paths: "/jobs: {get: {responses: {'200': {description: ok}}}}"})
	check(t, rig.Plan.Write(rig.Options.Dir))
	operations := []rounds.Operation{rig.Operation("GET /jobs")}
	pass, err := Count(t.Context(), Test{Player: rig.Options, Base: base.Subject, Head: head.Subject, Operations: operations})
	check(t, err)
	if f := Judge(operations, Pass{}, pass, strings.Clone).Findings[0]; f.Head.Calls != 1 || f.Differs || !f.NearlyEmpty {
		t.Errorf("got %+v", f)
	}
	if _, err := os.Stat(head.StatementLog); err == nil {
		t.Error("the hook is still logging")
	}
}

func TestWorkThatOutlastsAnEarlierRequestIsNotPutOnTheNext(t *testing.T) {
	t.Parallel()
	open := sqliteDesks(t)
	base, head := open("base"), open("head")
	var tasks sync.WaitGroup
	defer tasks.Wait()
	serve := func(d desk, taskTime time.Duration) http.HandlerFunc {
		d.run("CREATE TABLE jobs (id integer)")
		return func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/jobs" {
				time.Sleep(60 * time.Millisecond)
				d.run("SELECT count(*) FROM jobs")
				return
			}
			tasks.Go(func() {
				time.Sleep(20 * time.Millisecond)
				for began := time.Now(); time.Since(began) < taskTime; time.Sleep(2 * time.Millisecond) {
					d.run("SELECT id FROM jobs")
				}
			})
		}
	}
	const get = ": {get: {responses: {'200': {description: ok}}}}\n"
	rig := roundstest.Serve(t, roundstest.Service{Base: serve(base, 0), Head: serve(head, time.Second), Paths: "/notify" + get + "/jobs" + get})
	check(t, rig.Plan.Write(rig.Options.Dir))
	operations := []rounds.Operation{rig.Operation("GET /notify"), rig.Operation("GET /jobs")}
	pass, err := Count(t.Context(), Test{Player: rig.Options, Base: base.Subject, Head: head.Subject, Operations: operations})
	check(t, err)
	if result := Judge(operations, Pass{}, pass, strings.Clone); result.Of(operations[1].Index).Head.Calls > fewestRepeats {
		t.Errorf("got %+v", result.Findings)
	}
}

// lateMeter has a session that is busy for its first readings, and one that always is.
type lateMeter struct {
	meter
	asked int
}

func (m *lateMeter) Busy(context.Context) ([]int64, error) {
	m.asked++
	return []int64{7, 8}[:map[bool]int{true: 2, false: 1}[m.asked < 3]], nil
}

func (m *lateMeter) End(context.Context) (Usage, error) { return Usage{Commits: float64(m.asked)}, nil }

func TestASpanEndsOnceTheDatabaseHasRecordedIt(t *testing.T) {
	t.Parallel()
	s := &side{meter: &lateMeter{}, neverIdle: []int64{7}}
	if s.end(t.Context()); s.latest.Commits != 3 && len(s.neverIdle) == 1 {
		t.Errorf("it was read after %v looks", s.latest.Commits)
	}
}

// BenchmarkCount200Endpoints counts at one of the two sizes.
func BenchmarkCount200Endpoints(b *testing.B) {
	server, err := pgserver.Start(b.Context(), pgserver.Options{Statements: true})
	check(b, err)
	defer server.Stop()
	db, err := server.Open("postgres")
	check(b, err)
	defer db.Close()
	_, err = db.Exec("CREATE EXTENSION pg_stat_statements; CREATE TABLE tickets AS SELECT id FROM generate_series(1, 20) id")
	check(b, err)
	var paths string
	for i := range 200 {
		paths += "/r" + strconv.Itoa(i) + ": {get: {responses: {'200': {description: ok}}}}\n"
	}
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[2:])
		_, _ = db.Exec("SELECT id" + strings.Repeat(", id", number) + " FROM tickets")
	})
	rig := roundstest.Serve(b, roundstest.Service{Base: handler, Head: handler, Paths: paths})
	check(b, rig.Plan.Write(rig.Options.Dir))
	subject := Subject{
		Databases:       []data.Database{{Kind: data.Postgres, DB: db}},
		ConnectPostgres: func(ctx context.Context) (*pgx.Conn, error) { return server.Connect(ctx, "postgres") },
	}
	test := Test{Player: rig.Options, Base: subject, Head: subject}
	for index, op := range rig.Plan.Operations {
		test.Operations = append(test.Operations, rounds.Operation{Endpoint: op.Endpoint, Index: index})
	}
	for b.Loop() {
		if pass, err := Count(b.Context(), test); err != nil || len(pass.Head.Work) != 200 {
			b.Fatalf("counted %d operations: %v", len(pass.Head.Work), err)
		}
	}
}
