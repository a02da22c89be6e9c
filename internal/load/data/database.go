// Package data reads the catalog of a database that a run made, and fills it with rows.
package data

import (
	"context"
	"database/sql"
	"strings"

	_ "modernc.org/sqlite" // the driver of OpenSQLite
)

type Kind string

const (
	Postgres Kind = "postgres"
	MySQL    Kind = "mysql" // MariaDB too
	SQLite   Kind = "sqlite"
)

// Database is one that the run made for a side, and so may write to. DB has an administrator's rights.
type Database struct {
	Kind Kind
	DB   *sql.DB
	// Name is the same on both sides: that on the server, or a SQLite file's path inside the side's folders.
	Name string
	// Path is the file of a SQLite database.
	Path string
}

// OpenSQLite opens a file that exists. Statements wait for the service's locks rather than fail.
func OpenSQLite(path string) (Database, error) {
	db, err := sql.Open("sqlite", SQLiteAddress(path))
	return Database{Kind: SQLite, DB: db, Path: path}, err
}

// Quote writes a name as an identifier.
func (k Kind) Quote(name string) string {
	mark := `"`
	if k == MySQL {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// querier is a pool or one of its connections.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow scans every row of a query into the same places, and calls visit after each.
func eachRow(ctx context.Context, db querier, query string, into []any, visit func()) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// oneRow scans a query's only row.
func oneRow(ctx context.Context, db querier, query string, into ...any) error {
	return eachRow(ctx, db, query, into, func() {})
}
