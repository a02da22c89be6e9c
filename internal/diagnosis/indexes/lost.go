package indexes

import (
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Restored is an index that head lost, as base's database defines it: with its order, its operator classes
// and its condition. It is not ok when head lacks the table.
func Restored(ctx context.Context, base data.Database, head data.Catalog, lost counters.Index) (_ Index, ok bool) {
	table := head.Table(lost.Table)
	if table == nil {
		return Index{}, false
	}
	index := Index{Kind: base.Kind, Table: table}
	index.Computed = slices.ContainsFunc(lost.Columns, func(key string) bool { return table.Column(key) == nil })
	if index.Keys, index.Method = definition(ctx, base, table, lost.Name); index.Keys != "" {
		return index.named(lost.Name, head), true
	}
	// A primary key, or one of SQLite's constraints, has no definition and no name that another index may take.
	index.Keys = "(" + quoteAll(base.Kind, lost.Columns) + ")"
	return index.named("", head), !index.Computed
}

// definition gives empty keys when the database has none for that index.
func definition(ctx context.Context, db data.Database, table *data.Table, name string) (keys, method string) {
	var text, unused string
	// An error leaves the text empty.
	switch db.Kind {
	case data.Postgres:
		_ = db.DB.QueryRowContext(ctx, `SELECT pg_get_indexdef(indexrelid) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
			WHERE indrelid = $1::regclass AND c.relname = $2`, table.SQL, name).Scan(&text)
	case data.SQLite:
		_ = db.DB.QueryRowContext(ctx, "SELECT sql FROM sqlite_schema WHERE type = 'index' AND name = ?", name).Scan(&text)
	case data.MySQL:
		_ = db.DB.QueryRowContext(ctx, "SHOW CREATE TABLE "+table.SQL).Scan(&unused, &text)
		before, after, _ := strings.Cut(text, " KEY "+db.Kind.Quote(name)+" ")
		line, _, _ := strings.Cut(after, "\n")
		if method = strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]); method != "FULLTEXT" && method != "SPATIAL" {
			method = ""
		}
		text = strings.TrimSuffix(line, ",")
	}
	tokens := sqltext.Tokenize(text)
	at := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("using", "(") })
	if at < 0 {
		return "", ""
	}
	return strings.TrimPrefix(text[tokens[at].Start:tokens[len(tokens)-1].End], "USING btree "), method
}
