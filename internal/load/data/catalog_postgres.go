package data

import (
	"context"
	"encoding/json"
	"strings"
)

// A domain is described by its base type, and its checks count as the table's.
const postgresTables = `
SELECT json_build_object(
  'Name', CASE n.nspname WHEN 'public' THEN '' ELSE n.nspname || '.' END || c.relname,
  'SQL', quote_ident(n.nspname) || '.' || quote_ident(c.relname),
  'Described', (SELECT json_agg(json_build_object(
      'Name', a.attname,
      'Type', CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(a.atttypid, a.atttypmod) END,
      'Nullable', NOT (a.attnotnull OR t.typnotnull),
      'Default', pg_get_expr(d.adbin, d.adrelid),
      'Serial', a.attidentity <> '' OR pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%',
      'Generated', a.attgenerated <> '',
      'Enum', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype))
    ) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'Indexes', (SELECT json_agg(json_build_object(
      'Name', ic.relname, 'Unique', i.indisunique, 'Primary', i.indisprimary,
      'Where', pg_get_expr(i.indpred, i.indrelid), 'Method', nullif(am.amname, 'btree'),
      'Columns', (SELECT json_agg(coalesce(a.attname::text, pg_get_indexdef(i.indexrelid, k, true)) ORDER BY k)
        FROM generate_series(1, i.indnkeyatts) k LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, i.indkey[k - 1]))
    ) ORDER BY ic.relname)
    FROM pg_index i JOIN pg_class ic ON ic.oid = i.indexrelid JOIN pg_am am ON am.oid = ic.relam
    WHERE i.indrelid = c.oid AND i.indisvalid),
  'ForeignKeys', (SELECT json_agg(json_build_object(
      'Parent', CASE pn.nspname WHEN 'public' THEN '' ELSE pn.nspname || '.' END || p.relname,
      'Columns', (SELECT json_agg(attname ORDER BY array_position(k.conkey, attnum)) FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (k.conkey)),
      'ParentColumns', (SELECT json_agg(attname ORDER BY array_position(k.confkey, attnum)) FROM pg_attribute WHERE attrelid = p.oid AND attnum = ANY (k.confkey))
    ) ORDER BY k.conname)
    FROM pg_constraint k JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE k.conrelid = c.oid AND k.contype = 'f' AND NOT p.relispartition),
  'Checks', (SELECT json_agg(condition ORDER BY condition) FROM (
      SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c'
      UNION ALL
      SELECT replace(pg_get_expr(k.conbin, 0), 'VALUE', quote_ident(a.attname))
      FROM pg_attribute a JOIN pg_constraint k ON k.contypid = a.atttypid
      WHERE a.attrelid = c.oid AND NOT a.attisdropped AND k.contype = 'c'
    ) checks (condition))
)::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`

func postgresCatalog(ctx context.Context, db querier) (Catalog, error) {
	var text string
	var tables []string
	if err := eachRow(ctx, db, postgresTables, []any{&text}, func() { tables = append(tables, text) }); err != nil {
		return Catalog{}, err
	}
	var described []struct {
		Table
		Described []Column
	}
	if err := json.Unmarshal([]byte("["+strings.Join(tables, ",")+"]"), &described); err != nil {
		return Catalog{}, err
	}
	var catalog Catalog
	for _, table := range described {
		for _, column := range table.Described {
			typed := typedColumn(column.Name, column.Type)
			column.Class, column.Array, column.Length = typed.Class, typed.Array, typed.Length
			if column.Enum != nil {
				column.Class = Enum
			}
			table.Columns = append(table.Columns, &column)
		}
		catalog.Tables = append(catalog.Tables, &table.Table)
	}
	return catalog, nil
}
