package counters

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// A pass on a few rows already shows where a fault may be, and which tables must stay small.

// Suspects has, by index, the operations that do other work on head, or use a table whose columns or indexes differ.
func (p Pass) Suspects() map[int]bool {
	suspects, changed := map[int]bool{}, newJudge(Pass{}, p).changed
	for operation := range p.Head.Work {
		c := comparisonOf(operation, Pass{}, p)
		if c.changed = changed; c.differs() {
			suspects[operation] = true
		}
	}
	return suspects
}

// LessIndexed names the tables that have lost an index.
func (p Pass) LessIndexed() (tables []string) {
	for _, index := range newJudge(Pass{}, p).lost {
		tables = append(tables, index.Table)
	}
	return slices.Compact(tables)
}

const (
	// listedOnBase is what a table gets when base reads all of it in one request. It cannot be much larger in
	// production, and more would make every timed request take seconds.
	listedOnBase = 1000
	// listedOnHead is enough to prove that head reads it all, and few enough for head to answer.
	listedOnHead = 5000
	childrenEach = 4
)

// WholeRead is an operation that fetches, or updates, every row of a table.
type WholeRead struct {
	Operation int
	Table     string
	// OnBase is false when head alone does.
	OnBase bool
	// Listed says that the reply has as many items as the table has rows.
	Listed bool
	// Limits has the most rows that the table, and those that are fetched along with it, should get.
	Limits map[string]int
}

// WholeReads leaves out the tables that must be large for a lost or defeated index to show.
func (p Pass) WholeReads() (reads []WholeRead) {
	needed := newJudge(Pass{}, p).changed
	for _, operation := range slices.Sorted(maps.Keys(p.Head.Work)) {
		c := comparisonOf(operation, Pass{}, p)
		read, found := c.base.wholeRead(listedOnBase)
		if read.OnBase = found; !found {
			read, found = c.head.wholeRead(listedOnHead)
		}
		if read.Operation = operation; found {
			reads = append(reads, read)
			continue
		}
		for fingerprint := range c.head.large.Statements {
			if c.headAlone(fingerprint) {
				needed = append(needed, c.head.tablesOf(fingerprint)...)
			}
		}
	}
	for _, read := range reads {
		maps.DeleteFunc(read.Limits, func(table string, _ int) bool { return slices.Contains(needed, table) })
	}
	return slices.DeleteFunc(reads, func(read WholeRead) bool { return read.Limits[read.Table] == 0 })
}

func (s sizes) wholeRead(limit int) (read WholeRead, found bool) {
	const fewest = 2 // rows that tell a list from a lookup
	fingerprints := slices.Sorted(maps.Keys(s.large.Statements))
	for _, fingerprint := range fingerprints {
		cost, tables := s.large.costOf(fingerprint), s.tablesOf(fingerprint)
		if len(tables) == 0 || limited.MatchString(fingerprint) || s.isScoped(fingerprint) {
			continue
		}
		rows := float64(s.catalog.Table(tables[0]).Rows)
		updatesAll := sqltext.Verb(fingerprint) == "update" && !strings.Contains(strings.ToLower(fingerprint), " where ")
		if rows < fewest || cost.Rows < rows*cost.Calls && !updatesAll {
			continue
		}
		read = WholeRead{Table: tables[0], Listed: s.large.ReplyItems >= rows, Limits: map[string]int{}}
		if read.Listed {
			for _, table := range s.unpagedTables() {
				read.Limits[table] = childrenEach * limit
			}
		}
		read.Limits[read.Table] = limit
		return read, true
	}
	return read, false
}

// DearLists names the tables of which base lists all the caller's rows, and runs several queries for each. A
// few hundred rows there would make such a request take many seconds.
func (p Pass) DearLists() (tables []string) {
	const manyRepeats = 12
	for operation := range p.Base.Work {
		base := comparisonOf(operation, Pass{}, p).base
		var listed []string
		repeats, hasList := 0.0, false
		for fingerprint, s := range base.large.Statements {
			repeats += s.Calls - 1
			if own := base.tablesOf(fingerprint); len(own) > 0 && s.Rows > s.Calls && !writes(fingerprint) && !limited.MatchString(fingerprint) {
				listed, hasList = append(listed, own[0]), hasList || s.Calls == 1 && !keyList.MatchString(fingerprint)
			}
		}
		if hasList && repeats >= manyRepeats {
			tables = append(tables, listed...)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// unpagedTables are those that the operation reads, and never through a limit.
func (s sizes) unpagedTables() []string {
	var paged, others []string
	for fingerprint := range s.large.Statements {
		if limited.MatchString(fingerprint) {
			paged = append(paged, s.tablesOf(fingerprint)...)
		} else {
			others = append(others, s.tablesOf(fingerprint)...)
		}
	}
	return slices.DeleteFunc(others, func(table string) bool { return slices.Contains(paged, table) })
}

// tablesOf gives the catalog's names for a statement's tables, in the statement's order.
func (s sizes) tablesOf(fingerprint string) (names []string) {
	for _, named := range sqltext.Tables(fingerprint) {
		if table := TableOf(s.catalog, named); table != nil {
			names = append(names, table.Name)
		}
	}
	return names
}

// referenceName is that of a column that refers to another table, whether or not the schema says so.
var referenceName = regexp.MustCompile(`(?i)(id|owner|tenant|_by|user)$`)

// isScoped reports whether a statement has a condition on an owner, a tenant or a parent. A few rows may all
// meet it, where most of many will not.
func (s sizes) isScoped(fingerprint string) bool {
	for _, named := range sqltext.Tables(fingerprint) {
		table := TableOf(s.catalog, named)
		for _, name := range sqltext.KeysOf(fingerprint, named.Name).Filters {
			declared := table != nil && slices.ContainsFunc(table.ForeignKeys, func(key data.ForeignKey) bool { return slices.Contains(key.Columns, name) })
			if declared || referenceName.MatchString(name) {
				return true
			}
		}
	}
	return keyList.MatchString(fingerprint)
}
