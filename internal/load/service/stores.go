package service

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/load/data"
)

// stores hands out a side's databases, and owns the connections to them.
type stores struct {
	server *database
	files  *checkout
	// open has a server's databases by name, and SQLite's by path.
	open map[string]data.Database
}

// list returns the server's databases, then the SQLite files. pids are the service's processes.
func (s *stores) list(ctx context.Context, pids []int) (databases []data.Database, err error) {
	names, _, err := s.server.inUse(ctx)
	if err != nil {
		return nil, err
	}
	if s.open == nil {
		s.open = map[string]data.Database{}
	}
	isOpen := func(key string) bool { return s.open[key].DB != nil }
	for _, name := range names {
		if !isOpen(name) {
			db, err := s.server.server.Open(name)
			if err != nil {
				return nil, err
			}
			s.open[name] = data.Database{Kind: s.server.kind, DB: db, Name: name}
		}
		databases = append(databases, s.open[name])
	}
	for _, file := range s.files.sqliteFiles(pids, isOpen) {
		if !isOpen(file.path) {
			opened, err := openInPlace(file.path)
			if err != nil {
				return nil, err
			}
			s.open[file.path] = data.Database{Kind: data.SQLite, DB: opened, Path: file.path, Name: file.name}
		}
		databases = append(databases, s.open[file.path])
	}
	return databases, nil
}

func (s *stores) close() {
	for _, database := range s.open {
		_ = database.DB.Close()
	}
	s.open = nil
}

// openInPlace opens a SQLite file such that each new connection checks it again, since the service
// runs on and may put a link in its place.
func openInPlace(path string) (*sql.DB, error) {
	plain, err := data.OpenSQLite(path)
	if err != nil {
		return nil, err
	}
	defer plain.DB.Close()
	return sql.OpenDB(inPlace{plain.DB.Driver(), path}), nil
}

type inPlace struct {
	sqlite driver.Driver
	path   string
}

func (c inPlace) Driver() driver.Driver { return c.sqlite }

func (c inPlace) Connect(context.Context) (driver.Conn, error) {
	var status unix.Stat_t
	if resolved, err := filepath.EvalSymlinks(c.path); err != nil || resolved != c.path || unix.Lstat(c.path, &status) != nil || status.Nlink != 1 {
		return nil, fmt.Errorf("the database %s has gone, or has become a link", filepath.Base(c.path))
	}
	return c.sqlite.Open(data.SQLiteAddress(c.path))
}

// Databases returns those that the run made for this side, and never any other: each one with tables
// on its own server, then the SQLite files that it uses in its own folders. The side owns the
// connections, and closes them when it stops.
func (s *Side) Databases(ctx context.Context) ([]data.Database, error) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return nil, errClosed
	}
	return s.stores.list(ctx, s.PIDs())
}

// UnusedServer is "Postgres" or "MySQL" when the service has never connected to the server that was
// made for it, and is otherwise empty.
func (s *Side) UnusedServer(ctx context.Context) string {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.database.wasUsed(ctx) {
		return ""
	}
	return s.database.name
}

// LacksTables reports whether the side has a database server, on which nothing has made a table.
func (s *Side) LacksTables(ctx context.Context) bool {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	_, bare, _ := s.database.inUse(ctx) // A server that cannot tell is not known to lack any.
	return bare
}

// statementsSetup keeps the extension out of the service's own schemas. It may be there already,
// made by an earlier connection or by a migration.
const statementsSetup = `
	CREATE SCHEMA IF NOT EXISTS loadgate_monitor;
	CREATE EXTENSION IF NOT EXISTS pg_stat_statements SCHEMA loadgate_monitor;
	SELECT set_config('search_path', current_setting('search_path') || ', ' || extnamespace::regnamespace, false)
	FROM pg_extension WHERE extname = 'pg_stat_statements'`

// ConnectDatabase opens a superuser's connection to the side's first Postgres database, or returns nil
// for a side that has none. The view pg_stat_statements can be queried on it where Postgres has that
// extension. A restart ends the connection.
func (s *Side) ConnectDatabase(ctx context.Context) (*pgx.Conn, error) {
	if !s.spec.Service.Postgres {
		return nil, nil
	}
	names, _, _ := s.database.inUse(ctx) // Connect meets the same error
	conn, err := s.database.server.(*pgserver.Server).Connect(ctx, cmp.Or(append(names, databaseName)...))
	if err != nil {
		return nil, fmt.Errorf("reach %s's database: %w", s.spec.Name, err)
	}
	_, _ = conn.Exec(ctx, statementsSetup) // Postgres's other statistics serve without it.
	return conn, nil
}
