package probe

import (
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// Scan is a statement's reading of a whole table.
type Scan struct {
	Table string `json:"table"`
	// Filter is the condition that an index could have served.
	Filter string `json:"filter,omitempty"`
}

type planNode struct {
	Type     string     `json:"Node Type"`
	Table    string     `json:"Relation Name"`
	Filter   string     `json:"Filter"`
	Cost     float64    `json:"Total Cost"`
	Children []planNode `json:"Plans"`
}

var parameter = regexp.MustCompile(`\$(\d+)`)

// costliestScan plans the statement without running it, and is nil when the plan scans no table. It
// is not ok when the text cannot be planned, as happens where a parameter stands for a keyword's constant.
func (d *database) costliestScan(ctx context.Context, statement string) (scan *Scan, ok bool) {
	if d == nil || d.conn == nil {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if _, err := d.conn.Exec(ctx, "BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL lock_timeout = '50ms'"); err != nil {
		return nil, false
	}
	defer d.conn.Exec(ctx, "ROLLBACK") //nolint:errcheck // A connection that broke plans nothing more.
	// This protocol takes one statement only, whatever the text holds.
	run := func(sql string) ([][][]byte, error) {
		result := d.conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
		return result.Rows, result.Err
	}
	d.planned++
	name := "planned_" + strconv.Itoa(d.planned)
	if _, err := run("PREPARE " + name + " AS " + statement); err != nil {
		return nil, false
	}
	rows, err := run("EXPLAIN (FORMAT JSON) EXECUTE " + name + nullsFor(statement))
	var plans []struct{ Plan planNode }
	if err != nil || len(rows) == 0 || json.Unmarshal(rows[0][0], &plans) != nil || len(plans) == 0 {
		return nil, false
	}
	if node := plans[0].Plan.costliestScan(); node.Table != "" {
		return &Scan{Table: node.Table, Filter: node.Filter}, true
	}
	return nil, true
}

func nullsFor(statement string) string {
	count := 0
	for _, match := range parameter.FindAllStringSubmatch(statement, -1) {
		number, _ := strconv.ParseUint(match[1], 10, 16)
		count = max(count, int(number))
	}
	if count == 0 {
		return ""
	}
	return "(NULL" + strings.Repeat(", NULL", count-1) + ")"
}

func (n planNode) costliestScan() planNode {
	var costliest planNode
	if n.Type == "Seq Scan" {
		costliest = n
	}
	for _, child := range n.Children {
		if scan := child.costliestScan(); scan.Cost > costliest.Cost {
			costliest = scan
		}
	}
	return costliest
}
