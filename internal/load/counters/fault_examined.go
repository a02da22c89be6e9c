package counters

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Lack is why an index does not serve a statement.
type Lack string

// A Lost index is on base alone. A Defeated one is there, but the statement is written so that it cannot be used.
const (
	Lost     Lack = "lost"
	Defeated Lack = "defeated"
	Absent   Lack = "absent"
)

// smallTable is the number of rows below which a scan is as good as an index.
const smallTable = 1000

func (c comparison) tooMuchExamined() *Fault {
	if !c.priced() || !c.heavier(examined) {
		return nil
	}
	for _, fingerprint := range c.suspects(examined) {
		onBase, onHead := c.counterpart(fingerprint)
		base, head := c.base.growth(examined, onBase), c.head.growth(examined, onHead)
		if head.large < 1.5*base.large || c.added(examined, fingerprint) < max(c.scan, (head.large-base.large)/10) {
			continue
		}
		fault := &Fault{Kind: MissingIndex, Statement: fingerprint, Base: c.base.large.total(all).Examined, Head: c.head.large.total(all).Examined, Unit: c.unit + "s"}
		fault.Clause = fmt.Sprintf("examines %s on base; %s on head", format.Count(int(fault.Base), c.unit), count(fault.Head))
		index, lack := c.neededIndex(fingerprint, onBase)
		if lack != Lost && c.replanned(fingerprint) {
			continue
		}
		// A scan grows with its table, whether or not there was a smaller one to compare.
		if index != nil && head.large >= severalTimes*base.large {
			fault.Index, fault.Lack = index, lack
			fault.Clause += ", for want of an index on " + format.Quote(fault.Index.String())
			return fault
		}
		if c.head.growth(wasted, onHead).outgrows(c.base.growth(wasted, onBase), c.unexplained) && !c.quicker() {
			fault.Kind, fault.Clause = SlowQuery, fault.Clause+", up from "+count(c.head.small.total(all).Examined)+" with less data"
			return fault
		}
	}
	return nil
}

// Blocks compare two plans poorly: a lookup by index counts several for one row, and a scan counts one for a
// hundred. Where there is a sign that they mislead, the timing decides.

// replanned reports whether base too runs the statement, if for other columns, and head has a new index for it,
// which has not made the database far slower.
func (c comparison) replanned(fingerprint string) bool {
	const noiseMS = 5
	tables := c.head.tablesOf(fingerprint)
	sameRows := func(other string) bool { return withoutColumns(other) == withoutColumns(fingerprint) }
	return slices.ContainsFunc(c.gained, func(index Index) bool { return slices.Contains(tables, index.Table) }) &&
		c.base.large.total(sameRows).Calls > 0 && c.head.large.total(all).MS < severalTimes*c.base.large.total(all).MS+noiseMS
}

var selectedColumns = regexp.MustCompile(`(?is)^select .*? from `)

func withoutColumns(fingerprint string) string {
	return selectedColumns.ReplaceAllString(fingerprint, "")
}

// quicker reports whether the database spent clearly less time on head's request.
func (c comparison) quicker() bool {
	return c.reversed().priced() && 1.5*c.head.large.total(all).MS < c.base.large.total(all).MS
}

// neededIndex is the index that would spare a statement its reading, or nil. onBase is what the statement replaces.
func (c comparison) neededIndex(fingerprint string, onBase func(string) bool) (*Index, Lack) {
	var scanned []keyedTable
	for _, named := range sqltext.Tables(fingerprint) {
		table := TableOf(c.head.catalog, named)
		if table == nil {
			continue
		}
		keyed := keyedTable{table, sqltext.KeysOf(fingerprint, named.Name)}
		if at := slices.IndexFunc(c.lost, keyed.wouldUse); at >= 0 {
			return &c.lost[at], Lost
		}
		if table.Rows >= smallTable && c.head.large.scans(named.Name, only(fingerprint)) && !c.base.large.scans(named.Name, onBase) {
			scanned = append(scanned, keyed)
		}
	}
	for _, table := range scanned {
		if index, lack := table.wanted(); index != nil {
			return index, lack
		}
	}
	return nil, ""
}

// scans reports whether one of the statements reads the whole table.
func (w Work) scans(table string, include func(string) bool) bool {
	for fingerprint, scans := range w.Scans {
		if len(scans) == 0 || !w.runs(fingerprint) || !include(fingerprint) {
			continue
		}
		for _, named := range sqltext.Tables(fingerprint) {
			if strings.EqualFold(named.Name, table) && slices.ContainsFunc(scans, func(s Scan) bool {
				return strings.EqualFold(s.Table, named.Name) || strings.EqualFold(s.Table, named.Alias)
			}) {
				return true
			}
		}
	}
	return false
}

// keyedTable is a table, and the names by which one statement finds its rows.
type keyedTable struct {
	*data.Table
	sqltext.Keys
}

// columns keeps the names that are the table's columns, once each.
func (t keyedTable) columns(names []string) []string {
	var columns []string
	for _, name := range names {
		if column := t.Column(name); column != nil && !slices.Contains(columns, column.Name) {
			columns = append(columns, column.Name)
		}
	}
	return columns
}

// leads reports whether an index's first key is among the names.
func (t keyedTable) leads(keys, names []string) bool {
	return len(keys) > 0 && slices.ContainsFunc(t.columns(namesIn(keys[0])), func(column string) bool { return slices.Contains(t.columns(names), column) })
}

func (t keyedTable) wouldUse(index Index) bool {
	return index.Table == t.Name && t.leads(index.Columns, slices.Concat(t.Filters, t.Joins, t.Sorts))
}

// wanted is the index that a scan of the table cannot use, or else the one that it would need.
func (t keyedTable) wanted() (*Index, Lack) {
	for _, index := range t.Indexes {
		if t.leads(index.Columns, t.Filters) {
			return &Index{Table: t.Name, Name: index.Name, Columns: index.Columns}, Defeated
		}
	}
	for _, names := range [][]string{t.Filters, t.Joins, t.Sorts} {
		columns := slices.DeleteFunc(t.columns(names), func(column string) bool {
			return slices.ContainsFunc(t.Indexes, func(index data.Index) bool { return t.leads(index.Columns, []string{column}) })
		})
		if len(columns) > 0 {
			return &Index{Table: t.Name, Columns: columns}, Absent
		}
	}
	return nil, ""
}
