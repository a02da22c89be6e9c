package service

import (
	"context"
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
