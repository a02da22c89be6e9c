// Package counters counts what a request costs a side's database, at two sizes of data, and judges
// from how the counts grow. Counts have no noise, so a few requests do what a timing needs thousands for.
package counters

import (
	"context"
	"regexp"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Cost is what a statement has cost, over all its calls.
type Cost struct {
	Calls float64 `json:"calls"`
	MS    float64 `json:"ms,omitempty"`
	// Rows are those that it returned.
	Rows float64 `json:"rows"`
	// Examined is what it read to find them: blocks on Postgres and SQLite, and rows on MySQL.
	Examined float64 `json:"examined"`
}

// Plus adds a multiple of another cost.
func (c Cost) Plus(other Cost, times float64) Cost {
	return Cost{c.Calls + times*other.Calls, c.MS + times*other.MS, c.Rows + times*other.Rows, c.Examined + times*other.Examined}
}

// Statement is the calls of one statement, whatever their values.
type Statement struct {
	Cost
	// Example is one call as the database saw it. It may hold secrets.
	Example Call
	// Unpriced says that only the calls are known.
	Unpriced bool
}

// Call is a statement with the values that were bound to it.
type Call struct {
	SQL  string
	Args []any
}

// Usage is what a database did in a span of time.
type Usage struct {
	// Statements are by fingerprint, and leave out housekeeping.
	Statements map[string]Statement
	// Commits counts the transactions that wrote, and the writes outside any.
	Commits float64
}

// Add counts more calls of a statement.
func (u *Usage) Add(fingerprint string, more Statement) {
	if u.Statements == nil {
		u.Statements = map[string]Statement{}
	}
	if earlier, ok := u.Statements[fingerprint]; ok {
		more.Cost, more.Example = more.Plus(earlier.Cost, 1), earlier.Example
	}
	u.Statements[fingerprint] = more
}

// Scan is a plan's reading of a whole table.
type Scan struct {
	// Table may be the statement's alias for it.
	Table string `json:"table"`
	// Filter is the condition that an index could have served. Only Postgres gives it.
	Filter string `json:"filter,omitempty"`
}

// meter reads one side's counters.
type meter interface {
	// Begin starts a span, and End gives what happened in it.
	Begin(context.Context) error
	End(context.Context) (Usage, error)
	// Busy lists the sessions that are at work, whose latest statement may not have been recorded yet.
	Busy(context.Context) ([]int64, error)
	// Scans plans a call without running it. It is not ok when that cannot be done.
	Scans(context.Context, Call) (scans []Scan, ok bool)
	// Close switches off what counting had switched on.
	Close(context.Context)
}

// housekeeping is what drivers and pools send around the queries, and an empty ping.
var housekeeping = regexp.MustCompile(`(?i)^((begin|start|commit|end|rollback|abort|savepoint|release|set|reset|show|discard|deallocate|unlisten|` +
	`close|pragma|use|prepare|ping|quit|connect|init|administrator)\b|(select \?(\+\?)?( as \w+)?)?$)`)

func writes(fingerprint string) bool {
	switch sqltext.Verb(fingerprint) {
	case "insert", "update", "delete", "replace", "merge":
		return true
	default:
		return false
	}
}

// transcript turns a log of statements, in their order, into a Usage.
type transcript struct {
	Usage
	// uncommitted counts the writes since a transaction last began or ended.
	uncommitted float64
}

// record returns the statement's fingerprint, or "" for housekeeping.
func (t *transcript) record(s Statement) string {
	fingerprint := sqltext.Fingerprint(s.Example.SQL)
	switch sqltext.Verb(fingerprint) {
	case "commit", "end":
		t.Commits, t.uncommitted = t.Commits+min(t.uncommitted, 1), 0
	case "rollback":
		t.uncommitted = 0
	case "begin", "start":
		t.finish()
	}
	if housekeeping.MatchString(fingerprint) {
		return ""
	}
	if writes(fingerprint) {
		t.uncommitted++
	}
	t.Add(fingerprint, s)
	return fingerprint
}

// finish takes each write that no COMMIT followed to have committed by itself.
func (t *transcript) finish() Usage {
	t.Commits, t.uncommitted = t.Commits+t.uncommitted, 0
	return t.Usage
}
