package indexes

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

const mostKeys = 4

// Candidates lists the indexes that could serve a statement, the likeliest first: those that head lost on
// its tables, then new ones for the tables that its plan reads whole, then for the rest.
func Candidates(kind data.Kind, catalog data.Catalog, statement string, scans []counters.Scan, lost []Index) []Index {
	var restored, scanned, others, unlikely []Index
	for _, named := range sqltext.Tables(statement) {
		table := counters.TableOf(catalog, named)
		if table == nil {
			continue
		}
		uses := reader{kind: kind, table: table, named: named}.read(statement)
		for _, index := range lost {
			if index.Table.Name == table.Name && uses.mention(index) {
				restored = append(restored, index)
			} else if index.Table.Name == table.Name {
				unlikely = append(unlikely, index)
			}
		}
		list := &others
		if slices.ContainsFunc(scans, func(s counters.Scan) bool {
			return strings.EqualFold(s.Table, named.Name) || strings.EqualFold(s.Table, named.Alias)
		}) {
			list = &scanned
		}
		for _, keys := range uses.arrangements() {
			if !covered(table, keys) {
				*list = append(*list, indexOn(kind, table, keys).named("", catalog))
			}
		}
	}
	return distinct(slices.Concat(restored, scanned, others, unlikely), func(i Index) string { return unquoted.Replace(i.String()) })
}

var unquoted = strings.NewReplacer(`"`, "", "`", "", " ", "")

// mention reports whether the statement uses a column that the index names.
func (u uses) mention(index Index) bool {
	return slices.ContainsFunc(slices.Concat(u.equal, u.ranges, u.joins, u.sorts), func(k key) bool {
		return slices.ContainsFunc(sqltext.Tokenize(index.Keys), func(t sqltext.Token) bool { return strings.EqualFold(t.Text, k.column) })
	})
}

// arrangements puts what must be equal first, since a B-tree serves nothing after a range or an order.
func (u uses) arrangements() [][]key {
	all := [][]key{u.equal}
	for _, bounded := range u.ranges {
		all = append(all, append(slices.Clone(u.equal), bounded))
	}
	all = append(all, slices.Concat(u.equal, u.sorts))
	for _, joined := range u.joins {
		all = append(all, append([]key{joined}, u.equal...))
	}
	// Conditions that OR joins need an index each.
	for _, single := range slices.Concat(u.equal, u.ranges) {
		all = append(all, []key{single})
	}
	all = append(all, u.sorts)
	for i, keys := range all {
		keys = distinct(keys, func(k key) string { return k.sql })
		all[i] = keys[:min(len(keys), mostKeys)]
	}
	return slices.DeleteFunc(all, func(keys []key) bool { return len(keys) == 0 })
}

// covered reports whether the table has an index that starts with these keys, or one by which they find one row.
func covered(table *data.Table, keys []key) bool {
	return slices.ContainsFunc(table.Indexes, func(index data.Index) bool {
		shared := 0
		for shared < min(len(keys), len(index.Columns)) && keys[shared].isPlain() && keys[shared].column == index.Columns[shared] {
			shared++
		}
		return index.Where == "" && index.Method == "" && (shared == len(keys) || index.Unique && shared == len(index.Columns))
	})
}

func indexOn(kind data.Kind, table *data.Table, keys []key) Index {
	index := Index{Kind: kind, Table: table}
	// An index can be read backwards, so directions matter only when they differ.
	mixed := slices.ContainsFunc(keys, func(k key) bool { return k.sorted && !k.descending }) && slices.ContainsFunc(keys, func(k key) bool { return k.descending })
	parts := make([]string, len(keys))
	for i, k := range keys {
		parts[i], index.Computed = k.sql+k.comparison, index.Computed || k.computed
		if k.descending && (mixed || k.nulls != "") {
			parts[i] += " DESC"
		}
		parts[i] += k.nulls
	}
	index.Keys = "(" + strings.Join(parts, ", ") + ")"
	return index
}

func distinct[T any](items []T, identity func(T) string) (kept []T) {
	seen := map[string]bool{}
	for _, item := range items {
		if id := identity(item); !seen[id] {
			seen[id], kept = true, append(kept, item)
		}
	}
	return kept
}
