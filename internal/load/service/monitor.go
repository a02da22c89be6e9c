package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// statementsSetup keeps the extension out of the service's own schemas. It may be there already,
// made by an earlier connection or by a migration.
const statementsSetup = `
	CREATE SCHEMA IF NOT EXISTS loadgate_monitor;
	CREATE EXTENSION IF NOT EXISTS pg_stat_statements SCHEMA loadgate_monitor;
	SELECT set_config('search_path', current_setting('search_path') || ', ' || extnamespace::regnamespace, false)
	FROM pg_extension WHERE extname = 'pg_stat_statements'`

// PIDs lists the service's processes, without its needs and its database, as this process sees them.
func (s *Side) PIDs() []int {
	if running := s.running.Load(); running != nil {
		return running.service.Pids()
	}
	return nil
}

// ConnectDatabase opens a superuser's connection to the side's database, or returns nil for a side
// that has none. The view pg_stat_statements can be queried on it where Postgres has that
// extension. A restart ends the connection.
func (s *Side) ConnectDatabase(ctx context.Context) (*pgx.Conn, error) {
	if s.database == nil {
		return nil, nil
	}
	conn, err := s.database.server.Connect(ctx, databaseName)
	if err != nil {
		return nil, fmt.Errorf("reach %s's database: %w", s.spec.Name, err)
	}
	_, _ = conn.Exec(ctx, statementsSetup) // Postgres's other statistics serve without it.
	return conn, nil
}

// RunCommand runs a script in the built checkout, confined like the build and with the side's
// variables. A script that fails gives a *Failure with its output.
func (s *Side) RunCommand(ctx context.Context, script string) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return errors.New("the side is closed")
	}
	s.used = true
	return s.runOnline(ctx, StageTest, script, nil)
}
