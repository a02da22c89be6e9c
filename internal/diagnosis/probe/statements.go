package probe

import (
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

// cost is what a statement has cost.
type cost struct{ calls, ms, rows, blocks float64 }

func (c cost) plus(other cost, times float64) cost {
	return cost{c.calls + times*other.calls, c.ms + times*other.ms, c.rows + times*other.rows, c.blocks + times*other.blocks}
}

// readCosts leaves out the statements' texts, which Postgres would have to read from a file.
func (d *database) readCosts(ctx context.Context) (map[int64]cost, error) {
	costs := map[int64]cost{}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if d.uncounted {
		if err := d.conn.Ping(ctx); err != nil {
			return nil, err
		}
		return costs, nil
	}
	rows, _ := d.conn.Query(ctx, `SELECT queryid, calls, total_exec_time, rows, shared_blks_hit + shared_blks_read + temp_blks_read
		FROM pg_stat_statements(false) WHERE queryid IS NOT NULL`) // ForEachRow reports the error.
	var id int64
	var c cost
	_, err := pgx.ForEachRow(rows, []any{&id, &c.calls, &c.ms, &c.rows, &c.blocks}, func() error {
		costs[id] = costs[id].plus(c, 1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return costs, nil
}

// ranSince gives, by their text, the cost of the queries that have run since the earlier reading.
func (d *database) ranSince(ctx context.Context, earlier map[int64]cost) (map[string]cost, error) {
	costs, err := d.readCosts(ctx)
	if err != nil {
		return nil, err
	}
	var unknown []int64
	for id, c := range costs {
		if costs[id] = c.plus(earlier[id], -1); costs[id].calls <= 0 {
			delete(costs, id)
		} else if _, known := d.texts[id]; !known {
			unknown = append(unknown, id)
		}
	}
	if err := d.learnTexts(ctx, unknown); err != nil {
		return nil, err
	}
	ran := map[string]cost{}
	for id, c := range costs {
		if text := d.texts[id]; text != "" {
			ran[text] = ran[text].plus(c, 1)
		}
	}
	return ran, nil
}

// housekeeping is what drivers and pools send around the queries, and an empty ping.
var housekeeping = regexp.MustCompile(`(?i)^\s*((begin|start|commit|end|rollback|abort|savepoint|release|set|reset|show|discard|deallocate|unlisten|close)\b|(select \$?1)?;?\s*$)`)

func (d *database) learnTexts(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	rows, _ := d.conn.Query(ctx, "SELECT queryid, left(coalesce(query, ''), 8000) FROM pg_stat_statements(true) WHERE queryid = ANY($1)", ids)
	var id int64
	var text string
	_, err := pgx.ForEachRow(rows, []any{&id, &text}, func() error {
		if housekeeping.MatchString(text) {
			text = ""
		}
		d.texts[id] = strings.TrimSpace(text)
		return nil
	})
	return err
}
