package diagnosis

import (
	"regexp"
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
	var fresh []string
	if fault := in.counted.Fault; fault != nil && h.sign == queryChanged {
		fresh = tokensOf(fault.NewNames)
	}
	return func(l line) float64 {
		named := when(len(index) > 7 && strings.Contains(l.lower, strings.ToLower(index)), quoted)
		// A line that is gone issues nothing, and nor does one that only handles the table's rows.
		callees := strings.Join(callee.FindAllString(l.lower, -1), " ")
		if !h.sign.shows(l) && (l.removed || callees == "" && !sqlText.MatchString(l.lower)) {
			return named
		}
		around := l.at.file + " " + strings.Join(l.enclosing(), " ")
		return named + l.introduces(fresh) + sum(
			when(mentions(l.lower, table), 1), when(mentions(l.lower, lastWord), pointed), when(mentions(around, lastWord), 0.5),
			when(mentions(callees, lastWord), 0.5),
			when(slices.ContainsFunc(columns, func(column string) bool { return mentions(l.lower, column) }), pointed),
		)
	}
}

// callee is the name of a function that a line calls, with its owners.
var callee = regexp.MustCompile(`[\w.]+\(`)

// introduces rates an added line by the names that it, and the lines that continue it, bring into a statement.
// That finds an ORM's query, whose text is not in the source.
func (l line) introduces(names []string) float64 {
	if l.removed || len(names) == 0 || !slices.ContainsFunc(tokensOf(l.lower), func(word string) bool { return slices.Contains(names, word) }) {
		return 0
	}
	words := tokensOf(l.lower)
	for i := l.index + 1; i < len(l.in.lines) && l.in.depth(i) >= l.in.depth(l.index) && l.in.statement(i+1) == l.in.statement(l.index+1); i++ {
		words = append(words, tokensOf(l.in.lower(i))...)
	}
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(words, name) })
	return min(1.5*float64(len(found)), quoted)
}

var databaseKinds = []data.Kind{data.Postgres, data.MySQL, data.SQLite}

// databasesNamed lists the databases that a file's path names.
func databasesNamed(file string) []data.Kind {
	return slices.DeleteFunc(slices.Clone(databaseKinds), func(kind data.Kind) bool { return !strings.Contains(strings.ToLower(file), string(kind)) })
}

// databasesUsed is the one that was counted or watched, or else those whose code head's profile shows.
func (in *inquiry) databasesUsed() []data.Kind {
	switch {
	case in.Counts != nil && in.Counts.Database != "":
		return []data.Kind{in.Counts.Database}
	case in.Local.Postgres:
		return []data.Kind{data.Postgres}
	case !in.Profiles.Taken():
		return nil
	}
	_, head, _ := in.Profiles.Stacks() // A profile that cannot be read names none.
	var files strings.Builder
	for _, stack := range head {
		for _, frame := range stack.Frames {
			files.WriteString(frame.File + "\n")
		}
	}
	return databasesNamed(files.String())
}

// runnable leaves out the code for other databases, in a service that has its queries once for each.
func (in *inquiry) runnable(lines []line) []line {
	used := in.databasesUsed()
	return slices.DeleteFunc(lines, func(l line) bool {
		named := databasesNamed(l.at.file)
		return len(used) > 0 && len(named) > 0 && !slices.ContainsFunc(named, func(kind data.Kind) bool { return slices.Contains(used, kind) })
	})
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
