package counters

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// mysql reads the slow log, which the server has been told to keep of every statement and to write
// nowhere. Only its destination is switched, because sessions keep the other settings that they began with.
// The table of digests would be cheaper, but it can miss prepared statements.
type mysql struct{ conn *sql.Conn }

func newMySQL(ctx context.Context, db *sql.DB) (*mysql, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	m := &mysql{conn}
	for _, statement := range []string{"SET SESSION long_query_time = 3600", "SET GLOBAL log_output = 'TABLE'"} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			m.Close(ctx)
			return nil, fmt.Errorf("switch on the slow log: %w", err)
		}
	}
	return m, nil
}

func (m *mysql) Begin(ctx context.Context) error {
	_, err := m.conn.ExecContext(ctx, "TRUNCATE mysql.slow_log")
	return err
}

// standardQuotes rewrites the escape of a quote that only MySQL has.
var standardQuotes = strings.NewReplacer(`\\`, `\\`, `\'`, `''`)

func (m *mysql) End(ctx context.Context) (Usage, error) {
	rows, err := m.conn.QueryContext(ctx, `SELECT sql_text, 1000 * time_to_sec(query_time), rows_sent, rows_examined
		FROM mysql.slow_log WHERE thread_id <> connection_id()`)
	if err != nil {
		return Usage{}, fmt.Errorf("read the slow log: %w", err)
	}
	defer rows.Close()
	var log transcript
	for rows.Next() {
		s := Statement{Cost: Cost{Calls: 1}}
		if err := rows.Scan(&s.Example.SQL, &s.MS, &s.Rows, &s.Examined); err != nil {
			return Usage{}, fmt.Errorf("read the slow log: %w", err)
		}
		s.Example.SQL = standardQuotes.Replace(s.Example.SQL)
		log.record(s)
	}
	return log.finish(), rows.Err()
}

// Busy matters because the server logs a statement after it has sent the result.
func (m *mysql) Busy(ctx context.Context) (sessions []int64, err error) {
	rows, err := m.conn.QueryContext(ctx, "SELECT id FROM information_schema.processlist WHERE command IN ('Query', 'Execute') AND id <> connection_id()")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for id := int64(0); rows.Next() && rows.Scan(&id) == nil; {
		sessions = append(sessions, id)
	}
	return sessions, rows.Err()
}

func (m *mysql) Scans(ctx context.Context, call Call) (scans []Scan, ok bool) {
	// A prepared statement is one statement, whatever the text holds.
	explain, err := m.conn.PrepareContext(ctx, "EXPLAIN "+call.SQL)
	if err != nil {
		return nil, false
	}
	defer explain.Close()
	rows, err := explain.QueryContext(ctx)
	if err != nil {
		return nil, false
	}
	defer rows.Close()
	// MySQL and MariaDB have different columns.
	names, _ := rows.Columns()
	values, into := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		into[i] = &values[i]
	}
	table, access := slices.Index(names, "table"), slices.Index(names, "type")
	for table >= 0 && access >= 0 && rows.Next() && rows.Scan(into...) == nil {
		if how := values[access].String; how == "ALL" || how == "index" {
			scans = append(scans, Scan{Table: values[table].String})
		}
	}
	return scans, rows.Err() == nil
}

func (m *mysql) Close(ctx context.Context) {
	_, _ = m.conn.ExecContext(ctx, "SET GLOBAL log_output = 'NONE'") // A server that has gone logs nothing.
	_ = m.conn.Close()
}
