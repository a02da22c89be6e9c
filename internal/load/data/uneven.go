package data

import (
	"context"
	"slices"
)

// Uneven reports whether a table of application data has more rows on one side than on another. A
// database that cannot be read is left for the fill to report.
func Uneven(ctx context.Context, databases [][]Database) bool {
	for _, sides := range pairUp(databases, Options{}) {
		for _, s := range sides {
			s.catalog, _ = s.Catalog(ctx)
		}
		uneven := func(t *table) bool {
			first, last := sides[0].catalog.Table(t.name), sides[len(sides)-1].catalog.Table(t.name)
			return first != nil && last != nil && first.Rows != last.Rows && t.reasonToLeave() == ""
		}
		if slices.ContainsFunc(mergeTables(sides), uneven) {
			return true
		}
	}
	return false
}
