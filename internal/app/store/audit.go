package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Auditor reads runs and their journals. Unlike a Store it writes and migrates nothing, so a
// read-only role will do, and a newer program cannot upgrade the database under an older server.
type Auditor struct{ conn *pgx.Conn }

// AuditedRun is a run's row, as an audit needs it.
type AuditedRun struct {
	ID         string
	Repository string
	Number     int
	Status     Status
	Verdict    report.Verdict
	Head       string
	CreatedAt  time.Time
	// JournalLength is zero where the server did not note the journal's end.
	JournalLength int
	JournalHash   []byte
}

// OpenAuditor connects.
func OpenAuditor(ctx context.Context, url string) (*Auditor, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message can quote the password.
		return nil, errors.New("the database URL is not valid; its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Auditor{conn}, nil
}

// Close disconnects.
func (a *Auditor) Close() { _ = a.conn.Close(context.Background()) }

// Runs lists the runs whose ids begin with prefix, newest first. A limit of zero lists all.
func (a *Auditor) Runs(ctx context.Context, prefix string, limit int) ([]AuditedRun, error) {
	const undefinedTable, undefinedColumn = "42P01", "42703"
	runs, err := a.runs(ctx, `r.journal_length, r.journal_hash`, prefix, limit)
	if sqlState(err) == undefinedColumn {
		runs, err = a.runs(ctx, `0, NULL::bytea`, prefix, limit)
	}
	if sqlState(err) == undefinedTable {
		return nil, nil
	}
	return runs, err
}

func (a *Auditor) runs(ctx context.Context, anchorColumns, prefix string, limit int) ([]AuditedRun, error) {
	rows, err := a.conn.Query(ctx, `
		SELECT r.id::text, p.repository, coalesce(p.number, 0), r.status, r.verdict, r.head_sha, r.created_at, `+anchorColumns+`
		FROM runs r JOIN pulls p ON p.id = r.pull_id
		WHERE starts_with(r.id::text, lower($1)) ORDER BY r.created_at DESC LIMIT nullif($2::bigint, 0)`, prefix, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AuditedRun])
}

// Records returns a run's journal in order.
func (a *Auditor) Records(ctx context.Context, runID string) ([]pipeline.Record, error) {
	rows, err := a.conn.Query(ctx, `SELECT seq, entry, hash FROM journal WHERE run_id = $1 ORDER BY seq`, runID)
	if err != nil {
		return nil, fmt.Errorf("reading the journal of run %s: %w", runID, err)
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[pipeline.Record])
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
