//go:build heavy

package cases

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// deskSpec can create tickets and list them. Nothing creates their notes.
const deskSpec = `openapi: 3.0.3
info: {title: desk, version: '1'}
paths:
  /tickets:
    get: {responses: {200: {description: ok}}}
    post:
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [title], properties: {title: {type: string}}}}}}
      responses: {201: {description: made}}
`

// desk is a service with no seed, whose caller is user 2. listing is the body of a function of db.
func desk(listing string) string {
	return app(`import json, os, sqlite3, threading
lock = threading.Lock()
db = sqlite3.connect(os.environ.get("DESK_FILE", "desk.db"), check_same_thread=False, isolation_level=None)
db.executescript("""
	CREATE TABLE IF NOT EXISTS users (id integer PRIMARY KEY, name text UNIQUE);
	CREATE TABLE IF NOT EXISTS tickets (id integer PRIMARY KEY, owner_id int NOT NULL, title text NOT NULL, layout text NOT NULL);
	CREATE TABLE IF NOT EXISTS notes (id integer PRIMARY KEY, ticket_id int NOT NULL, body text NOT NULL);
	CREATE INDEX IF NOT EXISTS by_owner ON tickets (owner_id);
	CREATE INDEX IF NOT EXISTS by_ticket ON notes (ticket_id);
	INSERT OR IGNORE INTO users VALUES (1, 'root'), (2, 'me');
""")

def listing():
	` + strings.ReplaceAll(strings.TrimSpace(listing), "\n\t\t", "\n\t") + `

def handle(request):
	with lock:
		if request.command == "POST":
			made = db.execute("INSERT INTO tickets VALUES (NULL, 2, ?, '[1]')", [json.loads(request.body)["title"]])
			return Reply({"id": made.lastrowid}, 201)
		try:
			return Reply(listing() if request.path.startswith("/tickets") else "ok")
		except ValueError as error:
			return Reply(str(error), 500)
`)
}

const (
	// deskConfig keeps the timing short, and forgives the noise of a busy machine.
	deskConfig = "endpoints: {always: [GET /tickets]}\nload: {vus: 2, max_duration: 4s}\nthresholds: {latency: 300%, tail: 900%, floor: 50ms, errors: 20%}\n"
	deskStart  = "service: {start: python3 server.py}\n"
	joinedPage = `
		rows = db.execute("SELECT title, layout, (SELECT count(*) FROM notes WHERE ticket_id = t.id) FROM tickets t WHERE owner_id = 2 LIMIT 30")
		return [[title, json.loads(layout), notes] for title, layout, notes in rows]`
)

func deskChange(configured, before, after string) change {
	return change{
		base: files{config.FileName: deskConfig + configured, "openapi.yaml": deskSpec, "app.py": desk(before)},
		head: files{"app.py": desk(after)},
	}
}

// harmless changes a listing's query and nothing that it does.
func harmless(configured, listing string) change {
	return deskChange(configured, listing, strings.Replace(listing, "SELECT ", "SELECT ALL ", 1))
}

func TestHeavyAQueryPerRowIsFoundWithNoSeed(t *testing.T) {
	t.Parallel()
	deskChange(deskStart, joinedPage, `
		rows = db.execute("SELECT id, title, layout FROM tickets WHERE owner_id = 2 LIMIT 30").fetchall()
		return [[title, json.loads(layout), db.execute("SELECT count(*) FROM notes WHERE ticket_id = ?", [id]).fetchone()[0]] for id, title, layout in rows]`,
	).expect(t, report.Regression, "for each row", "made-up rows in 3 tables")
}

func TestHeavyAListWithNoLimitOnBaseGetsFewerRows(t *testing.T) {
	t.Parallel()
	harmless(deskStart, `
		titles = [title for title, in db.execute("SELECT title FROM tickets")]
		return [title.ljust(200) for title in titles]`,
	).expect(t, report.Pass, "cut back in `tickets`", "too slow or too large")
}

func TestHeavyRowsThatBreakAnEndpointAreTakenBack(t *testing.T) {
	t.Parallel()
	result := harmless(deskStart, `
		notes = [json.loads(body) for body, in db.execute("SELECT body FROM notes LIMIT 5")]
		return notes + db.execute("SELECT title FROM tickets WHERE owner_id = 2 LIMIT 30").fetchall()`,
	).expect(t, report.Pass, "`notes`", "failed on the made-up rows")
	if row := result.Endpoints[0]; !strings.Contains(row.MeasuredOn, ",") {
		t.Errorf("measured on %q, want thousands of tickets", row.MeasuredOn)
	}
}

