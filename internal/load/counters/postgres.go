package counters

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// ErrNoStatements says that Postgres cannot count.
var ErrNoStatements = errors.New("this Postgres lacks the extension pg_stat_statements, which its contrib package has")

// Postgres reads pg_stat_statements. It costs the service nothing, so it also serves in timed rounds.
type Postgres struct {
	conn *pgx.Conn
	// known has the statements by Postgres's id for them, whose text it would have to read from a file each time.
	known  map[int64]knownStatement
	before postgresReading
}

type knownStatement struct{ sql, fingerprint string }

type postgresReading struct {
	costs map[int64]Cost
	// transactions is the id of the next one to write.
	transactions float64
}

// NewPostgres reads over a superuser's connection, whose own statements it leaves out.
func NewPostgres(ctx context.Context, conn *pgx.Conn) (*Postgres, error) {
	// Forgetting the migrations' statements keeps each reading short.
	_, err := conn.Exec(ctx, "SET pg_stat_statements.track = 'none'; SELECT pg_stat_statements_reset()")
	if err != nil && !conn.IsClosed() {
		return nil, ErrNoStatements
	}
	if err != nil {
		return nil, err
	}
	return &Postgres{conn: conn, known: map[int64]knownStatement{}}, nil
}

// Begin starts a span.
func (p *Postgres) Begin(ctx context.Context) (err error) {
	p.before, err = p.read(ctx)
	return err
}

// End gives what has run since Begin.
func (p *Postgres) End(ctx context.Context) (Usage, error) {
	after, err := p.read(ctx)
	if err != nil {
		return Usage{}, err
	}
	ran := map[int64]Cost{}
	var unknown []int64
	for id, cost := range after.costs {
		if cost = cost.Plus(p.before.costs[id], -1); cost.Calls > 0 {
			ran[id] = cost
			if _, ok := p.known[id]; !ok {
				unknown = append(unknown, id)
			}
		}
	}
	if err := p.learn(ctx, unknown); err != nil {
		return Usage{}, err
	}
	usage := Usage{Commits: after.transactions - p.before.transactions}
	for id, cost := range ran {
		switch s := p.known[id]; {
		case sqltext.Verb(s.fingerprint) == "savepoint":
			// A savepoint that writes takes an id too, and commits nothing.
			usage.Commits = max(usage.Commits-cost.Calls, 0)
		case !housekeeping.MatchString(s.fingerprint):
			usage.Add(s.fingerprint, Statement{Cost: cost, Example: Call{SQL: s.sql}})
		}
	}
	return usage, nil
}

func (p *Postgres) read(ctx context.Context) (postgresReading, error) {
	reading := postgresReading{costs: map[int64]Cost{}}
	rows, _ := p.conn.Query(ctx, `SELECT (SELECT txid_snapshot_xmax(txid_current_snapshot())), queryid,
			calls, total_exec_time, rows, shared_blks_hit + shared_blks_read + temp_blks_read
		FROM (SELECT) always LEFT JOIN pg_stat_statements(false) ON true`) // ForEachRow reports the error.
	var id *int64
	var calls, ms, returned, blocks *float64
	_, err := pgx.ForEachRow(rows, []any{&reading.transactions, &id, &calls, &ms, &returned, &blocks}, func() error {
		if id != nil {
			reading.costs[*id] = reading.costs[*id].Plus(Cost{*calls, *ms, *returned, *blocks}, 1)
		}
		return nil
	})
	if err != nil {
		return postgresReading{}, fmt.Errorf("read pg_stat_statements: %w", err)
	}
	return reading, nil
}

func (p *Postgres) learn(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	rows, _ := p.conn.Query(ctx, "SELECT queryid, left(coalesce(query, ''), 200000) FROM pg_stat_statements(true) WHERE queryid = ANY($1)", ids)
	var id int64
	var sql string
	_, err := pgx.ForEachRow(rows, []any{&id, &sql}, func() error {
		p.known[id] = knownStatement{sql, sqltext.Fingerprint(sql)}
		return nil
	})
	return err
}

// Busy includes the sessions inside a transaction, since a prepared statement is recorded only at the next one.
func (p *Postgres) Busy(ctx context.Context) ([]int64, error) {
	rows, _ := p.conn.Query(ctx, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()")
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// Close ends the connection.
func (p *Postgres) Close(ctx context.Context) { _ = p.conn.Close(ctx) }
