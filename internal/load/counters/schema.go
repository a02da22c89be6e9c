package counters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Index is an index of a table.
type Index struct {
	Table string `json:"table"`
	// Name is empty for one that does not exist.
	Name    string   `json:"name,omitempty"`
	Columns []string `json:"columns"`
}

// String is such as "tickets (owner_id, state)".
func (i Index) String() string { return fmt.Sprintf("%s (%s)", i.Table, strings.Join(i.Columns, ", ")) }

// schemaChange is how head's schema differs from base's: in which indexes, and in which tables.
type schemaChange struct {
	lost, gained []Index
	changed      []string
}

// lostIndexes lists base's indexes that no index of head's can stand in for. One that was renamed or
// widened is not lost, and neither is one whose table or column was renamed or has gone.
func lostIndexes(base, head data.Catalog) []Index {
	var lost []Index
	for _, before := range base.Tables {
		after := head.Table(before.Name)
		if after == nil {
			continue
		}
		for _, index := range before.Indexes {
			columnGone := slices.ContainsFunc(namesIn(index.Columns...), func(name string) bool { return before.Column(name) != nil && after.Column(name) == nil })
			if !columnGone && !slices.ContainsFunc(after.Indexes, func(other data.Index) bool { return standsIn(other, index) }) {
				lost = append(lost, Index{Table: before.Name, Name: index.Name, Columns: index.Columns})
			}
		}
	}
	return lost
}

func standsIn(index, wanted data.Index) bool {
	return index.Method == wanted.Method && (index.Where == "" || index.Where == wanted.Where) &&
		len(index.Columns) >= len(wanted.Columns) && slices.EqualFunc(index.Columns[:len(wanted.Columns)], wanted.Columns, strings.EqualFold)
}

// namesIn gives the words of an index's keys, which may be expressions, in lower case.
func namesIn(keys ...string) []string {
	var names []string
	for _, t := range sqltext.Tokenize(strings.Join(keys, " ")) {
		if t.Kind == sqltext.Word || t.Kind == sqltext.Quoted {
			names = append(names, strings.ToLower(t.Text))
		}
	}
	return names
}

// changedTables lists the tables whose columns or indexes differ between the sides, or that only one has.
func changedTables(base, head data.Catalog) []string {
	var changed []string
	for _, table := range slices.Concat(base.Tables, head.Tables) {
		if !slices.Equal(shapeOf(base.Table(table.Name)), shapeOf(head.Table(table.Name))) {
			changed = append(changed, table.Name)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func shapeOf(table *data.Table) []string {
	if table == nil {
		return nil
	}
	shape := slices.Clone(table.Checks)
	for _, column := range table.Columns {
		shape = append(shape, fmt.Sprint(*column))
	}
	for _, index := range table.Indexes {
		index.Name = ""
		shape = append(shape, fmt.Sprint(index))
	}
	for _, key := range table.ForeignKeys {
		shape = append(shape, fmt.Sprint(key))
	}
	slices.Sort(shape)
	return shape
}

// TableOf finds a name of a statement in the catalog, or returns nil.
func TableOf(catalog data.Catalog, named sqltext.Table) *data.Table {
	if table := catalog.Table(named.Schema + "." + named.Name); table != nil {
		return table
	}
	if table := catalog.Table(named.Name); table != nil {
		return table
	}
	// The search path may have led to another schema.
	if at := slices.IndexFunc(catalog.Tables, func(t *data.Table) bool { return strings.HasSuffix(t.Name, "."+named.Name) }); at >= 0 {
		return catalog.Tables[at]
	}
	return nil
}