func TestHeavyRowsThatKillTheServiceAreTakenBack(t *testing.T) {
	t.Parallel()
	// No request reads the table of jobs, but a thread does, and dies on a made-up row.
	c := harmless(deskStart, joinedPage)
	for _, side := range []files{c.base, c.head} {
		side["app.py"] = strings.Replace(side["app.py"], "INSERT OR IGNORE", "CREATE TABLE IF NOT EXISTS jobs (id integer PRIMARY KEY, plan text NOT NULL); INSERT OR IGNORE", 1) + `
def work():
	while time.sleep(0.02) is None:
		with lock:
			if db.execute("SELECT count(*) FROM jobs").fetchone()[0] > 10:
				os._exit(1)

threading.Thread(target=work, daemon=True).start()
`
	}
	if on := c.expect(t, report.Pass, "`jobs`", "failed on the made-up rows").Endpoints[0].MeasuredOn; !strings.Contains(on, ",") {
		t.Errorf("measured on %q, want thousands of tickets", on)
	}
}

func TestHeavyAServiceThatWipesItsDatabaseAsItStartsIsFilledAllTheSame(t *testing.T) {
	t.Parallel()
	// Head also reads a table of one row, which is no fault however many rows the others get.
	c := deskChange("service: {start: rm -f desk.db*; python3 server.py}\n", joinedPage, `
		db.execute("SELECT visits FROM tally").fetchall()`+joinedPage)
	for _, side := range []files{c.base, c.head} {
		side["app.py"] = strings.Replace(side["app.py"], "INSERT OR IGNORE", "CREATE TABLE tally AS SELECT 0 AS visits; INSERT OR IGNORE", 1)
	}
	if on := c.expect(t, report.Pass, "added while the service ran").Endpoints[0].MeasuredOn; !strings.Contains(on, ",") {
		t.Errorf("measured on %q, want thousands of tickets", on)
	}
}

func TestHeavyTheFillCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	result := harmless(deskStart+"data: {fill: false}\n", joinedPage).expect(t, report.Pass)
	if on := result.Endpoints[0].MeasuredOn; !regexp.MustCompile(`^\d\d? tickets`).MatchString(on) {
		t.Errorf("measured on %q, want the few tickets that requests made", on)
	}
}

func TestHeavyDatabasesThatTheRunDidNotMakeAreNotFilled(t *testing.T) {
	t.Parallel()
	server, err := pgserver.Start(t.Context(), pgserver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	elsewhere, err := server.Open("postgres")
	if err != nil {
		t.Fatal(err)
	}
	defer elsewhere.Close()
	if _, err := elsewhere.Exec("CREATE TABLE tickets (id serial PRIMARY KEY, title text)"); err != nil {
		t.Fatal(err)
	}
	outside := filepath.Join(t.TempDir(), "desk.db")
	c := harmless(fmt.Sprintf("service: {start: python3 server.py, postgres: true, env: {DESK_FILE: %q, DATABASE_URL: %q}}\n", outside, server.URL("postgres")), joinedPage)
	c.expect(t, report.Inconclusive, "never used the Postgres")

	file, err := data.OpenSQLite(outside)
	if err != nil {
		t.Fatal(err)
	}
	defer file.DB.Close()
	// The service itself writes to neither of these tables.
	for table, db := range map[string]*sql.DB{"tickets": elsewhere, "notes": file.DB} {
		var rows int
		if err := db.QueryRow("SELECT count(*) FROM " + table).Scan(&rows); err != nil || rows != 0 {
			t.Errorf("%s has %d rows (%v)", table, rows, err)
		}
	}
}

func TestHeavyARestartBringsBackTheRowsAndAddsNone(t *testing.T) {
	t.Parallel()
	// Head alone takes the new write, so the sides are restarted before they are timed.
	starts := filepath.Join(t.TempDir(), "starts")
	c := harmless(deskStart, joinedPage)
	c.base["openapi.yaml"], c.head["openapi.yaml"] = deskSpec, deskSpec+"  /drafts: {post: {responses: {201: {description: made}}}}\n"
	c.head["app.py"] = strings.Replace(c.head["app.py"], `json.loads(request.body)["title"]`, `"title" if "drafts" in request.path else json.loads(request.body)["title"]`, 1) +
		fmt.Sprintf("\nprint(db.execute('SELECT count(*) FROM notes').fetchone()[0], file=open(%q, 'a'), flush=True)\n", starts)
	c.expect(t, report.Pass, "POST /drafts")

	logged, err := os.ReadFile(starts)
	if err != nil {
		t.Fatal(err)
	}
	notes := strings.Fields(string(logged))
	filled := slices.IndexFunc(notes, func(count string) bool { return count != "0" })
	if filled < 0 || len(notes)-filled < 2 || len(slices.Compact(slices.Clone(notes[filled:]))) != 1 {
		t.Errorf("head started on %v notes, want the same thousands at every start after the fill", notes)
	}
}
