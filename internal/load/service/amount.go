package service

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/format"
)

// census is what a side's databases hold.
type census struct {
	databases int
	// rows are by table, summed over the databases.
	rows     map[string]int
	catalogs []data.Catalog
}

// census leaves out a database that cannot be read, such as one whose tables need a module of the service's.
func (s *stores) census(ctx context.Context) census {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // the service may hold a table's lock for ever
	defer cancel()
	if len(s.open) == 0 {
		defer s.close() // an open connection changes when SQLite writes its log back
	}
	databases, _ := s.list(ctx, nil)
	found := census{databases: len(databases), rows: map[string]int{}}
	for _, database := range databases {
		catalog, err := database.Catalog(ctx)
		if err != nil {
			continue
		}
		found.catalogs = append(found.catalogs, catalog)
		for table, rows := range catalog.Rows() {
			found.rows[table] += rows
		}
	}
	return found
}

func (c census) hasTables() bool { return len(c.rows) > 0 }

// schema is the tables without their rows.
func (c census) schema() (tables []data.Table) {
	for _, catalog := range c.catalogs {
		for _, table := range catalog.Tables {
			tables = append(tables, *table)
			tables[len(tables)-1].Rows = 0
		}
	}
	return tables
}

// amount is how much data a side has started with.
type amount struct {
	census
	inFiles, overHTTP tally
	// shown says that these figures show the seed's work, and so can vouch for another seed.
	shown bool
}

func (s *Side) amount() amount {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	seeded := s.seeding
	return amount{*seeded.whenReady, seeded.inFiles, seeded.overHTTP, seeded.inTables || seeded.inFiles.shows() || seeded.overHTTP.shows()}
}

// amountNow is amount with the rows counted again.
func (s *Side) amountNow(ctx context.Context) amount {
	now := s.amount()
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	now.census = s.stores.census(ctx)
	return now
}

// gapBetween counts a gap only if it was there when each side became ready, and is there still. A
// background job adds rows to the side that has been up for longer, and may still be loading on either.
func gapBetween(ctx context.Context, base, head *Side) gap {
	if head.amount().against(base.amount()).text == "" {
		return gap{}
	}
	return head.amountNow(ctx).against(base.amountNow(ctx))
}

// gap is how head's amount differs from base's.
type gap struct {
	// text is empty when they are the same.
	text string
	// slight marks a little more on head, as when a migration adds to a table of countries.
	slight bool
}

// isBookkeeping tells the tables that grow with the schema rather than with the data.
func isBookkeeping(table string) bool {
	return data.IsMigrationTable(table) || table == "auth_permission"
}

// against returns the first gap that is not slight, or else any that is.
func (a amount) against(base amount) (worst gap) {
	note := func(onHead, onBase int, what string) {
		if (worst.text == "" || worst.slight) && !aboutEqual(onHead, onBase) {
			const few = 100
			worst = gap{
				text:   fmt.Sprintf("head has %s %s, and base %s", format.Thousands(onHead), what, format.Thousands(onBase)),
				slight: onHead > onBase && onHead-onBase <= few,
			}
		}
	}
	var gone, added int // the rows of tables that only one side has
	var kept, renamed bool
	for _, table := range slices.Sorted(maps.Keys(base.rows)) {
		if rows, both := a.rows[table]; !both && !isBookkeeping(table) {
			gone += base.rows[table]
		} else if !isBookkeeping(table) {
			kept = true
			note(rows, base.rows[table], "rows in "+format.Quote(table))
		}
	}
	for table, rows := range a.rows {
		if _, both := base.rows[table]; !both && !isBookkeeping(table) {
			added, renamed = added+rows, true
		}
	}
	// To drop a table is an ordinary change, but those that take the place of some must hold as much.
	if added < gone && (renamed || !kept) {
		note(added, gone, "rows in the tables that it does not share with base")
	}
	// A new field changes the bytes, and a new layout the lines. Less data changes both.
	if base.inFiles.shows() && !aboutEqual(a.inFiles.bytes, base.inFiles.bytes) {
		note(a.inFiles.records, base.inFiles.records, "records in the files that its seed writes")
	}
	if base.overHTTP.shows() {
		note(a.overHTTP.records, base.overHTTP.records, "records from its seed's requests")
	}
	return worst
}

// aboutEqual allows for a seed that draws some of its counts at random.
func aboutEqual(a, b int) bool {
	larger := float64(max(a, b))
	return larger-float64(min(a, b)) <= max(larger/10, 2*math.Sqrt(larger))
}
