package data

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// table is what all sides together say of a table. Every choice is made on this union, so that an index
// or a constraint which one side lacks changes that side's work and not its rows.
type table struct {
	name, stem string
	columns    []*column
	indexes    []Index
	checks     []condition
	// references are to its parents, and children are other tables' references to it.
	references, children []*reference
	// cloned says that the service or the seed wrote rows here, which serve as templates.
	cloned bool
	role   role
	// leftAlone says why the table gets no rows.
	leftAlone string
	// fewRows marks a list of choices, which gets a handful of rows if it has none.
	fewRows bool
	// depth is the length of the longest chain of parents above it, users and tenants aside.
	depth int
	// isScope says that composite foreign keys share its key, so that a row's parents must agree on it.
	isScope bool
	// width is the size of its widest template, in bytes.
	width int
	// numbered is how many row numbers the small step used.
	numbered int
	step
}

// step is what is decided anew each time that rows are added.
type step struct {
	tactic tactic
	// refusal is the first reason why the rows were not accepted.
	refusal string
	// avoided are the conditions of partial unique indexes that new rows stay out of.
	avoided []condition
	// parentKeys are the unique keys in which only references can differ.
	parentKeys   [][]*reference
	wanted, size size
	// anchors is how many every side has.
	anchors int
	// first is the number of the oldest new row.
	first int
}

// tactic is how rows are made. A table whose rows the database refuses moves to the next.
type tactic int

const (
	varied tactic = iota
	// plain changes in a template only what keys demand.
	plain
	// scattered makes every column differ that can, for constraints that the catalog does not explain.
	scattered
	givenUp
)

type column struct {
	*Column
	stem string
	// choices are the values that an enum or a check allows.
	choices []string
	indexed bool
	// referenced says that another table's reference names it.
	referenced bool
	// blank says that every template has NULL here.
	blank bool
	// highest is the largest number that it holds on any side.
	highest int64
	rule    rule
}

// condition is SQL that each new row must meet, in the dialect and the names of one side.
type condition struct {
	side *side
	sql  string
}

func mergeTables(sides []*side) []*table {
	var tables []*table
	for _, s := range sides {
		for _, own := range s.catalog.Tables {
			t := tableNamed(tables, own.Name)
			if t == nil {
				t = &table{name: own.Name, stem: stem(own.Name)}
				tables = append(tables, t)
			}
			t.merge(s, own)
		}
	}
	slices.SortFunc(tables, func(a, b *table) int { return strings.Compare(a.name, b.name) })
	for _, t := range tables {
		t.describeColumns(sides)
	}
	return tables
}

func tableNamed(tables []*table, name string) *table {
	if at := slices.IndexFunc(tables, func(t *table) bool { return t.name == name }); at >= 0 {
		return tables[at]
	}
	return nil
}

func (t *table) column(name string) *column {
	return named(t.columns, name, func(c *column) string { return c.Name })
}

func (t *table) merge(s *side, own *Table) {
	for _, theirs := range own.Columns {
		if known := t.column(theirs.Name); known == nil || known.Name != theirs.Name {
			shared := *theirs
			t.columns = append(t.columns, &column{Column: &shared, stem: stem(theirs.Name), choices: theirs.Enum})
		} else {
			known.Nullable = known.Nullable && theirs.Nullable
			known.choices = commonChoices(known.choices, theirs.Enum)
			if theirs.Length > 0 && (known.Length == 0 || theirs.Length < known.Length) {
				known.Length = theirs.Length
			}
		}
	}
	t.indexes = append(t.indexes, own.Indexes...)
	for _, check := range own.Checks {
		if !slices.ContainsFunc(t.checks, func(known condition) bool { return known.sql == check }) {
			t.checks = append(t.checks, condition{s, check})
		}
	}
	for _, template := range s.templates[t.name] {
		width := 0
		for _, value := range template {
			width += len(value.text)
		}
		t.cloned, t.width = true, max(t.width, width)
	}
}

// commonChoices takes an empty list to allow anything.
func commonChoices(a, b []string) []string {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	return slices.DeleteFunc(slices.Clone(a), func(choice string) bool { return !slices.Contains(b, choice) })
}

var (
	listCheck     = regexp.MustCompile(`(?i)\bin ?\(|= ?any\b`)
	negativeCheck = regexp.MustCompile(`(?i)\bnot\b|<>|!=`)
)

func (t *table) describeColumns(sides []*side) {
	for _, index := range t.indexes {
		for _, c := range t.columnsIn(index.Columns...) {
			c.indexed = true
		}
	}
	for _, check := range t.checks {
		if columns := t.columnsIn(check.sql); len(columns) == 1 && listCheck.MatchString(check.sql) && !negativeCheck.MatchString(check.sql) {
			kind := sqltext.Number
			if columns[0].Class == Text {
				kind = sqltext.String
			}
			columns[0].choices = commonChoices(columns[0].choices, literalsIn(check.sql, kind))
		}
	}
	for _, c := range t.columns {
		c.blank = t.cloned && c.Nullable && !slices.ContainsFunc(sides, func(s *side) bool {
			return slices.ContainsFunc(s.templates[t.name], func(template row) bool { return template[c.Name].sql != "" && !template[c.Name].null })
		})
	}
}

// columnsIn returns the columns that some names or expressions mention.
func (t *table) columnsIn(texts ...string) []*column {
	var found []*column
	add := func(c *column) {
		if c != nil && !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	for _, text := range texts {
		if c := t.column(text); c != nil {
			add(c)
			continue
		}
		tokens := sqltext.Tokenize(text)
		for i, token := range tokens {
			isTypeOrCall := i > 0 && tokens[i-1].Is("::") || i+1 < len(tokens) && tokens[i+1].Is("(")
			if token.Kind == sqltext.Quoted || token.Kind == sqltext.Word && !isTypeOrCall {
				add(t.column(token.Text))
			}
		}
	}
	return found
}

func (t *table) hasColumn(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool { return pattern.MatchString(c.stem) })
}

func (t *table) primaryKey() []string { return (&Table{Indexes: t.indexes}).PrimaryKey() }

// isUnique reports whether the column alone is a key.
func (t *table) isUnique(name string) bool {
	return slices.ContainsFunc(t.indexes, func(index Index) bool {
		return index.Unique && index.Where == "" && slices.Equal(index.Columns, []string{name})
	})
}

// shareTemplates lends a table's templates to a side whose service wrote none, so that both get clones.
func (t *table) shareTemplates(sides []*side) {
	for _, s := range sides {
		for _, lender := range sides {
			own, theirs := s.catalog.Table(t.name), lender.catalog.Table(t.name)
			if own == nil || theirs == nil || s.Kind != lender.Kind || len(s.templates[t.name]) > 0 {
				continue
			}
			for _, template := range lender.templates[t.name] {
				lent := row{}
				for name, value := range template {
					if c := own.Column(name); c != nil && c.Type == theirs.Column(name).Type && !t.refers(name) {
						lent[name] = value
					}
				}
				s.templates[t.name] = append(s.templates[t.name], lent)
			}
		}
	}
}
