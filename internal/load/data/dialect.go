package data

import (
	"fmt"
	"strings"
)

// dialect holds what differs between the databases in the filler's SQL. Most fields are formats.
type dialect struct {
	// begin sets up a connection and opens its transaction. Foreign keys go unchecked, which is faster
	// and lets tables that refer to each other be filled one after the other.
	begin []string
	// counter yields n from 0 to a last number.
	counter string
	// overriding lets a row bring its own value for a serial column.
	overriding string
	divide     string
	hex, unhex string
	// timestamp and timeText turn seconds since 1970 into a timestamp, and into "2006-01-02 15:04:05".
	timestamp, timeText string
	// insertOrder sorts rows as they were written, where the database can tell.
	insertOrder string
}

var dialects = map[Kind]dialect{
	Postgres: {
		begin:       []string{"SET session_replication_role = replica", "SET jit = off", "SET statement_timeout = 0", "BEGIN"},
		counter:     "generate_series(0::bigint, %d) counter (n)",
		overriding:  "OVERRIDING SYSTEM VALUE",
		divide:      "(%s / %d)",
		hex:         "to_hex((%s)::bigint)",
		unhex:       "decode(%s, 'hex')",
		timestamp:   "to_timestamp(%s)",
		timeText:    "to_char(to_timestamp(%s) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')",
		insertOrder: "ctid",
	},
	MySQL: {
		begin: []string{
			`SET foreign_key_checks = 0, sql_mode = 'STRICT_ALL_TABLES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'
				/*M!100202 , max_recursive_iterations = 4294967295 */ /*!80000 , cte_max_recursion_depth = 4294967295 */`,
			"BEGIN",
		},
		counter:   "(WITH RECURSIVE up (n) AS (SELECT CAST(0 AS SIGNED) UNION ALL SELECT n + 1 FROM up WHERE n < %d) SELECT n FROM up) counter",
		divide:    "(%s DIV %d)",
		hex:       "lower(hex(%s))",
		unhex:     "unhex(%s)",
		timestamp: "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (%s) SECOND)",
		timeText:  "CAST(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (%s) SECOND AS CHAR(19))",
	},
	SQLite: {
		begin:       []string{"PRAGMA foreign_keys = OFF", "PRAGMA synchronous = OFF", "PRAGMA cache_size = -16000", "BEGIN IMMEDIATE"},
		counter:     "(WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < %d) SELECT n FROM up) counter",
		divide:      "(%s / %d)",
		hex:         "printf('%%x', %s)",
		unhex:       "unhex(%s)",
		timestamp:   "datetime(%s, 'unixepoch')",
		timeText:    "datetime(%s, 'unixepoch')",
		insertOrder: "rowid",
	},
}

// cast gives a value its column's type, which Postgres needs and the others do without.
func (s *side) cast(value string, column *Column) string {
	if s.Kind != Postgres || strings.HasSuffix(value, " AS "+column.Type+")") && strings.HasPrefix(value, "CAST(") {
		return value
	}
	return "CAST(" + value + " AS " + column.Type + ")"
}

func (s *side) divide(number string, by int) string { return fmt.Sprintf(s.dialect.divide, number, by) }

func modulo(number string, by int) string { return fmt.Sprintf("(%s %% %d)", number, by) }

func when(condition, then, otherwise string) string {
	if then == otherwise {
		return then
	}
	return "CASE WHEN " + condition + " THEN " + then + " ELSE " + otherwise + " END"
}

// inTurn takes each of the values in turn as number goes up.
func inTurn(number string, values []string) string {
	var cases strings.Builder
	for i, value := range values {
		if value != values[0] {
			fmt.Fprintf(&cases, " WHEN %d THEN %s", i, value)
		}
	}
	if cases.Len() == 0 {
		return values[0]
	}
	return "CASE " + modulo(number, len(values)) + cases.String() + " ELSE " + values[0] + " END"
}

func concat(parts ...string) string { return "(" + strings.Join(parts, " || ") + ")" }
