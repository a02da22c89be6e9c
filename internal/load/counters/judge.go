package counters

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// nearlyEmpty is the number of rows below which a table hides every fault that counting looks for.
const nearlyEmpty = 20

// Result is what counting found. It holds no values of statements, and is journalled.
type Result struct {
	Database data.Kind `json:"database"`
	Findings []Finding `json:"findings,omitempty"`
	// LostIndexes are on base and not on head.
	LostIndexes []Index `json:"lost_indexes,omitempty"`
	// ChangedTables differ in their columns or indexes.
	ChangedTables []string `json:"changed_tables,omitempty"`
	// Problem is a clause that says why queries were not counted.
	Problem string `json:"problem,omitempty"`
	// Unseen says that no hook showed the statements sent to SQLite.
	Unseen bool `json:"unseen,omitempty"`
}

// Finding is what was counted of one operation.
type Finding struct {
	// Operation is its index in the plan.
	Operation int    `json:"operation"`
	Fault     *Fault `json:"fault,omitempty"`
	// Counted says that the request's statements were seen. Base and Head are then their totals.
	Counted bool `json:"counted,omitempty"`
	Base    Cost `json:"base,omitzero"`
	Head    Cost `json:"head,omitzero"`
	// Eased says that head does away with work that on base grows with the data, and without bound.
	Eased bool `json:"eased,omitempty"`
	// ExtraQueries is how many cheap queries head adds to every request, however much data there is.
	ExtraQueries int `json:"extra_queries,omitempty"`
	// Missed says that the statements can be seen, and that this operation's were not counted on the full data.
	Missed bool `json:"missed,omitempty"`
	// Took is the time of one request on base and one on head. It is zero for an operation that was not counted.
	Took time.Duration `json:"took,omitempty"`
	// Repeated is the statement that head adds the most calls of.
	Repeated *Repeated `json:"repeated,omitempty"`
	// Differs says that head runs other statements or does more in them, or uses a table that changed.
	Differs bool `json:"differs,omitempty"`
	// Tables are those that it uses on either side.
	Tables []string `json:"tables,omitempty"`
	// MeasuredOn is the size of its main table, such as "50,000 tickets". It is empty when it uses none.
	MeasuredOn  string `json:"measured_on,omitempty"`
	NearlyEmpty bool   `json:"nearly_empty,omitempty"`
}

// AddedWork ranks faults, by a rough price for each query, row and block that head adds. It is zero with no fault.
func (f Finding) AddedWork() float64 {
	if f.Fault == nil {
		return 0
	}
	added := f.Head.Plus(f.Base, -1)
	return 200*added.Calls + 20*added.Rows + added.Examined
}

// Repeated is a statement with its calls on each side.
type Repeated struct {
	Statement string  `json:"statement"`
	Base      float64 `json:"base"`
	Head      float64 `json:"head"`
}

// Of is the finding on an operation. It is empty when there is none, and for a nil result.
func (r *Result) Of(operation int) Finding {
	if r != nil {
		if at, ok := slices.BinarySearchFunc(r.Findings, operation, func(f Finding, index int) int { return cmp.Compare(f.Operation, index) }); ok {
			return r.Findings[at]
		}
	}
	return Finding{Operation: operation}
}

// Proven reports whether any operation has a fault.
func (r *Result) Proven() bool {
	return r != nil && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Fault != nil })
}

// Losses is a clause that lists the indexes that head lost, or is empty.
func (r *Result) Losses() string {
	const most = 8
	if r == nil || len(r.LostIndexes) == 0 {
		return ""
	}
	var names []string
	for _, index := range r.LostIndexes[:min(len(r.LostIndexes), most)] {
		names = append(names, format.Quote(index.String()))
	}
	if len(r.LostIndexes) == 1 {
		return "lacks base's index on " + names[0]
	}
	clause := fmt.Sprintf("lacks %s of base's indexes, on %s", format.Thousands(len(r.LostIndexes)), strings.Join(names, ", "))
	if more := len(r.LostIndexes) - most; more > 0 {
		clause += fmt.Sprintf(" and %s more", format.Thousands(more))
	}
	return clause
}

// Judge compares the sides. Where the data could not be made to grow, small is the zero Pass.
// redact hides secrets in the names and statements that the result quotes.
func Judge(operations []rounds.Operation, small, large Pass, redact func(string) string) Result {
	j := newJudge(small, large)
	result := Result{Database: large.Head.Kind, LostIndexes: j.lost, ChangedTables: j.changed, Unseen: !large.seen()}
	if err := cmp.Or(large.Head.Err, large.Base.Err, small.Head.Err, small.Base.Err); err != nil {
		result.Problem = redact(err.Error())
	}
	suspects := small.Suspects()
	for _, op := range operations {
		finding, used := Finding{Operation: op.Index, Missed: large.seen(), Differs: suspects[op.Index]}, namedBy(op.Path, large.Head.Catalog.Tables)
		if c, fault, ok := j.examine(op.Index); ok {
			if large.seen() {
				finding, used = c.finding(op.Index, fault, redact), c.head.tables()
			} else {
				finding.Fault, finding.Differs = fault, fault != nil
			}
			finding.Took = c.base.large.Took + c.head.large.Took
		}
		if table := mainTable(op.Path, used); table != nil {
			finding.MeasuredOn, finding.NearlyEmpty = redact(sizeOf(table)), table.Rows < nearlyEmpty
		}
		result.Findings = append(result.Findings, finding)
	}
	slices.SortFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(a.Operation, b.Operation) })
	return result
}

