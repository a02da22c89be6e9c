package data

import (
	"context"
	"slices"
	"strings"
)

// Shadow tables are told by name, since SQLite marks only those of modules that this build has.
const sqliteTables = `
SELECT name, sql FROM sqlite_schema t
WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND NOT EXISTS (
  SELECT 1 FROM sqlite_schema v WHERE v.type = 'table' AND v.rootpage = 0 AND substr(t.name, 1, length(v.name)) = v.name
    AND substr(t.name, length(v.name) + 1) IN
      ('_data', '_idx', '_content', '_docsize', '_config', '_segments', '_segdir', '_stat', '_node', '_parent', '_rowid'))`

func sqliteCatalog(ctx context.Context, db querier) (Catalog, error) {
	var catalog Catalog
	var name, definition string
	err := eachRow(ctx, db, sqliteTables, []any{&name, &definition}, func() {
		catalog.Tables = append(catalog.Tables, &Table{Name: name, SQL: SQLite.Quote(name), Checks: checksIn(definition)})
	})
	if err != nil {
		return Catalog{}, err
	}
	for _, read := range []func(context.Context, querier, *Table) error{sqliteColumns, sqliteIndexes, sqliteForeignKeys} {
		for _, table := range catalog.Tables {
			if err := read(ctx, db, table); err != nil {
				return Catalog{}, err
			}
		}
	}
	for _, table := range catalog.Tables {
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key ForeignKey) bool { return catalog.Table(key.Parent) == nil })
		for i := range table.ForeignKeys {
			key := &table.ForeignKeys[i]
			parent := catalog.Table(key.Parent)
			key.Parent = parent.Name
			if key.ParentColumns[0] == "" {
				key.ParentColumns = parent.PrimaryKey()
			}
		}
	}
	return catalog, nil
}

func sqliteColumns(ctx context.Context, db querier, table *Table) error {
	var name, typeName, initial string
	var required, generated bool
	var keyPosition int
	key := map[int]string{}
	err := eachRow(ctx, db, `SELECT name, type, coalesce(dflt_value, ''), "notnull", hidden > 1, pk FROM pragma_table_xinfo(`+literal(table.Name)+`)`,
		[]any{&name, &typeName, &initial, &required, &generated, &keyPosition}, func() {
			column := typedColumn(name, typeName)
			column.Default, column.Nullable, column.Generated = initial, !required && keyPosition == 0, generated
			table.Columns = append(table.Columns, column)
			if keyPosition > 0 {
				key[keyPosition] = name
			}
		})
	if err != nil || len(key) == 0 {
		return err
	}
	primary := Index{Name: "PRIMARY", Unique: true, Primary: true}
	for position := range len(key) {
		primary.Columns = append(primary.Columns, key[position+1])
	}
	table.Indexes = append(table.Indexes, primary)
	first := table.Column(key[1])
	first.Serial = len(key) == 1 && strings.EqualFold(first.Type, "integer")
	return nil
}

func sqliteIndexes(ctx context.Context, db querier, table *Table) error {
	var name, column, definition string
	var position int
	var unique bool
	return eachRow(ctx, db, `SELECT l.name, l."unique", i.seqno, coalesce(i.name, ''), coalesce(s.sql, '')
		FROM pragma_index_list(`+literal(table.Name)+`) l JOIN pragma_index_info(l.name) i LEFT JOIN sqlite_schema s ON s.name = l.name
		WHERE l.origin <> 'pk' ORDER BY l.name, i.seqno`,
		[]any{&name, &unique, &position, &column, &definition}, func() {
			keys, where := indexParts(definition)
			if position == 0 {
				table.Indexes = append(table.Indexes, Index{Name: name, Unique: unique, Where: where})
			}
			if column == "" && position < len(keys) {
				column = keys[position]
			}
			index := &table.Indexes[len(table.Indexes)-1]
			index.Columns = append(index.Columns, column)
		})
}

func sqliteForeignKeys(ctx context.Context, db querier, table *Table) error {
	var column, parent, parentColumn string
	var position int
	return eachRow(ctx, db, `SELECT seq, "from", "table", coalesce("to", '') FROM pragma_foreign_key_list(`+literal(table.Name)+`) ORDER BY id, seq`,
		[]any{&position, &column, &parent, &parentColumn}, func() {
			table.addToForeignKey(position == 0, column, parent, parentColumn)
		})
}
