package counters

import (
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// TablesUsed lists the tables that an operation reads on head, and those that it writes.
func (p Pass) TablesUsed(operation int) (read, written []string) {
	reads, writes := map[string]bool{}, map[string]bool{}
	for fingerprint := range p.Head.Work[operation].without(p.Background).Statements {
		for _, named := range sqltext.Tables(fingerprint) {
			switch table := TableOf(p.Head.Catalog, named); {
			case table == nil:
			case named.WrittenIn(fingerprint):
				writes[table.Name] = true
			default:
				reads[table.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(reads)), slices.Sorted(maps.Keys(writes))
}