// judge holds two passes, and how the sides' schemas differ.
type judge struct {
	small, large Pass
	schemaChange
}

func newJudge(small, large Pass) judge {
	j := judge{small: small, large: large}
	if base, head := large.Base.Catalog, large.Head.Catalog; len(base.Tables) > 0 && len(head.Tables) > 0 {
		j.schemaChange = schemaChange{lost: lostIndexes(base, head), gained: lostIndexes(head, base), changed: changedTables(base, head)}
	}
	return j
}

// examine is not ok for an operation that was not counted, or whose unfinished request shows nothing.
func (j judge) examine(operation int) (c comparison, fault *Fault, ok bool) {
	work, ok := j.large.Head.Work[operation]
	if !ok {
		return c, nil, false
	}
	c = comparisonOf(operation, j.small, j.large)
	if c.schemaChange = j.schemaChange; j.large.seen() {
		fault = c.fault()
	} else {
		fault = c.longerReply()
	}
	return c, fault, fault != nil || !work.Unfinished
}

func (p Pass) seen() bool { return p.Base.seen() && p.Head.seen() }

func comparisonOf(operation int, small, large Pass) comparison {
	sizesOf := func(few, many Tally) sizes {
		work, ok := few.Work[operation]
		if !ok || small.Head.Work[operation].Unfinished {
			work = many.Work[operation]
		}
		return sizes{
			small: work.without(small.Background).without(large.Background), catalog: many.Catalog,
			large: many.Work[operation].without(small.Background).without(large.Background),
		}
	}
	return comparison{base: sizesOf(small.Base, large.Base), head: sizesOf(small.Head, large.Head), margins: marginsFor(large.Head.Kind)}
}

func (c comparison) finding(operation int, fault *Fault, redact func(string) string) Finding {
	f := Finding{Operation: operation, Counted: true, Base: c.base.large.total(all), Head: c.head.large.total(all), Fault: fault}
	if f.Fault != nil {
		f.Fault.NewNames = c.newNames(redact(f.Fault.Statement))
		f.Fault.Statement, f.Fault.Clause = sqltext.Shorten(redact(f.Fault.Statement)), redact(f.Fault.Clause)
	}
	if added := c.suspects(calls); len(added) > 0 {
		f.Repeated = &Repeated{sqltext.Shorten(redact(added[0])), c.base.large.Statements[added[0]].Calls, c.head.large.Statements[added[0]].Calls}
	}
	f.Tables, f.Eased = c.tableNames(), fault == nil && c.eased()
	if fault == nil {
		f.ExtraQueries = c.extraQueries()
	}
	f.Differs = fault != nil || c.differs()
	return f
}

func (c comparison) differs() bool {
	return !alike(c.base.large, c.head.large, c.margins) ||
		slices.ContainsFunc(c.tableNames(), func(name string) bool { return slices.Contains(c.changed, name) })
}

func (c comparison) tableNames() []string {
	var names []string
	for _, table := range slices.Concat(c.base.tables(), c.head.tables()) {
		names = append(names, table.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// tables lists those that the operation uses with much data.
func (s sizes) tables() []*data.Table {
	var tables []*data.Table
	for _, fingerprint := range slices.Sorted(maps.Keys(s.large.Statements)) {
		for _, named := range sqltext.Tables(fingerprint) {
			if table := TableOf(s.catalog, named); table != nil && !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	return tables
}

// mainTable is the one that the path names, so that a full table of users does not pass for the
// endpoint's data, or else the largest. It is nil when there are none.
func mainTable(path string, tables []*data.Table) *data.Table {
	if named := namedBy(path, tables); len(named) > 0 {
		tables = named
	}
	if len(tables) == 0 {
		return nil
	}
	return slices.MaxFunc(tables, func(a, b *data.Table) int { return cmp.Compare(a.Rows, b.Rows) })
}

// namedBy gives the tables that the last telling segment of a path names, in the singular or the
// plural, after any prefix of an app or a schema.
func namedBy(path string, tables []*data.Table) []*data.Table {
	stem := func(name string) string {
		return strings.TrimRight(strings.ToLower(strings.NewReplacer("-", "_", ".", "_").Replace(name)), "iesy")
	}
	for _, segment := range slices.Backward(strings.Split(path, "/")) {
		named := slices.DeleteFunc(slices.Clone(tables), func(t *data.Table) bool {
			return stem(segment) == "" || !strings.HasSuffix("_"+stem(t.Name), "_"+stem(segment))
		})
		if len(named) > 0 {
			return named
		}
	}
	return nil
}

func sizeOf(table *data.Table) string {
	if table.Rows != 1 && strings.HasSuffix(table.Name, "s") {
		return fmt.Sprintf("%s %s", format.Thousands(table.Rows), table.Name)
	}
	return format.Count(table.Rows, "row") + " of " + table.Name
}
