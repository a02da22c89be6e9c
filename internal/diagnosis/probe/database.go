package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const mostFailures = 6

// queryPatience bounds each wait for the database.
var queryPatience = 2 * time.Second

// database reads a side's Postgres statistics over a connection of its own.
type database struct {
	connect func(context.Context) (*pgx.Conn, error)
	conn    *pgx.Conn
	// absent means that the side has no database, and uncounted that it lacks pg_stat_statements.
	absent, uncounted bool
	failures          int
	err               error

	texts map[int64]string
	// before is nil unless a round has begun well.
	before  map[int64]cost
	began   time.Time
	sampler *sampler
	// planned numbers the prepared statements.
	planned int
}

// databaseTally adds up one endpoint's rounds on one side.
type databaseTally struct {
	requests   float64
	statements map[string]cost
	// connections holds, for each round, how many were used in it.
	connections []float64
	activity    activity
}

// begin reads the counters before a round. A restart has ended the connection, so it tries twice.
func (d *database) begin(ctx context.Context, warmup bool) {
	d.before = nil
	for range 2 {
		if d.before != nil || !d.open(ctx) {
			break
		}
		d.before, d.err = d.readCosts(ctx)
		d.dropIfBroken(ctx)
	}
	if d.before != nil {
		d.began, d.sampler = time.Now(), startSampler(ctx, d.conn, warmup)
	}
}

func (d *database) open(ctx context.Context) bool {
	if d.conn != nil || d.absent || d.failures >= mostFailures {
		return d.conn != nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if d.conn, d.err = d.connect(ctx); d.err != nil {
		d.conn = nil
		d.fail()
		return false
	}
	if d.absent = d.conn == nil; d.absent {
		return false
	}
	// Forgetting the migrations' statements keeps each reading short.
	_, err := d.conn.Exec(ctx, "SET pg_stat_statements.track = 'none'; SELECT pg_stat_statements_reset()")
	if err != nil && d.conn.IsClosed() {
		// No answer does not show that the extension is missing.
		d.err = err
		d.dropIfBroken(ctx)
		return false
	}
	d.uncounted, d.texts = err != nil, map[int64]string{}
	return true
}

func (d *database) dropIfBroken(ctx context.Context) {
	if d.err != nil {
		d.fail()
		d.close(ctx)
	}
}

// fail counts a wait in vain for more than a refusal, since each takes from the time to measure.
func (d *database) fail() {
	d.failures++
	if pgconn.Timeout(d.err) || errors.Is(d.err, context.DeadlineExceeded) {
		d.failures += 2
	}
}

// end adds the round to the tally, and returns the blocks that it read.
func (d *database) end(ctx context.Context, requests float64, tally *databaseTally) (blocks float64, ok bool) {
	if d.before == nil {
		return 0, false
	}
	tally.activity.add(d.sampler.stop())
	d.sampler = nil
	ran, err := d.ranSince(ctx, d.before)
	var connections float64
	if err == nil {
		connections, err = d.usedSince(ctx, d.began)
	}
	if d.err = err; err != nil {
		d.dropIfBroken(ctx)
		return 0, false
	}
	if tally.statements == nil {
		tally.statements = map[string]cost{}
	}
	tally.requests += requests
	tally.connections = append(tally.connections, connections)
	for text, c := range ran {
		tally.statements[text] = tally.statements[text].plus(c, 1)
		blocks += c.blocks
	}
	return blocks, true
}

func (d *database) usedSince(ctx context.Context, began time.Time) (connections float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	err = d.conn.QueryRow(ctx, "SELECT count(*)"+fromClients+" AND (state <> 'idle' OR state_change >= $1)", began).Scan(&connections)
	return connections, err
}

// problem is a clause that says why the database gave less than it should, or is empty.
func (d *database) problem() string {
	switch {
	case d == nil || d.absent:
		return ""
	case d.failures >= mostFailures:
		return fmt.Sprintf("its statistics could not be read (%v)", d.err)
	case d.uncounted:
		return "this Postgres lacks the extension pg_stat_statements, which its contrib package has, so queries were not counted"
	default:
		return ""
	}
}

func (d *database) close(ctx context.Context) {
	if d.sampler != nil {
		d.sampler.stop()
		d.sampler = nil
	}
	if d.conn != nil {
		_ = d.conn.Close(ctx)
		d.conn = nil
	}
}
