package probe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
)

// counted compares what Postgres counted. rank is the endpoint's among the regressed, or negative.
func (p *Probe) counted(r *record, rank int) *Queries {
	base, head := &r.base.database, &r.head.database
	if base.requests == 0 || head.requests == 0 || p.head.database.uncounted {
		return nil
	}
	onBase, _ := p.perRequest(base)
	onHead, raw := p.perRequest(head)
	queries := compareCosts(onBase, onHead)
	queries.BlockTrend = r.head.trend(func(r round) (float64, bool) { return r.blocks / r.requests, r.counted && r.requests > 0 })
	if rank < 0 {
		queries.Statements = nil
	}
	for i := range queries.Statements {
		s := &queries.Statements[i]
		if rank < 3 && s.Blocks.Head > 2*s.Blocks.Base {
			s.Scan = p.newScan(raw[s.Text], s.Calls.Base > 0)
		}
		s.Text = shorten(s.Text)
	}
	return queries
}

// perRequest joins the statements that differ only in their values, and gives one's own text for each.
func (p *Probe) perRequest(tally *databaseTally) (costs map[string]cost, raw map[string]string) {
	costs, raw = map[string]cost{}, map[string]string{}
	for text, c := range tally.statements {
		normal := p.normalize(text)
		costs[normal], raw[normal] = costs[normal].plus(c, 1/tally.requests), text
	}
	return costs, raw
}

func (p *Probe) normalize(statement string) string {
	return logs.Normalize(p.redactor.String(statement))
}

func (p *Probe) newScan(statement string, baseRunsIt bool) *Scan {
	scan, _ := p.head.database.costliestScan(p.ctx, statement)
	if scan == nil {
		return nil
	}
	if baseRunsIt {
		if earlier, ok := p.base.database.costliestScan(p.ctx, statement); !ok || earlier != nil && earlier.Table == scan.Table {
			return nil
		}
	}
	return &Scan{Table: p.redactor.String(scan.Table), Filter: shorten(p.normalize(scan.Filter))}
}

// compareCosts keeps the statements that head adds the most calls of, and the most time to.
func compareCosts(base, head map[string]cost) *Queries {
	var onBase, onHead cost
	for _, c := range base {
		onBase = onBase.plus(c, 1)
	}
	var statements []Statement
	for _, text := range slices.Sorted(maps.Keys(head)) {
		onHead = onHead.plus(head[text], 1)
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

func statementOf(text string, base, head cost) Statement {
	return Statement{
		Text: text, Calls: Pair{base.calls, head.calls}, MS: Pair{base.ms, head.ms},
		Rows: Pair{base.rows, head.rows}, Blocks: Pair{base.blocks, head.blocks},
	}
}

// shorten drops the middle of a long statement, since its table and its condition come last.
func shorten(statement string) string {
	const start, end = 60, 140
	letters := []rune(statement)
	if len(letters) <= start+end {
		return statement
	}
	return string(letters[:start]) + " … " + string(letters[len(letters)-end:])
}

// logged compares the SQL that the sides logged in the endpoint's rounds. It is nil when head logged none.
func logged(base, head map[string]logs.Logged, e *Endpoint) *Queries {
	if e.Requests.Base == 0 || e.Requests.Head == 0 {
		return nil
	}
	onBase, onHead := map[string]cost{}, map[string]cost{}
	for text, l := range base {
		onBase[text] = cost{calls: l.ByEndpoint[e.Name] / e.Requests.Base}
	}
	for text, l := range head {
		// Buffered output lands in other endpoints' rounds, so a rise has to show in the whole run too.
		if l.Total < 1.1*base[text].Total {
			onHead[text] = onBase[text]
		} else {
			onHead[text] = cost{calls: l.ByEndpoint[e.Name] / e.Requests.Head}
		}
	}
	queries := compareCosts(onBase, onHead)
	// A side that logs no SQL may still run it.
	if queries.Calls.Head < 0.5 || len(base) == 0 && queries.Calls.Head < 5 {
		return nil
	}
	for i := range queries.Statements {
		queries.Statements[i].Text = shorten(queries.Statements[i].Text)
	}
	return queries
}

func (p *Probe) connections(r *record) *Connections {
	const fewestLooks = 4
	base, head := r.base.database, r.head.database
	if len(head.connections) == 0 {
		return nil
	}
	c := &Connections{Used: Pair{median(base.connections), median(head.connections)}}
	onBase, onHead := base.activity, head.activity
	if c.Watched = onHead.looks >= fewestLooks; c.Watched {
		c.Held = Pair{onBase.held / max(onBase.looks, 1), onHead.held / onHead.looks}
		c.Waiting = Pair{onBase.waiting / max(onBase.looks, 1), onHead.waiting / onHead.looks}
		c.Waiter = shorten(p.normalize(onHead.waiter))
	}
	return c
}
