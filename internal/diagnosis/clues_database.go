package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// examineQueries goes by the database's own counts, or else by the SQL in the logs, or else by spans.
func (in *inquiry) examineQueries() {
	switch watched := in.seen.Counted; {
	case watched != nil && (watched.Calls.Head > 0 || in.seen.Logged == nil):
		in.examineCalls(watched, fromPostgres)
		in.examineCosts(watched)
	case in.counted.Head.Calls > 0:
		in.examineCalls(in.countedQueries(), string(in.Counts.Database))
	case in.seen.Logged != nil:
		in.examineCalls(in.seen.Logged, fromLogs)
	}
	if f, ok := mostAdded(in.readings("queries")); ok && !in.has(repeatedQuery, addedQuery) {
		in.countClue(f, pairOf(f))
	}
}

func (in *inquiry) examineCalls(q *probe.Queries, source string) {
	if q.Calls.Head+q.Calls.Base == 0 {
		return
	}
	// A base that logs no SQL may still run some.
	runs := "runs"
	if source == fromLogs && q.Calls.Base == 0 {
		runs = "logs"
	}
	s := statementWithMost(q, func(s probe.Statement) probe.Pair { return s.Calls })
	total := in.noteOn(s.Text, "queries", source, q.Calls, "queries a request",
		fmt.Sprintf("head %s %s a request where base %[1]s %[3]s", runs, amountOf(q.Calls.Head, "query", "queries"), amount(q.Calls.Base)))
	if in.has(unanswered) && q.Calls.Head < q.Calls.Base/2 {
		in.clues[starved] = total
	}
	if in.countClue(total, s.Calls) {
		in.noteOn(s.Text, "statement", source, s.Calls, "calls a request", fmt.Sprintf("head runs %s %s a request, against %s on base",
			format.Quote(s.Text), amountOf(s.Calls.Head, "time", "times"), amount(s.Calls.Base)))
	}
}

// countClue tells one statement that is repeated from a few that are added, and reports whether it found either.
func (in *inquiry) countClue(total report.Finding, ofOne probe.Pair) bool {
	switch {
	case in.counted.Head.Calls > 0 && in.counted.Head.Calls <= in.counted.Base.Calls:
		// Under load, a poller's queries and retries are counted too. The count of single requests has neither.
	case exceeds(pairOf(total), 1.5, 2.5) && ofOne.Added() >= 2.5:
		in.clues[repeatedQuery] = total
	case exceeds(pairOf(total), 1.15, 0.7):
		in.clues[addedQuery] = total
	}
	return in.has(repeatedQuery, addedQuery)
}

func (in *inquiry) examineCosts(q *probe.Queries) {
	s := statementWithMost(q, func(s probe.Statement) probe.Pair { return s.MS })
	// A statement that only runs more often is no slower.
	each := probe.Pair{Base: s.MS.Base / max(s.Calls.Base, 0.01), Head: s.MS.Head / max(s.Calls.Head, 0.01)}
	if !exceeds(q.MS, 1.3, 0.05) || !exceeds(each, 1.5, 0.05) || !in.mayExplain(q.MS.Added()) {
		return
	}
	// A service that computes more keeps Postgres waiting for a core.
	if in.has(moreCPU) && in.seen.CPU.Added() > 2*q.MS.Added() && !exceeds(q.Rows, 3, 50) {
		return
	}
	quoted := format.Quote(s.Text)
	in.clues[slowerQuery] = in.noteOn(s.Text, "query_time", fromPostgres, q.MS, "ms a request", fmt.Sprintf(
		"head spends %s a request in Postgres where base spends %s, most of the difference in %s", format.MS(q.MS.Head), format.MS(q.MS.Base), quoted))
	if exceeds(q.Rows, 3, 50) {
		in.clues[moreRows] = in.noteOn(s.Text, "rows", fromPostgres, q.Rows, "rows a request",
			fmt.Sprintf("head fetches %s rows a request where base fetches %s", amount(q.Rows.Head), amount(q.Rows.Base)))
	}
	if !exceeds(q.Blocks, 2, 10) {
		return
	}
	blocks := fmt.Sprintf("%s blocks a request where base reads %s", amount(q.Blocks.Head), amount(q.Blocks.Base))
	in.clues[moreBlocks] = in.noteOn(s.Text, "blocks", fromPostgres, q.Blocks, "blocks a request", "head's queries read "+blocks)
	// A row that every request updates leaves a few blocks of dead versions, but the time goes to its lock.
	if in.has(lockWaits) && q.Blocks.Added() < 100 {
		return
	}
	// No index spares a statement the rows that it returns.
	if s.Scan != nil && (!in.has(moreRows) || s.Rows.Head < s.Blocks.Head) {
		in.clues[tableScan] = in.noteOn(s.Text, "sequential_scan", fromPostgres, q.Blocks, "blocks a request",
			fmt.Sprintf("head reads all of the table %s in a sequential scan, %s", format.Quote(s.Scan.Table), blocks))
	}
}

