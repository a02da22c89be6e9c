package data_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/loadgate/loadgate/internal/host/mysqlserver/mysqltest"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/load/data"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var (
	kinds   = []data.Kind{data.Postgres, data.MySQL, data.SQLite}
	options = data.Options{Seed: 1, Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
)

// failer is what a test and a property have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

type database struct {
	data.Database
	t failer
}

func open(t testing.TB, kind data.Kind, schema string) database {
	t.Helper()
	opened, err := data.Database{Kind: kind}, error(nil)
	switch kind {
	case data.Postgres:
		opened.DB, err = sql.Open("pgx", pgtest.URL(t))
	case data.MySQL:
		opened.DB = mysqltest.Open(t)
	case data.SQLite:
		path := filepath.Join(t.TempDir(), "app #1.db")
		if err = os.WriteFile(path, nil, 0o600); err == nil {
			opened, err = data.OpenSQLite(path)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.DB.Close() })
	db := database{opened, t}
	db.run(schema)
	return db
}

// run takes statements that end with a semicolon and a line break. SERIAL_KEY is each database's own kind.
func (db database) run(statements string) {
	db.t.Helper()
	statements = strings.ReplaceAll(statements, "SERIAL_KEY", map[data.Kind]string{
		data.Postgres: "serial PRIMARY KEY", data.MySQL: "int AUTO_INCREMENT PRIMARY KEY", data.SQLite: "integer PRIMARY KEY",
	}[db.Kind])
	for statement := range strings.SplitSeq(statements, ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := db.DB.Exec(statement); err != nil {
			db.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// text returns a query's result, a line for each row.
func (db database) text(query string) string {
	db.t.Helper()
	rows, err := db.DB.Query(query)
	if err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		cells, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		if err := rows.Scan(into...); err != nil {
			db.t.Fatalf("%s: %v", query, err)
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = cell.String
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return strings.Join(lines, "\n")
}

const many = 1 << 30

// expect checks the number that "SELECT what" gives.
func (db database) expect(what string, least, most int) {
	db.t.Helper()
	var got int
	if _, err := fmt.Sscan(db.text("SELECT "+what), &got); err != nil || got < least || got > most {
		db.t.Fatalf("SELECT %s = %d (%v), want %d to %d", what, got, err, least, most)
	}
}

// expectParents checks the declared foreign keys, which the filler has the database overlook.
func (db database) expectParents(catalog data.Catalog) {
	db.t.Helper()
	for _, table := range catalog.Tables {
		for _, key := range table.ForeignKeys {
			var set, equal []string
			for i, name := range key.Columns {
				set = append(set, "c."+db.Kind.Quote(name)+" IS NOT NULL")
				equal = append(equal, "c."+db.Kind.Quote(name)+" = p."+db.Kind.Quote(key.ParentColumns[i]))
			}
			db.expect(fmt.Sprintf("count(*) FROM %s c WHERE %s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s)",
				table.SQL, strings.Join(set, " AND "), catalog.Table(key.Parent).SQL, strings.Join(equal, " AND ")), 0, 0)
		}
	}
}

func must[T any](t failer) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func prepare(t testing.TB, sides ...database) *data.Filler {
	t.Helper()
	return must[*data.Filler](t)(data.Prepare(t.Context(), oneEach(sides...), options))
}

// oneEach gives each side one database.
func oneEach(sides ...database) data.Sides {
	var databases [][]data.Database
	for _, side := range sides {
		databases = append(databases, []data.Database{side.Database})
	}
	return func(context.Context) ([][]data.Database, error) { return databases, nil }
}

// fill takes both steps, and returns the large one's result by table.
func fill(t testing.TB, size data.Size, sides ...database) map[string]data.Filled {
	t.Helper()
	filler := prepare(t, sides...)
	must[data.Result](t)(filler.Small(t.Context(), size.Restraints))
	byTable := map[string]data.Filled{}
	for _, filled := range must[data.Result](t)(filler.Large(t.Context(), size)) {
		byTable[filled.Table] = filled
	}
	for _, side := range sides {
		side.expectParents(must[data.Catalog](t)(side.Catalog(t.Context())))
	}
	return byTable
}

// fillAll expects every table to get rows.
func fillAll(t testing.TB, rows int, sides ...database) {
	t.Helper()
	for _, filled := range fill(t, data.Size{Rows: rows}, sides...) {
		if filled.Added < 10 {
			t.Errorf("got %+v, want rows", filled)
		}
	}
}

func onEachKind(t *testing.T, test func(t *testing.T, kind data.Kind)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}
