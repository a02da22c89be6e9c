package probe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// counted compares what Postgres counted. rank is the endpoint's among the regressed, or negative.
func (p *Probe) counted(r *record, rank int) *Queries {
	base, head := &r.base.database, &r.head.database
	if base.requests == 0 || head.requests == 0 || p.head.database.uncounted {
		return nil
	}
	queries := compareCosts(base.perRequest(), head.perRequest())
	queries.BlockTrend = r.head.trend(func(r round) (float64, bool) { return r.blocks / r.requests, r.counted && r.requests > 0 }, r.single)
	if rank < 0 {
		queries.Statements = nil
	}
	for i := range queries.Statements {
		s := &queries.Statements[i]
		if rank < 3 && s.Blocks.Head > 2*s.Blocks.Base {
			s.Scan = p.newScan(head.Statements[s.Text].Example, s.Calls.Base > 0)
		}
		s.Text = p.quotable(s.Text)
	}
	return queries
}

func (t *databaseTally) perRequest() map[string]counters.Cost {
	costs := map[string]counters.Cost{}
	for fingerprint, s := range t.Statements {
		costs[fingerprint] = counters.Cost{}.Plus(s.Cost, 1/t.requests)
	}
	return costs
}

func (p *Probe) quotable(statement string) string {
	return sqltext.Shorten(sqltext.Fingerprint(p.redactor.String(statement)))
}

// newScan is head's costliest scan, unless base's plan has it too.
func (p *Probe) newScan(call counters.Call, baseRunsIt bool) *counters.Scan {
	scans, _ := p.head.database.scans(p.ctx, call)
	if len(scans) == 0 {
		return nil
	}
	if baseRunsIt {
		if earlier, ok := p.base.database.scans(p.ctx, call); !ok || slices.ContainsFunc(earlier, func(s counters.Scan) bool { return s.Table == scans[0].Table }) {
			return nil
		}
	}
	return &counters.Scan{Table: p.redactor.String(scans[0].Table), Filter: p.quotable(scans[0].Filter)}
}

// compareCosts keeps the statements that head adds the most calls of, and the most time to.
func compareCosts(base, head map[string]counters.Cost) *Queries {
	var onBase, onHead counters.Cost
	for _, c := range base {
		onBase = onBase.Plus(c, 1)
	}
	var statements []Statement
	for _, text := range slices.Sorted(maps.Keys(head)) {
		onHead = onHead.Plus(head[text], 1)
		statements = append(statements, statementOf(text, base[text], head[text]))
	}
	total := statementOf("", onBase, onHead)
	queries := &Queries{Calls: total.Calls, MS: total.MS, Rows: total.Rows, Blocks: total.Blocks}
	for _, added := range []func(Statement) float64{
		func(s Statement) float64 { return s.Calls.Added() },
		func(s Statement) float64 { return s.MS.Added() },
		func(s Statement) float64 { return s.Blocks.Added() },
	} {
		slices.SortStableFunc(statements, func(a, b Statement) int { return cmp.Compare(added(b), added(a)) })
		if len(statements) > 0 && added(statements[0]) > 0 {
			queries.Statements, statements = append(queries.Statements, statements[0]), statements[1:]
		}
	}
	return queries
}

func statementOf(text string, base, head counters.Cost) Statement {
	return Statement{
		Text: text, Calls: Pair{base.Calls, head.Calls}, MS: Pair{base.MS, head.MS},
		Rows: Pair{base.Rows, head.Rows}, Blocks: Pair{base.Examined, head.Examined},
	}
}

// logged compares the SQL that the sides logged in the endpoint's rounds. It is nil when head logged none.
func logged(base, head map[string]logs.Logged, e *Endpoint) *Queries {
	if e.Requests.Base == 0 || e.Requests.Head == 0 {
		return nil
	}
	onBase, onHead := map[string]counters.Cost{}, map[string]counters.Cost{}
	for text, l := range base {
		onBase[text] = counters.Cost{Calls: l.ByEndpoint[e.Name] / e.Requests.Base}
	}
	for text, l := range head {
		// Buffered output lands in other endpoints' rounds, so a rise has to show in the whole run too.
		if l.Total < 1.1*base[text].Total {
			onHead[text] = onBase[text]
		} else {
			onHead[text] = counters.Cost{Calls: l.ByEndpoint[e.Name] / e.Requests.Head}
		}
	}
	queries := compareCosts(onBase, onHead)
	// A side that logs no SQL may still run it.
	if queries.Calls.Head < 0.5 || len(base) == 0 && queries.Calls.Head < 5 {
		return nil
	}
	for i := range queries.Statements {
		queries.Statements[i].Text = sqltext.Shorten(queries.Statements[i].Text)
	}
	return queries
}

func (p *Probe) connections(r *record) *Connections {
	const fewestLooks = 4
	base, head := r.base.database, r.head.database
	if len(head.connections) == 0 {
		return nil
	}
	c := &Connections{Used: Pair{stats.Median(base.connections), stats.Median(head.connections)}}
	onBase, onHead := base.activity, head.activity
	if c.Watched = onHead.looks >= fewestLooks; c.Watched {
		c.Held = Pair{onBase.held / max(onBase.looks, 1), onHead.held / onHead.looks}
		c.Waiting = Pair{onBase.waiting / max(onBase.looks, 1), onHead.waiting / onHead.looks}
		c.Waiter = p.quotable(onHead.waiter)
	}
	return c
}
