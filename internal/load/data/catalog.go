package data

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Catalog lists the tables that hold rows of their own, sorted by name. Views, partitions, the tables of
// extensions and SQLite's virtual tables with their shadows are left out.
type Catalog struct {
	Tables []*Table
}

type Table struct {
	// Name has the schema in front ("audit.events") only outside Postgres's public schema.
	Name string
	// SQL is the name as a statement needs it.
	SQL     string
	Columns []*Column
	// Indexes include the primary key and the unique constraints.
	Indexes     []Index
	ForeignKeys []ForeignKey
	Checks      []string
	Rows        int
}

type Column struct {
	Name string
	// Type is as the database writes it.
	Type string
	// Class is that of the elements when Array is set.
	Class    Class
	Array    bool
	Nullable bool
	// Default is an expression, or empty.
	Default string
	// Serial says that the database numbers the rows in this column.
	Serial bool
	// Generated says that the database computes the value, and accepts none.
	Generated bool
	// Length is the most characters, bytes or whole digits that fit, or 0 when the type sets no limit.
	Length int
	Enum   []string
}

type Index struct {
	Name string
	// Columns has, in order, the name of each key column or the text of each expression.
	Columns         []string
	Unique, Primary bool
	// Where is the condition of a partial index.
	Where string
	// Method is empty for a B-tree, else such as "gin" or "fulltext".
	Method string
}

type ForeignKey struct {
	Columns       []string
	Parent        string
	ParentColumns []string
}

// Catalog reads the schema, and counts every table's rows exactly.
func (d Database) Catalog(ctx context.Context) (Catalog, error) {
	read := map[Kind]func(context.Context, querier) (Catalog, error){
		Postgres: postgresCatalog, MySQL: mysqlCatalog, SQLite: sqliteCatalog,
	}[d.Kind]
	catalog, err := read(ctx, d.DB)
	if err != nil {
		return Catalog{}, fmt.Errorf("read the schema of the %s database: %w", d.Kind, err)
	}
	slices.SortFunc(catalog.Tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	for _, table := range catalog.Tables {
		if err := oneRow(ctx, d.DB, "SELECT count(*) FROM "+table.SQL, &table.Rows); err != nil {
			return Catalog{}, fmt.Errorf("count the rows of %s: %w", table.Name, err)
		}
	}
	return catalog, nil
}

// Table returns nil when there is none of that name.
func (c Catalog) Table(name string) *Table {
	return named(c.Tables, name, func(t *Table) string { return t.Name })
}

// Column returns nil when there is none of that name.
func (t *Table) Column(name string) *Column {
	return named(t.Columns, name, func(c *Column) string { return c.Name })
}

// named prefers the exact name, and else ignores case, as SQL does for a name without quotes.
func named[T any](items []*T, name string, nameOf func(*T) string) (found *T) {
	for _, item := range items {
		if nameOf(item) == name {
			return item
		}
		if strings.EqualFold(nameOf(item), name) {
			found = item
		}
	}
	return found
}

// Rows maps each table's name to its count of rows.
func (c Catalog) Rows() map[string]int {
	rows := make(map[string]int, len(c.Tables))
	for _, table := range c.Tables {
		rows[table.Name] = table.Rows
	}
	return rows
}

// PrimaryKey is empty for a table that has none.
func (t *Table) PrimaryKey() []string {
	for _, index := range t.Indexes {
		if index.Primary {
			return index.Columns
		}
	}
	return nil
}