// scan is the table that lacks an index, and what the index would serve. It may be empty.
func (in *inquiry) scan() counters.Scan {
	if fault := in.counted.Fault; fault != nil && fault.Index != nil {
		return counters.Scan{Table: fault.Index.Table, Filter: strings.Join(fault.Index.Columns, ", ")}
	}
	if !in.has(tableScan) {
		return counters.Scan{}
	}
	return *statementWithMost(in.seen.Counted, func(s probe.Statement) probe.Pair { return s.MS }).Scan
}

func statementWithMost(q *probe.Queries, of func(probe.Statement) probe.Pair) probe.Statement {
	if len(q.Statements) == 0 {
		return probe.Statement{}
	}
	return slices.MaxFunc(q.Statements, func(a, b probe.Statement) int { return cmp.Compare(of(a).Added(), of(b).Added()) })
}

func (in *inquiry) examineConnections() {
	c := in.seen.Database
	if c == nil {
		return
	}
	if exceeds(c.Waiting, 2, 0.5) {
		in.clues[lockWaits] = in.noteOn(c.Waiter, "lock_waits", fromPostgres, c.Waiting, "connections", fmt.Sprintf(
			"head has %s waiting for a lock at a time where base has %s", amountOf(c.Waiting.Head, "database connection", "database connections"), amount(c.Waiting.Base)))
	}
	if exceeds(c.Held, 2, 0.7) {
		in.clues[heldConnections] = in.note("connections", fromPostgres, c.Held, "connections", fmt.Sprintf(
			"head keeps %s idle in a transaction where base keeps %s", amountOf(c.Held.Head, "database connection", "database connections"), amount(c.Held.Base)))
	}
	if c.Used.Head < 1 {
		return
	}
	used := in.note("connections", fromPostgres, c.Used, "connections", fmt.Sprintf("head serves %s with %s where base uses %s",
		format.Count(int(in.users()), "user"), amountOf(c.Used.Head, "database connection", "database connections"), amount(c.Used.Base)))
	fewer := c.Used.Head <= 0.7*c.Used.Base
	if fewer {
		in.clues[fewerConnections] = used
	}
	// A lock in the process also leaves connections unused, but then only one request is served at a time.
	atOnce := in.atOnce().Head
	bounds := c.Used.Head >= 2 && c.Used.Head < in.users() && atOnce <= 1.75*c.Used.Head && (atOnce >= 0.55*c.Used.Head || c.Used.Head > 2)
	allHeld := in.has(heldConnections) && c.Held.Head >= 0.6*c.Used.Head
	if in.has(queue) && (bounds && fewer || allHeld && c.Used.Head < in.users()) || allHeld && in.has(unanswered) && !in.has(lockWaits) {
		in.clues[poolFull] = used
		if !fewer {
			in.clues[poolFull] = in.clues[heldConnections]
		}
	}
}

func (in *inquiry) examineSpans() {
	if f, ok := mostAdded(in.readings("span_time")); ok && exceeds(pairOf(f), 1.3, 0.05) && pairOf(f).Added() >= 0.3*in.seen.Fastest.Added() && in.mayExplain(pairOf(f).Added()) {
		in.clues[slowerCall] = f
	}
	if f, ok := mostAdded(in.readings("span_count")); ok && exceeds(pairOf(f), 1.5, 0.7) {
		in.clues[moreCalls] = f
	}
}

func mostAdded(findings []report.Finding) (report.Finding, bool) {
	if len(findings) == 0 {
		return report.Finding{}, false
	}
	return slices.MaxFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Head-a.Base, b.Head-b.Base) }), true
}
