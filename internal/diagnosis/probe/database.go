package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/loadgate/loadgate/internal/load/counters"
)

// mostFailures is when the probe stops asking a database.
const mostFailures = 6

// queryPatience bounds each wait for the database.
var queryPatience = 2 * time.Second

// database watches a side's Postgres over a connection of its own.
type database struct {
	connect func(context.Context) (*pgx.Conn, error)
	conn    *pgx.Conn
	// statements is nil while there is no connection, and where Postgres lacks pg_stat_statements.
	statements *counters.Postgres
	// absent means that the side has no Postgres, reached that it has answered, and uncounted that it lacks the extension.
	absent, reached, uncounted bool
	failures                   int
	err                        error

	began time.Time
	// sampler is nil unless a round has begun well.
	sampler *sampler
}

// databaseTally adds up one endpoint's rounds on one side.
type databaseTally struct {
	requests float64
	counters.Usage
	// connections holds, for each round, how many were used in it.
	connections []float64
	activity    activity
}

// begin reads the counters before a round. It tries twice, since a restart ends the connection.
func (d *database) begin(ctx context.Context, warmup bool) {
	for range 2 {
		if !d.open(ctx) {
			return
		}
		read := d.conn.Ping
		if d.statements != nil {
			read = d.statements.Begin
		}
		if d.try(ctx, read) {
			d.began, d.sampler = time.Now(), startSampler(ctx, d.conn, warmup)
			return
		}
	}
}

func (d *database) open(ctx context.Context) bool {
	if d.conn != nil || d.absent || d.failures >= mostFailures {
		return d.conn != nil
	}
	return d.try(ctx, func(ctx context.Context) (err error) {
		if d.conn, err = d.connect(ctx); d.conn == nil {
			d.absent = err == nil
			return err
		}
		d.statements, err = counters.NewPostgres(ctx, d.conn)
		if d.reached, d.uncounted = true, errors.Is(err, counters.ErrNoStatements); d.uncounted {
			return nil
		}
		return err
	}) && !d.absent
}

// try drops the connection when the work fails. A time-out counts as three failures, since each
// takes from the time to measure.
func (d *database) try(ctx context.Context, work func(context.Context) error) bool {
	limited, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if d.err = work(limited); d.err == nil {
		return true
	}
	d.failures++
	if pgconn.Timeout(d.err) || errors.Is(d.err, context.DeadlineExceeded) {
		d.failures += 2
	}
	d.close(ctx)
	return false
}

// end adds the round to the tally, and returns the blocks that it read.
func (d *database) end(ctx context.Context, requests float64, tally *databaseTally) (blocks float64, ok bool) {
	if d.sampler == nil {
		return 0, false
	}
	tally.activity.add(d.sampler.stop())
	d.sampler = nil
	var ran counters.Usage
	var connections float64
	if !d.try(ctx, func(ctx context.Context) (err error) {
		if d.statements != nil {
			ran, err = d.statements.End(ctx)
		}
		return errors.Join(err, d.conn.QueryRow(ctx, "SELECT count(*)"+fromClients+" AND (state <> 'idle' OR state_change >= $1)", d.began).Scan(&connections))
	}) {
		return 0, false
	}
	tally.requests += requests
	tally.connections = append(tally.connections, connections)
	for fingerprint, s := range ran.Statements {
		tally.Add(fingerprint, s)
		blocks += s.Examined
	}
	return blocks, true
}

// scans is not ok when the call cannot be planned.
func (d *database) scans(ctx context.Context, call counters.Call) (scans []counters.Scan, ok bool) {
	if d == nil || d.statements == nil {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	return d.statements.Scans(ctx, call)
}

// problem is a clause that says why the database gave less than it should, or is empty.
func (d *database) problem() string {
	switch {
	case d == nil || d.absent:
		return ""
	case d.failures >= mostFailures:
		return fmt.Sprintf("its statistics could not be read (%v)", d.err)
	case d.uncounted:
		return counters.ErrNoStatements.Error() + ", so queries were not counted"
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
		d.conn, d.statements = nil, nil
	}
}
