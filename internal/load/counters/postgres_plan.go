package counters

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// planSettings leave a scan in the plan only where no index can serve, and not where the planner
// merely prefers it for a table of this size.
const planSettings = `BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL lock_timeout = '50ms';
	SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`

type planNode struct {
	Type      string     `json:"Node Type"`
	Table     string     `json:"Relation Name"`
	Filter    string     `json:"Filter"`
	IndexCond string     `json:"Index Cond"`
	Cost      float64    `json:"Total Cost"`
	Children  []planNode `json:"Plans"`
}

// Scans plans the call without running it, and lists the costliest scan first. It is not ok when the
// text cannot be planned, as happens where a parameter stands for a keyword's constant.
func (p *Postgres) Scans(ctx context.Context, call Call) (scans []Scan, ok bool) {
	if _, err := p.conn.Exec(ctx, planSettings); err != nil {
		return nil, false
	}
	defer p.conn.Exec(ctx, "ROLLBACK") //nolint:errcheck // A connection that broke plans nothing more.
	// This protocol takes one statement only, whatever the text holds.
	run := func(sql string) ([][][]byte, error) {
		result := p.conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
		return result.Rows, result.Err
	}
	name := "planned_" + rand.Text()
	if _, err := run("PREPARE " + name + " AS " + call.SQL); err != nil {
		return nil, false
	}
	rows, err := run("EXPLAIN (FORMAT JSON) EXECUTE " + name + nullsFor(call.SQL))
	var plans []struct{ Plan planNode }
	if err != nil || len(rows) == 0 || json.Unmarshal(rows[0][0], &plans) != nil || len(plans) == 0 {
		return nil, false
	}
	nodes := plans[0].Plan.scans()
	slices.SortStableFunc(nodes, func(a, b planNode) int { return cmp.Compare(b.Cost, a.Cost) })
	for _, node := range nodes {
		scans = append(scans, Scan{Table: node.Table, Filter: sqltext.Fingerprint(node.Filter)})
	}
	return scans, true
}

func nullsFor(sql string) string {
	count := 0
	for _, t := range sqltext.Tokenize(sql) {
		if number, err := strconv.ParseUint(strings.TrimPrefix(t.Text, "$"), 10, 16); err == nil && t.Kind == sqltext.Parameter {
			count = max(count, int(number))
		}
	}
	if count == 0 {
		return ""
	}
	return "(NULL" + strings.Repeat(", NULL", count-1) + ")"
}

// scans includes a walk along a whole index, taken for its order, that tests every row.
func (n planNode) scans() []planNode {
	var found []planNode
	if n.Type == "Seq Scan" || strings.HasPrefix(n.Type, "Index ") && n.IndexCond == "" && n.Filter != "" {
		found = append(found, n)
	}
	for _, child := range n.Children {
		found = append(found, child.scans()...)
	}
	return found
}
