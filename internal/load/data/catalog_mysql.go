package data

import (
	"context"
	"slices"
	"strings"
)

func mysqlCatalog(ctx context.Context, db querier) (Catalog, error) {
	var catalog Catalog
	var name string
	err := eachRow(ctx, db, `SELECT table_name FROM information_schema.tables
		WHERE table_schema = database() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')`, []any{&name}, func() {
		catalog.Tables = append(catalog.Tables, &Table{Name: name, SQL: MySQL.Quote(name)})
	})
	if err != nil {
		return Catalog{}, err
	}
	// MySQL and MariaDB list checks and keys on expressions differently, but print them alike.
	definitions := map[*Table]string{}
	for _, table := range catalog.Tables {
		var definition string
		if err := oneRow(ctx, db, "SHOW CREATE TABLE "+table.SQL, &name, &definition); err != nil {
			return Catalog{}, err
		}
		table.Checks, definitions[table] = checksIn(definition), definition
	}
	if err := mysqlColumns(ctx, db, catalog); err != nil {
		return Catalog{}, err
	}
	if err := mysqlIndexes(ctx, db, catalog, definitions); err != nil {
		return Catalog{}, err
	}
	return catalog, mysqlForeignKeys(ctx, db, catalog)
}

func mysqlColumns(ctx context.Context, db querier, catalog Catalog) error {
	var tableName, name, typeName, initial string
	var nullable, serial, generated bool
	// MariaDB lists a default as an expression. MySQL lists a constant one without its quotes.
	return eachRow(ctx, db, `SELECT table_name, column_name, column_type,
			CASE WHEN coalesce(column_default, 'NULL') = 'NULL' THEN ''
				WHEN version() LIKE '%MariaDB%' OR extra LIKE '%default_generated%' OR data_type = 'bit' THEN column_default
				ELSE quote(column_default) END,
			is_nullable = 'YES', extra LIKE '%auto_increment%', coalesce(generation_expression, '') <> ''
		FROM information_schema.columns WHERE table_schema = database() ORDER BY ordinal_position`,
		[]any{&tableName, &name, &typeName, &initial, &nullable, &serial, &generated}, func() {
			table := catalog.Table(tableName)
			if table == nil {
				return
			}
			column := typedColumn(name, typeName)
			column.Default, column.Nullable, column.Serial, column.Generated = initial, nullable, serial, generated
			if slices.Contains(table.Checks, "json_valid("+MySQL.Quote(name)+")") { // MariaDB's JSON
				column.Class = JSON
			}
			table.Columns = append(table.Columns, column)
		})
}

func mysqlIndexes(ctx context.Context, db querier, catalog Catalog, definitions map[*Table]string) error {
	var tableName, name, column, method string
	var position int
	var unique bool
	return eachRow(ctx, db, `SELECT table_name, index_name, seq_in_index, coalesce(column_name, ''), non_unique = 0, lower(index_type)
		FROM information_schema.statistics WHERE table_schema = database() ORDER BY BINARY table_name, index_name, seq_in_index`,
		[]any{&tableName, &name, &position, &column, &unique, &method}, func() {
			table := catalog.Table(tableName)
			if table == nil {
				return
			}
			if position == 1 {
				table.Indexes = append(table.Indexes,
					Index{Name: name, Unique: unique, Primary: name == "PRIMARY", Method: strings.TrimPrefix(method, "btree")})
			}
			if column == "" {
				_, rest, _ := strings.Cut(definitions[table], "KEY "+MySQL.Quote(name))
				if keys, _ := indexParts(rest); position <= len(keys) {
					column = keys[position-1]
				}
			}
			index := &table.Indexes[len(table.Indexes)-1]
			index.Columns = append(index.Columns, column)
		})
}

func mysqlForeignKeys(ctx context.Context, db querier, catalog Catalog) error {
	var tableName, column, parent, parentColumn string
	var position int
	return eachRow(ctx, db, `SELECT table_name, ordinal_position, column_name, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_schema = database()
		ORDER BY BINARY table_name, constraint_name, ordinal_position`,
		[]any{&tableName, &position, &column, &parent, &parentColumn}, func() {
			if table := catalog.Table(tableName); table != nil {
				table.addToForeignKey(position == 1, column, parent, parentColumn)
			}
		})
}

// addToForeignKey takes a foreign key's columns one at a time, as MySQL and SQLite list them.
func (t *Table) addToForeignKey(first bool, column, parent, parentColumn string) {
	if first {
		t.ForeignKeys = append(t.ForeignKeys, ForeignKey{Parent: parent})
	}
	key := &t.ForeignKeys[len(t.ForeignKeys)-1]
	key.Columns, key.ParentColumns = append(key.Columns, column), append(key.ParentColumns, parentColumn)
}
