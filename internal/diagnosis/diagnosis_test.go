package diagnosis

import (
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

const orders = "GET /orders"

// scene is a regression of one endpoint under 8 users. Base takes 5 ms, of which 0.2 ms is CPU.
type scene struct {
	row      measure.Measured
	seen     probe.Endpoint
	peak     *probe.Holdings
	death    *measure.Death
	readings []report.Finding
	counts   *counters.Result
}

type effect func(*scene)

func pair(base, head float64) probe.Pair { return probe.Pair{Base: base, Head: head} }

func paired(base, head float64) probe.Paired {
	if head > base {
		return probe.Paired{Pair: pair(base, head), Agreement: 1}
	}
	return probe.Paired{Pair: pair(base, head), Agreement: 0.5}
}

func factsOf(class report.Class, effects ...effect) Facts {
	s := scene{
		row:  measure.Measured{Endpoint: report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: class}},
		seen: probe.Endpoint{Name: orders, Requests: pair(1000, 1000), CPU: paired(0.2, 0.2)},
		peak: &probe.Holdings{Memory: pair(20e6, 21e6), Threads: pair(9, 9), Files: pair(15, 15)},
	}
	for _, apply := range effects {
		apply(&s)
	}
	return Facts{
		Result: measure.Result{Endpoints: []measure.Measured{s.row}, Death: s.death, Method: report.Method{Users: 8}},
		Local:  probe.Evidence{Endpoints: []probe.Endpoint{s.seen}, Peak: s.peak, Postgres: s.seen.Counted != nil}, Readings: s.readings, Counts: s.counts,
	}
}

// takes gives head's first request of a round, and its typical one.
func takes(fastest, median float64) effect {
	return func(s *scene) {
		s.row.Latency = &report.Change{Estimate: median/5 - 1, Low: 0.05}
		s.row.Base, s.row.Head = report.Side{P50: 5, P95: 6}, report.Side{P50: median, P95: 1.2 * median}
		s.seen.Fastest, s.seen.Median, s.seen.Mean, s.seen.Rate = paired(4.8, fastest), paired(5, median), paired(5, median), paired(1600, 8000/median)
	}
}

var waits, queues = takes(14.8, 15), takes(4.8, 38)

// stalling holds up one request in twelve.
func stalling(s *scene) {
	s.row.Tail, s.row.Base, s.row.Head = &report.Change{Estimate: 1, Low: 0.5}, report.Side{P50: 2.4, P95: 3}, report.Side{P50: 2.4, P95: 8}
	s.seen.Fastest, s.seen.Median, s.seen.Mean = paired(2.2, 2.2), paired(2.4, 2.4), paired(2.5, 3)
}

func cpu(ms float64) effect { return func(s *scene) { s.seen.CPU = paired(0.2, ms) } }

func deployed(s *scene) { s.seen.CPU, s.peak = probe.Paired{}, nil }

const lookup = "SELECT name FROM items WHERE id = ?"

func counted(statement probe.Statement) effect {
	return func(s *scene) {
		statement.Text = lookup
		s.seen.Counted = &probe.Queries{Calls: statement.Calls, MS: statement.MS, Rows: statement.Rows, Blocks: statement.Blocks, Statements: []probe.Statement{statement}}
		if s.seen.Database == nil {
			s.seen.Database = &probe.Connections{Used: pair(8, 8), Watched: true}
		}
	}
}

// calls is what single requests were counted to run.
func calls(base, head float64) effect {
	return func(s *scene) {
		s.counts = &counters.Result{Database: data.SQLite, Findings: []counters.Finding{{
			Counted: true, Base: counters.Cost{Calls: base}, Head: counters.Cost{Calls: head}, Repeated: &counters.Repeated{Statement: lookup, Head: head - base},
		}}}
	}
}

func scales(fault counters.Fault) effect {
	return func(s *scene) {
		fault.Statement = lookup
		s.counts = &counters.Result{Database: data.SQLite, Findings: []counters.Finding{{Counted: true, Fault: &fault}}}
		if fault.Lack == counters.Lost {
			s.counts.LostIndexes = []counters.Index{*fault.Index}
		}
	}
}

var lostIndex = counters.Fault{Kind: counters.MissingIndex, Lack: counters.Lost, Index: &counters.Index{Table: "items", Name: "items_by_sku", Columns: []string{"sku"}}}

var sameQueries = counted(probe.Statement{Calls: pair(2, 2), MS: pair(0.1, 0.1)})

func connections(c probe.Connections) effect {
	return func(s *scene) { c.Watched = true; s.seen.Database = &c }
}

