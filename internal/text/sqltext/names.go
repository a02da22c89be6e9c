package sqltext

import (
	"slices"
	"strings"
)

// Table is a name that stands where a table would. It may also be a view, a function or a WITH query.
type Table struct {
	// Schema and Alias may be empty.
	Schema, Name, Alias string
	// start and end enclose the name and the keyword before it.
	start, end int
}

// clauseWords end a list of tables, and so are no alias.
var clauseWords = []string{
	"where", "group", "order", "having", "limit", "offset", "fetch", "union", "except", "intersect", "window", "for", "set", "values",
	"returning", "select", "join", "inner", "left", "right", "full", "cross", "natural", "on", "using", "lateral",
}

// Tables lists the tables of a statement, in their order.
func Tables(sql string) []Table {
	tokens := Tokenize(sql)
	var tables []Table
	for i, t := range tokens {
		locks := t.Is("update") && i > 0 && tokens[i-1].Is("for", "do", "key")
		if !t.Is("from", "join", "into", "update") || locks {
			continue
		}
		rest := tokens[i+1:]
		for len(rest) > 0 && rest[0].Is("(", "only") {
			rest = rest[1:]
		}
		for len(rest) > 0 && rest[0].isName() && !rest[0].Is(clauseWords...) {
			var table Table
			table, rest = tableAt(rest)
			table.start = t.Start
			if tables = append(tables, table); len(rest) == 0 || !rest[0].Is(",") {
				break
			}
			rest = rest[1:]
		}
	}
	return tables
}

func tableAt(tokens []Token) (table Table, rest []Token) {
	if len(tokens) > 2 && tokens[1].Is(".") {
		table.Schema, tokens = tokens[0].Text, tokens[2:]
	}
	table.Name, table.end, rest = tokens[0].Text, tokens[0].End, tokens[1:]
	if len(rest) > 0 && rest[0].Is("as") {
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0].isName() && !rest[0].Is(clauseWords...) {
		table.Alias, rest = rest[0].Text, rest[1:]
	}
	return table, rest
}

// Keys are the names by which a statement finds a table's rows. Some may be keywords or another
// table's columns, where the statement does not qualify them.
type Keys struct {
	Filters, Joins, Sorts []string
}

// KeysOf reads the WHERE, ON and ORDER BY clauses. Names are in lower case.
func KeysOf(sql, table string) Keys {
	qualifiers := []string{strings.ToLower(table)}
	for _, t := range Tables(sql) {
		if strings.EqualFold(t.Name, table) {
			qualifiers = append(qualifiers, strings.ToLower(t.Alias))
		}
	}
	var keys Keys
	var clause *[]string
	var outer []*[]string
	tokens := Tokenize(sql)
	for i, t := range tokens {
		switch {
		case t.Is("("):
			outer = append(outer, clause)
		case t.Is(")") && len(outer) > 0:
			clause, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case t.Is("where"):
			clause = &keys.Filters
		case t.Is("on", "using"):
			clause = &keys.Joins
		case t.Is("order"):
			clause = &keys.Sorts
		case t.Is(clauseWords...):
			clause = nil
		case clause == nil || !t.isName() || i+1 < len(tokens) && tokens[i+1].Is(".", "("):
		case i < 2 || !tokens[i-1].Is(".") || slices.Contains(qualifiers, strings.ToLower(tokens[i-2].Text)):
			*clause = append(*clause, strings.ToLower(t.Text))
		}
	}
	return keys
}
