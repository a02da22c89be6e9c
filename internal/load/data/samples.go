package data

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

const (
	// mostTemplates is about how many rows of a table the API is asked to make.
	mostTemplates = 3
	// longestCell keeps an uploaded file from being copied into every row.
	longestCell = 16 << 10
)

// cell is a value as a side holds it.
type cell struct {
	// sql writes the value in a statement, and text is the value itself.
	sql, text string
	null      bool
}

// row is by column name, and lacks the cells that are too long to copy.
type row map[string]cell

// readRows returns the first few rows that the clauses after FROM select.
func (s *side) readRows(ctx context.Context, table *Table, clauses string, limit int) ([]row, error) {
	texts := make([]sql.NullString, len(table.Columns))
	selected, into := make([]string, len(texts)), make([]any, len(texts))
	for i, column := range table.Columns {
		selected[i], into[i] = fmt.Sprintf("substr(%s, 1, %d)", s.asText(column), longestCell+1), &texts[i]
	}
	var rows []row
	query := fmt.Sprintf("SELECT %s FROM %s source %s LIMIT %d", strings.Join(selected, ", "), table.SQL, clauses, limit)
	err := eachRow(ctx, s.DB, query, into, func() {
		read := row{}
		for i, column := range table.Columns {
			if len(texts[i].String) <= longestCell {
				read[column.Name] = s.cellOf(column, texts[i])
			}
		}
		rows = append(rows, read)
	})
	return rows, err
}

func (s *side) readsAsHex(column *Column) bool {
	return s.Kind == MySQL && (column.Class == Binary || column.Class == Other && !strings.HasPrefix(column.Type, "year") || strings.HasPrefix(column.Type, "bit"))
}

func (s *side) asText(column *Column) string {
	name := s.Kind.Quote(column.Name)
	switch {
	case s.Kind == Postgres:
		return name + "::text"
	case s.Kind == SQLite:
		return "quote(" + name + ")"
	case s.readsAsHex(column):
		return "hex(" + name + ")"
	default:
		return "CAST(" + name + " AS CHAR)"
	}
}

func (s *side) cellOf(column *Column, read sql.NullString) cell {
	text := read.String
	switch {
	case !read.Valid || s.Kind == SQLite && text == "NULL":
		return cell{sql: "NULL", null: true}
	case s.Kind == SQLite && strings.HasPrefix(text, "'"):
		return cell{sql: text, text: strings.ReplaceAll(text[1:len(text)-1], "''", "'")}
	case s.Kind == SQLite, s.Kind == MySQL && !s.readsAsHex(column) && slices.Contains([]Class{Integer, Decimal, Boolean}, column.Class):
		return cell{sql: text, text: text}
	case s.readsAsHex(column):
		return cell{sql: "unhex('" + text + "')", text: text}
	default:
		return cell{sql: s.cast(literal(text), column), text: text}
	}
}

// readEnd returns a table's newest rows, or its oldest.
func (s *side) readEnd(ctx context.Context, table *Table, newest bool, limit int) ([]row, error) {
	orderBy := func(columns ...string) string {
		var terms []string
		for _, name := range columns {
			if terms = append(terms, "source."+s.Kind.Quote(name)); newest {
				terms[len(terms)-1] += " DESC"
			}
		}
		if len(terms) == 0 {
			return ""
		}
		return "ORDER BY " + strings.Join(terms, ", ")
	}
	key := table.PrimaryKey()
	if len(key) == 1 && table.Column(key[0]).Class == Integer {
		return s.readRows(ctx, table, orderBy(key...), limit)
	}
	if s.dialect.insertOrder != "" {
		// A SQLite table WITHOUT ROWID refuses this.
		if rows, err := s.readRows(ctx, table, orderBy(s.dialect.insertOrder), limit); err == nil {
			return rows, nil
		}
	}
	if at := slices.IndexFunc(table.Columns, func(c *Column) bool { return c.Class == Timestamp }); at >= 0 {
		key = append([]string{table.Columns[at].Name}, key...)
	}
	return s.readRows(ctx, table, orderBy(key...), limit)
}

// find returns the row of table whose columns hold the same as another row's, or nil.
func (s *side) find(ctx context.Context, table *Table, columns []string, other row, otherColumns []string) row {
	conditions := make([]string, len(columns))
	for i, name := range columns {
		value, known := other[otherColumns[i]]
		if !known || value.null {
			return nil
		}
		conditions[i] = s.Kind.Quote(name) + " = " + value.sql
	}
	// Values of types that cannot be compared are an error, and so no match.
	if rows, _ := s.readRows(ctx, table, "WHERE "+strings.Join(conditions, " AND "), 1); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

// readTemplates keeps each table's newest rows: those that the API has just made, if it made any.
func (s *side) readTemplates(ctx context.Context) error {
	for _, table := range s.catalog.Tables {
		if table.Rows == 0 {
			continue
		}
		rows, err := s.readEnd(ctx, table, true, mostTemplates)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil { // else the table's rows are made from its types
			s.templates[table.Name] = rows
		}
	}
	return nil
}

// readAnchors finds the rows that new rows are attached to in bulk: the caller and the caller's tenant,
// and elsewhere the oldest and the newest row, one of which heads a list. The service may have deleted a
// template since it was read.
func (s *side) readAnchors(ctx context.Context, t *table) {
	own := s.catalog.Table(t.name)
	delete(s.anchors, t.name)
	if own == nil || len(t.children) == 0 {
		return
	}
	key := t.children[0].ParentColumns
	var newest row
	if templates := s.templates[t.name]; len(templates) > 0 {
		newest = s.find(ctx, own, key, templates[0], key)
	}
	var anchors []row
	if newest == nil || t.role == ordinary {
		anchors, _ = s.readEnd(ctx, own, false, 1)
	}
	if newest != nil && (len(anchors) == 0 || !sameIn(key, anchors[0], newest)) {
		anchors = append(anchors, newest)
	}
	s.anchors[t.name] = anchors
}

func sameIn(columns []string, a, b row) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return a[name] != b[name] })
}

// example returns a value that the service wrote in a column, or else in one like it in another table,
// which shows how this service writes a time or an id.
func (s *side) example(t *table, column *Column) (cell, bool) {
	for _, template := range s.templates[t.name] {
		if value, known := template[column.Name]; known && !value.null {
			return value, true
		}
	}
	name := stem(column.Name)
	if !idColumn.MatchString(name) && !timeColumn.MatchString(name) && column.Class != Timestamp {
		return cell{}, false
	}
	for _, other := range s.catalog.Tables {
		if len(s.templates[other.Name]) == 0 || IsMigrationTable(other.Name) {
			continue
		}
		for _, like := range other.Columns {
			value, known := s.templates[other.Name][0][like.Name]
			hasForm := like.Class != Text || opaqueID.MatchString(value.text) || writtenTime.MatchString(value.text)
			if known && !value.null && hasForm && like.Type == column.Type && (like.Name == column.Name || like.Class == Timestamp) {
				return value, true
			}
		}
	}
	return cell{}, false
}