func logLines(message string, frames ...logs.Frame) effect {
	return func(s *scene) {
		s.seen.Lines = []logs.NewLine{{Message: message, Head: 979, Here: 979, Alarming: true, Frames: frames}}
	}
}

func answers(status int, body string) effect {
	return func(s *scene) { s.row.Reply, s.row.Head.ErrorRate = &measure.Reply{Status: status, Body: body}, 0.4 }
}

func reads(f report.Finding) effect {
	return func(s *scene) { f.Source, f.Endpoint = "otlp", orders; s.readings = append(s.readings, f) }
}

func dies(s *scene) {
	s.death = &measure.Death{Side: "head", How: "exited with status 2", During: orders}
}

const (
	perRowQuery = "def show():\n    for o in orders:\n+        o.item = db.execute(find, o.item_id)\n"
	sleep       = "func show() {\n+\ttime.Sleep(delay)\n}\n"
	lock        = "func show() {\n+\tmu.Lock()\n+\tdefer mu.Unlock()\n\task()\n}\n"
	plain       = "func show() {\n+\task()\n}\n"
)

func TestCauses(t *testing.T) {
	for name, c := range map[string]struct {
		facts Facts
		diff  string
		kind  Kind
		// capped means that the required evidence could not be had.
		capped bool
		cause  string
	}{
		"N+1 on Postgres": {
			facts: factsOf(report.Latency, waits, cpu(3), counted(probe.Statement{Calls: pair(2, 51), MS: pair(0.1, 2)})), diff: perRowQuery,
			kind: NPlusOne, cause: "Head runs 51 queries a request where base runs 2, from orders.go:3. It is an N+1 pattern, which repeats `" + lookup + "` for each row.",
		},
		"N+1 in logged SQL": {
			facts: factsOf(report.Latency, waits, func(s *scene) {
				s.seen.Logged = &probe.Queries{Calls: pair(1, 21), Statements: []probe.Statement{{Text: lookup, Calls: pair(0, 20)}}}
				s.seen.LogBytes = paired(100, 4000)
			}),
			diff: plain, kind: NPlusOne, cause: "Head runs 21 queries a request where base runs 1",
		},
		"N+1 in spans": {
			facts: factsOf(report.Latency, waits, deployed, reads(report.Finding{Kind: "queries", Text: "head runs it 20 times", Base: 1, Head: 20})),
			kind:  NPlusOne, cause: "Head runs it 20 times",
		},
		"a loop whose queries could not be counted": {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5)), diff: perRowQuery, kind: CPUWork},
		"a prefetch removed, with fewer queries":    {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5), calls(4, 3)), diff: "-a.prefetch_related('tags')\n", kind: CPUWork},
		"a poller that runs more under load":        {facts: factsOf(report.Latency, waits, calls(2, 2), counted(probe.Statement{Calls: pair(2, 9)})), diff: sleep, kind: AddedWait},
		"a second query per row, on SQLite":         {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5), calls(21, 41)), diff: perRowQuery, kind: NPlusOne, cause: "41 queries"},
		"N+1 within the threshold": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.NPlusOne, Clause: "runs 1 query on base; 1 + 1 for each row on head"})), diff: perRowQuery,
			kind: NPlusOne, cause: "^A request runs 1 query on base; 1 + 1 for each row on head, from orders.go:3. It is an N+1 pattern, which repeats `" + lookup,
		},
		"a lost index that also costs CPU": {
			facts: factsOf(report.Latency, takes(6, 15), cpu(1.5), scales(lostIndex)), diff: plain, kind: MissingIndex, cause: "Head lost the index `items_by_sku`, which `" + lookup,
		},
		"paging, with more queries under load": {
			facts: factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(2, 9)}), scales(counters.Fault{Kind: counters.AppPaging})), kind: AppPaging, cause: "in the application",
		},
		"a list with no limit": {facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.UnboundedList})), kind: UnboundedList, cause: "has no limit"},
		"a commit per row":     {facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.CommitPerRow})), kind: CommitPerRow, cause: "committed by itself"},
		"errors beside a query per row": {
			facts: factsOf(report.Errors, answers(500, ""), logLines("no such column"), scales(counters.Fault{Kind: counters.NPlusOne})), kind: NewErrors,
		},
		"a query in a loop that adds none": {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5), sameQueries), diff: perRowQuery, kind: CPUWork},
		"N+1 that ends in timeouts": {
			facts: factsOf(report.Errors, answers(500, ""), logLines("context deadline exceeded"), counted(probe.Statement{Calls: pair(2, 900)})), diff: perRowQuery,
			kind: NPlusOne, cause: "for each row; 979 log lines on head and none on base: context deadline exceeded",
		},
		"a missing index": {
			facts: factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(1, 1), MS: pair(0.1, 9), Blocks: pair(3, 400), Scan: &counters.Scan{Table: "items"}})),
			diff:  "a\n-CREATE INDEX ON items (id);\nb\n", kind: MissingIndex, cause: "table `items` in a sequential scan, 400 blocks a request where base reads 3, from orders.go:2",
		},
		"a hot row in a table that is scanned": {
			facts: factsOf(report.Latency, queues, connections(probe.Connections{Used: pair(8, 8), Waiting: pair(0, 6)}),
				counted(probe.Statement{Calls: pair(1, 1), MS: pair(0.1, 30), Blocks: pair(5, 20), Scan: &counters.Scan{Table: "totals"}})),
			diff: plain, kind: DatabaseLocks,
		},
		"stalls, with a little more CPU": {facts: factsOf(report.Latency, stalling, cpu(0.25)), diff: sleep, kind: AddedWait},
		"stalls in a service that hardly computes": {
			facts: factsOf(report.Latency, stalling, func(s *scene) { s.seen.CPU = paired(0.06, 0.14) }), diff: sleep, kind: AddedWait,
		},
		"stalls that compute":       {facts: factsOf(report.Latency, stalling, cpu(0.7)), diff: plain, kind: CPUWork},
		"a missing index on SQLite": {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5)), diff: "-db.exec('CREATE INDEX i ON items (id)')\n", kind: MissingIndex, capped: true},
		"a list's index":            {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5)), diff: "-at = names.index(name)\n+frame.to_csv(index=False)\n", kind: CPUWork},
		"a model's index":           {facts: factsOf(report.Latency, takes(6, 15), cpu(1.5)), diff: "-indexes = [models.Index(fields=['sku'])]\n", kind: MissingIndex, capped: true},
		"a query that returns more": {
			facts: factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(1, 1), MS: pair(0.1, 9), Rows: pair(20, 9000), Blocks: pair(3, 90), Scan: &counters.Scan{Table: "items"}})),
			kind:  SlowQuery, cause: "9.0 ms a request in Postgres",
		},
		"one more query":                {facts: factsOf(report.Latency, takes(5.8, 6), counted(probe.Statement{Calls: pair(1, 2), MS: pair(0.05, 0.1)})), diff: plain, kind: AddedQueries},
		"one more query beside a sleep": {facts: factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(1, 2), MS: pair(0.05, 0.1)})), diff: sleep, kind: AddedWait},
		"lock waits": {
			facts: factsOf(report.Latency, queues, connections(probe.Connections{Used: pair(8, 8), Waiting: pair(0, 6.2)}), counted(probe.Statement{Calls: pair(1, 1), MS: pair(0.1, 30)})),
			kind:  DatabaseLocks, cause: "6.2 database connections waiting for a lock",
		},
		"a locked SQLite": {
			facts: factsOf(report.Errors, answers(500, "oops"), logLines("database is locked")), diff: plain,
			kind: DatabaseLocks, cause: "^979 log lines on head and none on base: database is locked$",
		},
		"a smaller pool": {
			facts: factsOf(report.Latency, takes(4.8, 18), connections(probe.Connections{Used: pair(8, 2)}), sameQueries), diff: plain,
			kind: PoolExhausted, cause: "8 users with 2 database connections where base uses 8",
		},
		"connections held through a sleep": {
			facts: factsOf(report.Latency, takes(15, 55), connections(probe.Connections{Used: pair(2, 2), Held: pair(0.1, 1.8)}), sameQueries), diff: sleep, kind: PoolExhausted,
		},
		"connections that are never returned": {
			facts: factsOf(report.Timeouts, answers(0, "request timeout"), counted(probe.Statement{Calls: pair(1, 0.1)})), diff: "a\n-client.release();\n", kind: PoolExhausted,
		},
		"a hang before the query": {facts: factsOf(report.Timeouts, answers(0, "request timeout"), counted(probe.Statement{Calls: pair(1, 0)})), diff: plain, kind: Timeouts},
		"a pool that says so": {
			facts: factsOf(report.Errors, answers(503, ""), logLines("TimeoutError: QueuePool limit of size 5 overflow 0 reached")), diff: lock, kind: PoolExhausted,
		},
		"a pool that cannot be seen": {facts: factsOf(report.Latency, takes(4.8, 18)), diff: "-db.SetMaxOpenConns(20)\n+db.SetMaxOpenConns(2)\n", kind: PoolExhausted, capped: true},
		"a lock around a query":      {facts: factsOf(report.Latency, queues, connections(probe.Connections{Used: pair(8, 2)}), sameQueries), diff: lock, kind: Serialized},
		"a lock":                     {facts: factsOf(report.Latency, queues), diff: lock, kind: Serialized, cause: "Head serves about 1 request at a time where base serves 8, from orders.go:2"},
		"work moved under a lock": {
			facts: factsOf(report.Latency, queues), diff: "func show() {\n-\ttime.Sleep(d)\n\tmu.Lock()\n+\ttime.Sleep(d)\n\tmu.Unlock()\n}\n", kind: Serialized, cause: "orders.go:3",
		},
		"held up by another endpoint": {
			facts: factsOf(report.Latency, waits, cpu(3), func(s *scene) { s.row.Alongside = []string{"GET /report"} }), diff: lock, kind: Serialized, cause: "wait for those to `GET /report`",
		},
		"a queue with no sign in the diff": {facts: factsOf(report.Latency, queues), diff: plain, kind: Serialized},
		"a sleep that only some take":      {facts: factsOf(report.Latency, queues), diff: sleep, kind: AddedWait},
		"computing":                        {facts: factsOf(report.Latency, takes(6.8, 17), cpu(2.2)), diff: plain, kind: CPUWork, cause: "2.2 ms of CPU a request where base uses 0.20 ms"},
		"computing on a crowded machine":   {facts: factsOf(report.Latency, takes(20, 90), cpu(2.9)), diff: plain, kind: CPUWork},
		"logging": {
			facts: factsOf(report.Latency, takes(6, 9), cpu(1), func(s *scene) { s.seen.LogBytes = paired(80, 90000) }), diff: "+log.Printf(\"%v\", all)\n", kind: Logging,
		},
		"a wait": {facts: factsOf(report.Latency, waits, cpu(0.3)), diff: plain, kind: AddedWait, cause: "10.0 ms longer in a request that waits behind no other"},
		"a downstream call": {
			facts: factsOf(report.Latency, waits, deployed, reads(report.Finding{Kind: "span_time", Text: "head spends 10 ms in `GET /tax`", Head: 10})),
			kind:  AddedWait, cause: "Head spends 10 ms in `GET /tax`",
		},
		"growth": {
			facts: factsOf(report.Growth, takes(6, 15), cpu(2), func(s *scene) { s.seen.CPUTrend = probe.Trend{Early: 0.4, Late: 4} }), diff: plain, kind: DataGrowth,
		},
		"a memory leak": {facts: factsOf(report.Memory, func(s *scene) { s.peak.Memory.Head = 90 << 20 }), diff: plain, kind: MemoryLeak, cause: "memory keeps growing"},
		"a thread leak": {facts: factsOf(report.Memory, func(s *scene) { s.peak.Threads.Head = 900 }), diff: plain, kind: ThreadLeak, cause: "900 threads"},
		"a file leak": {
			facts: factsOf(report.Crash, dies, logLines("Error: EMFILE"), func(s *scene) { s.peak.Files.Head = 1024 }), diff: plain, kind: FileLeak, cause: "closed; 979 log lines",
		},
		"a silent crash":                    {facts: factsOf(report.Crash, dies), kind: Crash, cause: "^head exited with status 2$"},
		"throttling":                        {facts: factsOf(report.Throttling, answers(429, "slow down")), kind: Throttling, cause: "^head answered 429: slow down$"},
		"a hang":                            {facts: factsOf(report.Timeouts, answers(0, "request timeout")), diff: plain, kind: Timeouts, cause: "mostly with no answer"},
		"a connection dropped with no word": {facts: factsOf(report.Timeouts, answers(0, "EOF")), kind: NewErrors, cause: "^Head closes the connection without a reply"},
		"a panic that drops the connection": {facts: factsOf(report.Timeouts, answers(0, "EOF"), logLines("panic serving: nil map")), kind: NewErrors},
		"an error that only a source saw": {
			facts: factsOf(report.Errors, deployed, answers(500, ""), reads(report.Finding{Kind: "log_template", Subject: "no such column", Text: "x", Head: 12})),
			kind:  NewErrors, cause: "^12 log lines on head and none on base: no such column$",
		},
		"errors with no word":     {facts: factsOf(report.Errors, answers(500, `{"error":"Internal Server Error"}`)), diff: plain, cause: "^The cause is unknown; head answered 500: "},
		"deployed sides, slower":  {facts: factsOf(report.Latency, waits, deployed), diff: plain, cause: "^The cause is unknown.$"},
		"a sign with no evidence": {facts: factsOf(report.Errors, answers(500, "")), diff: "+db.SetMaxOpenConns(2)\n", cause: "^The cause is unknown"},
	} {
		ledger := &Ledger{}
		got := Diagnose(c.facts, changeOf(map[string]string{"orders.go": c.diff}, nil), ledger)
		d := got.Diagnosis
		if d.Kind != string(c.kind) || !strings.Contains("^"+got.Cause+"$", c.cause) {
			t.Errorf("%s: got %q, %q; want %q, %q", name, d.Kind, got.Cause, c.kind, c.cause)
		}
		if known := c.kind != ""; known != (d.Confidence >= leastConfidence) || c.capped && d.Confidence > unprovenCap || (len(d.Missing) > 0) != (c.capped || !known) {
			t.Errorf("%s: the confidence is %v, and it misses %q", name, d.Confidence, d.Missing)
		}
		for _, id := range d.Evidence {
			if !slices.ContainsFunc(ledger.Findings, func(f report.Finding) bool { return f.ID == id && f.Text != "" }) {
				t.Errorf("%s: %s is no finding", name, id)
			}
		}
		if all := strings.Join(slices.Concat(d.Investigate, d.Monitor, d.Escalate, d.Questions), " "); strings.Contains(all+got.Cause, "{where}") || strings.Contains(all, "``") {
			t.Errorf("%s: a blank is left in %q", name, all)
		}
	}
}

