package diagnosis

import (
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// namesOf lists what the changed line behind a cause in the database would mention: the index, and the
// statement's first table with the columns that find its rows.
func (in *inquiry) namesOf(h *hypothesis) (index, table string, columns []string) {
	if len(h.evidence) == 0 {
		return "", "", nil
	}
	if fault := in.counted.Fault; h.evidence[0].clue == outgrows && fault.Index != nil {
		return fault.Index.Name, fault.Index.Table, fault.Index.Columns
	}
	statement := h.evidence[0].Subject
	if tables := sqltext.Tables(statement); len(tables) > 0 {
		return "", tables[0].Name, nil
	}
	return "", "", nil
}

// statementScorer rates how surely a line issues the cause's statement, or drops its index.
func (in *inquiry) statementScorer(h *hypothesis) func(line) float64 {
	index, table, columns := in.namesOf(h)
	// An ORM's class or attribute often lacks the prefix of its table, as `tags` does for `bookmarks_tags`.
	lastWord := table[strings.LastIndexAny(table, "_.")+1:]
	return func(l line) float64 {
		around := l.File + " " + strings.Join(l.enclosing(), " ")
		return sum(
			when(in.forAnotherDatabase(l.File), -quoted),
			when(len(index) > 7 && strings.Contains(l.lower, strings.ToLower(index)), quoted),
			when(mentions(l.lower, table), 1), when(mentions(l.lower, lastWord), pointed), when(mentions(around, lastWord), 0.5),
			when(slices.ContainsFunc(columns, func(column string) bool { return mentions(l.lower, column) }), pointed),
		)
	}
}

// forAnotherDatabase knows a service that has its queries once for each database, in files named after them.
func (in *inquiry) forAnotherDatabase(file string) bool {
	named := func(kind data.Kind) bool { return strings.Contains(strings.ToLower(file), string(kind)) }
	return in.Counts != nil && !named(in.Counts.Database) && slices.ContainsFunc([]data.Kind{data.Postgres, data.MySQL, data.SQLite}, named)
}

// mentions allows for the singular, and for camel case in place of underscores.
func mentions(code, name string) bool {
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r == '_' {
				return -1
			}
			return unicode.ToLower(r)
		}, text)
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(letters(name), "ies"), "s")
	return len(stem) >= 3 && strings.Contains(letters(code), stem)
}
