package counters

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/load/data"
)

// hooked runs a shell script beside the files and a database of 500 tickets, and gives what was counted.
func hooked(t *testing.T, script string, files map[string]string) Usage {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "with space")
	set, err := hooks.Install(t.Context(), filepath.Join(dir, "hooks"))
	check(t, err)
	files["app.db"] = ""
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	database, err := data.OpenSQLite(filepath.Join(dir, "app.db"))
	_, err = opened(t)(database.DB, err).Exec(`CREATE TABLE tickets (id integer PRIMARY KEY, code text);
		WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT 500) INSERT INTO tickets SELECT id, 'c' || id FROM n;
		CREATE TRIGGER touched AFTER UPDATE ON tickets BEGIN SELECT 1; END`)
	check(t, err)
	logPath := filepath.Join(dir, "log")
	m, err := newSQLite(t.Context(), []data.Database{database}, logPath)
	check(t, err)
	defer m.Close(t.Context())
	check(t, m.Begin(t.Context()))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = dir, set.ForStart(append(os.Environ(), "PYTHONPATH="+dir), logPath)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	usage, err := m.End(t.Context())
	check(t, err)
	return usage
}

// expectCounts is of the statements that each runtime's program sends.
func expectCounts(t *testing.T, usage Usage) {
	t.Helper()
	for fingerprint, want := range map[string][2]float64{
		"SELECT id FROM tickets WHERE id <= ?":     {5, 35},
		"SELECT code FROM tickets":                 {1, 1},
		"UPDATE tickets SET code = ? WHERE id < ?": {1, 0},
	} {
		if got := usage.Statements[fingerprint]; got.Calls != want[0] || got.Rows != want[1] || got.Examined == 0 {
			t.Errorf("%s: got %+v, want these calls and rows: %v", fingerprint, got, want)
		}
	}
	if len(usage.Statements) != 3 || usage.Commits != 1 {
		t.Errorf("got %+v", usage)
	}
}

func TestThePythonHook(t *testing.T) {
	t.Parallel()
	expectCounts(t, hooked(t, "python3 app.py", map[string]string{"sitecustomize.py": "import sys\nsys.own_hook_ran = True\n", "app.py": `
import sys
from sqlite3 import dbapi2
assert sys.own_hook_ran
class Own(dbapi2.Connection): pass
class Wrapper(dbapi2.Cursor):
    def execute(self, *args): return dbapi2.Cursor.execute(self, *args)
db = dbapi2.connect("app.db", factory=Own)
assert isinstance(db, Own)
for _ in range(5):
    assert len(db.cursor(factory=Wrapper).execute("SELECT id FROM tickets WHERE id <= ?", [7]).fetchall()) == 7
db.execute("SELECT code FROM tickets").fetchone()
with db:
    db.execute("UPDATE tickets SET code = ? WHERE id < ?", ["x", 9])
`}))
}

// The hook is in database/sql, so a driver that does nothing shows as much as a real one.
func TestTheGoHook(t *testing.T) {
	t.Parallel()
	expectCounts(t, hooked(t, "go run .", map[string]string{"go.mod": "module app\n\ngo 1.22\n", "main.go": `package main

import (
	"database/sql"
	"database/sql/driver"
	"io"
)

type idle struct{}

func (idle) Open(string) (driver.Conn, error)           { return idle{}, nil }
func (idle) Prepare(string) (driver.Stmt, error)        { return idle{}, nil }
func (idle) Begin() (driver.Tx, error)                  { return idle{}, nil }
func (idle) Exec([]driver.Value) (driver.Result, error) { return driver.ResultNoRows, nil }
func (idle) Query([]driver.Value) (driver.Rows, error)  { return idle{}, nil }
func (idle) Close() error                               { return nil }
func (idle) Commit() error                              { return nil }
func (idle) Rollback() error                            { return nil }
func (idle) NumInput() int                              { return -1 }
func (idle) Columns() []string                          { return nil }
func (idle) Next([]driver.Value) error                  { return io.EOF }

func main() {
	sql.Register("idle", idle{})
	db, _ := sql.Open("idle", "")
	prepared, _ := db.Prepare("SELECT id FROM tickets WHERE id <= ?")
	for range 5 {
		prepared.Query(uint8(7))
	}
	db.QueryRow("SELECT code FROM tickets").Scan()
	tx, _ := db.Begin()
	tx.Exec("UPDATE tickets SET code = ? WHERE id < ?", sql.NullString{String: "x", Valid: true}, 9)
	tx.Commit()
}
`}))
}

// The addon stands in for better-sqlite3's, which takes minutes to compile.
func TestTheNodeHook(t *testing.T) {
	t.Parallel()
	expectCounts(t, hooked(t, `NODE_OPTIONS="--require ./addon.js $NODE_OPTIONS" node app.js`, map[string]string{"addon.js": `
process.dlopen = (addon) => {
  class Statement { constructor(source) { this.source = source; } run() {} get() {} all() { return 'rows'; } bind() { return this; } }
  addon.exports = { Statement, Database: class { exec() {} prepare(source) { return new Statement(source); } } };
};`, "better_sqlite3.node": "", "app.js": `
const db = new (require('./better_sqlite3.node').Database)();
const bound = db.prepare('SELECT id FROM tickets WHERE id <= ?').bind(7n);
for (let i = 0; i < 4; i++) if (bound.all() !== 'rows') process.exit(1);
db.prepare('SELECT id FROM tickets WHERE id <= @last').all({ last: 7 });
db.prepare('SELECT code FROM tickets').get();
db.exec('BEGIN');
db.prepare('UPDATE tickets SET code = ? WHERE id < ?').run(['x'], 9, () => {});
db.exec('COMMIT');
`}))
}

func TestAReplayedStatementReachesOnlyTheCopy(t *testing.T) {
	t.Parallel()
	other := filepath.Join(t.TempDir(), "other.db")
	usage := hooked(t, `cat entries >> "$LOADGATE_STATEMENT_LOG"`, map[string]string{"entries": `{"sql": "DELETE FROM tickets"}
{"sql": "SELECT 1 FROM tickets; COMMIT; VACUUM INTO '` + other + `'"}
{"sql": "ATTACH '` + other + `' AS other"}
{"sql": "SELECT only_the_service_has(code) FROM tickets"}
{"sql": "SELECT id FROM tickets"}
`})
	if _, err := os.Stat(other); err == nil {
		t.Error("a file was made outside the copy")
	}
	for fingerprint, s := range usage.Statements {
		if priced := fingerprint == "DELETE FROM tickets" || s.Rows == 500; s.Unpriced == priced || len(usage.Statements) != 5 {
			t.Errorf("%s: got %+v", fingerprint, s)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	f.Add(`{"sql":"SELECT ?","args":[{"number":1e999},{"name":"a","text":""},{"blob":"AA=="},{}]}` + "\n" + `{"first":true}`)
	f.Add(`{"first":true}` + "\n" + `{"sql":"BEGIN"}` + "\n" + `{"sql":"UPDATE t SET a = 'x"}` + "\n" + `{"sql":"COMM`)
	f.Fuzz(func(t *testing.T, log string) {
		usage, sampled, _ := readLog(strings.NewReader(log))
		total := Work{Usage: usage}.total(all).Calls
		if total > float64(strings.Count(log, "\n")+1) || usage.Commits > total || len(sampled) != len(usage.Statements) {
			t.Errorf("%q gives %+v", log, usage)
		}
	})
}