func TestARequestThatWasTooSlowToCountHasTheFaultOfItsSibling(t *testing.T) {
	facts := factsOf(report.Timeouts, answers(0, "request timeout"), scales(counters.Fault{Kind: counters.NPlusOne}))
	facts.Result.Endpoints = append(facts.Result.Endpoints, facts.Result.Endpoints[0])
	facts.Result.Endpoints[0].Operation, facts.Result.Endpoints[0].Variant = 1, "limit=1000"
	if got := Diagnose(facts, Change{}, &Ledger{}); got.Diagnosis.Kind != string(NPlusOne) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyARegressionHasACause(t *testing.T) {
	for _, verdict := range []report.Verdict{report.Pass, report.Inconclusive} {
		facts := factsOf("", queues, logLines("database is locked"), func(s *scene) { s.row.Verdict = verdict })
		if got := Diagnose(facts, Change{}, &Ledger{}); got != nil || Departures(facts.Result) != nil {
			t.Errorf("%s: got %+v", verdict, got)
		}
	}
}

func TestALeakIsSoughtUnderTheEndpointThatGains(t *testing.T) {
	facts := factsOf(report.Memory)
	leaking := facts.Result.Endpoints[0]
	leaking.Method, leaking.Leak = "POST", 32<<10
	facts.Result.Endpoints = append(facts.Result.Endpoints, leaking)
	facts.Local.Endpoints = append(facts.Local.Endpoints, probe.Endpoint{Name: "POST /orders", Requests: pair(1024, 1024), Gained: probe.Holdings{Memory: pair(0, 32<<20)}})
	got := Diagnose(facts, Change{}, &Ledger{})
	if want := "more than 32,768 requests to `POST /orders`"; !strings.Contains(strings.Join(got.Diagnosis.Escalate, ""), want) {
		t.Errorf("got %+v", got)
	}
}

func TestAdviceIsGivenOnlyWhereItsBlanksAreKnown(t *testing.T) {
	facts := factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(2, 51)}))
	with, without := Diagnose(facts, changeOf(map[string]string{"orders.go": perRowQuery}, nil), &Ledger{}).Diagnosis, Diagnose(facts, Change{}, &Ledger{}).Diagnosis
	if len(with.Investigate) != 1 || !strings.Contains(with.Investigate[0], "`orders.go:3`") || len(without.Investigate)+len(without.Questions) > 0 || len(without.Monitor) != 1 {
		t.Errorf("with a line: %+v\nwithout: %+v", with, without)
	}
}

func TestLedger(t *testing.T) {
	ledger := &Ledger{Service: "api", Elsewhere: 3}
	ledger.EnterTimeline([]report.Finding{{Text: "no moment"}, {Text: "late", At: new(9.0)}, {Text: "early", At: new(1.0)}, {Text: "late", At: new(9.0)}})
	var got []string
	for _, f := range ledger.Findings {
		got = append(got, f.ID+" "+f.Service+" "+f.Text)
	}
	if want := []string{"F4 api early", "F5 api late", "F6 api no moment"}; !slices.Equal(got, want) || ledger.Enter(report.Finding{Text: "late"}) != "F5" {
		t.Errorf("got %q, want %q", got, want)
	}
}
