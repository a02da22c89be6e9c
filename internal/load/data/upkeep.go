package data

import (
	"context"
	"errors"
	"fmt"
	"regexp"
)

// Triggers do not fire for the filler's rows: they would stamp the time, queue jobs, or write rows that
// the filler adds itself. Postgres has a session setting for that. Elsewhere they are dropped meanwhile.

// suspendMySQLTriggers drops the triggers until resume is called, which is due after an error too. MySQL
// cannot do that inside a transaction.
func (s *side) suspendMySQLTriggers(ctx context.Context) (resume func() error, _ error) {
	var name, mode, timing, event, table, body string
	var names, creations []string
	err := eachRow(ctx, s.DB, `SELECT trigger_name, sql_mode, action_timing, event_manipulation, event_object_table, action_statement
		FROM information_schema.triggers WHERE trigger_schema = database() AND event_manipulation = 'INSERT' ORDER BY action_order`,
		[]any{&name, &mode, &timing, &event, &table, &body}, func() {
			names = append(names, MySQL.Quote(name))
			creations = append(creations, "SET sql_mode = "+literal(mode),
				fmt.Sprintf("CREATE TRIGGER %s %s %s ON %s FOR EACH ROW %s", MySQL.Quote(name), timing, event, MySQL.Quote(table), body))
		})
	dropped := 0
	for err == nil && dropped < len(names) {
		if _, err = s.DB.ExecContext(ctx, "DROP TRIGGER "+names[dropped]); err == nil {
			dropped++
		}
	}
	return func() (err error) {
		if dropped == 0 {
			return nil
		}
		ctx := context.WithoutCancel(ctx)
		if s.conn, err = s.DB.Conn(ctx); err != nil {
			return err
		}
		defer s.end()
		return s.exec(ctx, creations[:2*dropped]...)
	}, err
}

// dropSQLiteTriggers keeps those that feed a full-text table, and returns the statements that make the
// others again.
func (s *side) dropSQLiteTriggers(ctx context.Context) (creations []string, _ error) {
	var name, definition string
	var drops []string
	err := eachRow(ctx, s.conn, `SELECT name, sql FROM sqlite_schema t WHERE type = 'trigger' AND NOT EXISTS (
			SELECT 1 FROM sqlite_schema v JOIN pragma_module_list m ON v.sql LIKE '%using%' || m.name || '%'
			WHERE v.type = 'table' AND v.rootpage = 0 AND instr(lower(t.sql), lower(v.name))) ORDER BY rowid`,
		[]any{&name, &definition}, func() {
			drops, creations = append(drops, "DROP TRIGGER "+SQLite.Quote(name)), append(creations, definition)
		})
	return creations, errors.Join(err, s.exec(ctx, drops...))
}

var defaultSequence = regexp.MustCompile(`^nextval\(('.*')::regclass\)`)

// settle moves a table's sequences past its new rows, and has the planner read all of them: a sample
// would differ between the sides, and with it their plans.
func (s *side) settle(ctx context.Context, own *Table) error {
	switch s.Kind {
	case SQLite:
		return s.exec(ctx, "ANALYZE "+own.SQL)
	case MySQL:
		return s.exec(ctx, "SET GLOBAL innodb_stats_persistent_sample_pages = 1000000", "ANALYZE TABLE "+own.SQL)
	}
	for _, column := range own.Columns {
		if !column.Serial || column.Class != Integer {
			continue
		}
		sequence := fmt.Sprintf("pg_get_serial_sequence(%s, %s)", literal(own.SQL), literal(column.Name))
		if match := defaultSequence.FindStringSubmatch(column.Default); match != nil {
			sequence = match[1]
		}
		err := s.exec(ctx, fmt.Sprintf("SELECT setval(%[1]s, greatest(pg_sequence_last_value(%[1]s), max(%s))) FROM %s",
			sequence, Postgres.Quote(column.Name), own.SQL))
		if err != nil {
			return err
		}
	}
	const rowsPerUnit, defaultTarget, highestTarget = 300, 100, 10000 // Postgres's own figures
	target := min(max(own.Rows/rowsPerUnit+1, defaultTarget), highestTarget)
	return s.exec(ctx, fmt.Sprintf("SET default_statistics_target = %d", target), "VACUUM (ANALYZE, TRUNCATE false) "+own.SQL)
}
