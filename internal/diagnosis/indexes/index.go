// Package indexes proposes indexes for a statement that reads too much, and writes the SQL that makes them.
// It only proposes: whether one helps is for a measurement to say.
package indexes

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
)

// Index is one that a table does not have yet. It is never unique, since production's rows might not allow that.
type Index struct {
	Kind  data.Kind
	Table *data.Table
	Name  string
	// Keys is all that follows the table in CREATE INDEX, such as ("owner_id", "id" DESC).
	Keys string
	// Method is "FULLTEXT" or "SPATIAL" for those of MySQL's indexes, and is otherwise empty.
	Method string
	// Computed says that a key is an expression.
	Computed bool
}

// String is such as `tickets ("owner_id")`.
func (i Index) String() string { return i.Table.Name + " " + i.Keys }

// Create lists the statements that make the index, and let writes go on meanwhile where the database can.
func (i Index) Create() []string { return i.create("CONCURRENTLY ") }

func (i Index) create(concurrently string) []string {
	on := fmt.Sprintf("%s ON %s %s", i.Kind.Quote(i.Name), i.table(), i.Keys)
	switch {
	case i.Kind == data.SQLite:
		return []string{"CREATE INDEX IF NOT EXISTS " + on}
	case i.Kind == data.MySQL && i.blocksWrites():
		return []string{strings.Join(strings.Fields("CREATE "+i.Method+" INDEX"), " ") + " " + on}
	case i.Kind == data.MySQL:
		// The server refuses this, rather than lock the table.
		return []string{"CREATE INDEX " + on + " ALGORITHM=INPLACE LOCK=NONE"}
	}
	// IF NOT EXISTS would take the invalid index that an interrupted build leaves for a good one.
	statements := []string{"CREATE INDEX " + concurrently + on}
	if i.Computed {
		statements = append(statements, "ANALYZE "+i.table()) // until then the planner knows nothing of the expression's values
	}
	return statements
}

func (i Index) blocksWrites() bool {
	return i.Kind == data.SQLite || i.Kind == data.MySQL && (i.Computed || i.Method != "")
}

// Drop is the statement that removes the index.
func (i Index) Drop() string {
	name := i.Kind.Quote(i.Name)
	if i.Kind == data.MySQL {
		return "DROP INDEX " + name + " ON " + i.table()
	}
	return "DROP INDEX " + schemaOf.FindString(i.table()) + name
}

// schemaOf matches the schema in front of a table's name.
var schemaOf = regexp.MustCompile(`^("([^"]|"")*"|[^".]+)\.`)

func (i Index) table() string { return strings.TrimPrefix(i.Table.SQL, "public.") }

// Scripts gives the SQL that creates the indexes in production, the same for a transaction, and that which drops them.
func Scripts(indexes []Index) (online, transactional, undo string) {
	lines := func(statements ...string) string { return strings.Join(statements, ";\n") + ";\n" }
	for _, i := range indexes {
		online, transactional, undo = online+lines(i.Create()...), transactional+lines(i.create("")...), lines(i.Drop())+undo
	}
	switch {
	case slices.ContainsFunc(indexes, Index.blocksWrites):
		online = "-- Writes wait while this runs.\n" + online
	case online != transactional:
		online = "-- Run this outside a transaction.\n" + online
	}
	return online, transactional, undo
}

// longestName is Postgres's limit, which is below MySQL's.
const longestName = 63

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// named gives the index the name that is wanted or, when that is empty, one made of its table and keys.
// A name that is taken or too long ends in a checksum.
func (i Index) named(wanted string, catalog data.Catalog) Index {
	plain := strings.Trim(notInName.ReplaceAllString(strings.ToLower(i.String()), "_"), "_")
	if i.Name = wanted; wanted == "" {
		i.Name = plain + "_idx"
	}
	taken := slices.ContainsFunc(catalog.Tables, func(t *data.Table) bool {
		return strings.EqualFold(t.Name, i.Name) || slices.ContainsFunc(t.Indexes, func(other data.Index) bool { return strings.EqualFold(other.Name, i.Name) })
	})
	// Names in other alphabets leave nothing to tell two indexes apart by.
	foreign := wanted == "" && strings.ContainsFunc(i.String(), func(r rune) bool { return r > '~' })
	if taken || foreign || len(i.Name) > longestName {
		i.Name = fmt.Sprintf("%.50s_%08x_idx", plain, crc32.ChecksumIEEE([]byte(i.String())))
	}
	return i
}

// ForeignKeyIndexes lists the statements that give an index of their own to the foreign keys that lean on this one.
func (i Index) ForeignKeyIndexes() (statements []string) {
	for _, foreign := range i.Table.ForeignKeys {
		if keys := quoteAll(i.Kind, foreign.Columns); strings.HasPrefix(unquoted.Replace(i.Keys), "("+unquoted.Replace(keys)) {
			statements = append(statements, "ALTER TABLE "+i.table()+" ADD INDEX ("+keys+")")
		}
	}
	return statements
}

func quoteAll(kind data.Kind, columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = kind.Quote(column)
	}
	return strings.Join(quoted, ", ")
}
