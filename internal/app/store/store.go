// Package store is the server's memory: deliveries, runs, journals and the jobs that go with
// them. A change and the job that it calls for are always written in one transaction.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/migrations"
)

// minPoolSize leaves room for queries while every triage and publish job holds a lock's connection.
const minPoolSize = 2*JobsPerQueue + 8

const intakePoolSize = 8

// A server that is frozen or cut off never ends its transactions, so Postgres does it after these times.
const (
	transactionPatience = "15s"
	lockPatience        = "60s"
)

// Store is a migrated database, with one part for each job.
type Store struct {
	*database
	Deliveries  Deliveries
	Requests    Requests
	Pulls       Pulls
	Queue       Queue
	Runs        Runs
	Outbox      Outbox
	Errands     Errands
	Deployments Deployments
	Upkeep      Upkeep
	Removals    Removals
	Sweeps      Sweeps
}

// database holds the connections that the parts share.
type database struct {
	pool *pgxpool.Pool
	// intake is for deliveries alone, so that none waits behind a backlog of jobs.
	intake *pgxpool.Pool
	flood  floodMeter
	jobs   *river.Client[pgx.Tx]
}

// Open connects and migrates.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message can quote the password.
		return nil, errors.New("the database URL is not valid; its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.MaxConns = max(config.MaxConns, minPoolSize)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', $1, false)`, transactionPatience)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to Postgres: %w", err)
	}
	config = config.Copy()
	config.MaxConns = intakePoolSize
	intake, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("connecting to Postgres: %w", err)
	}
	db := &database{pool: pool, intake: intake}
	store := &Store{db, Deliveries{db}, Requests{db}, Pulls{db}, Queue{db}, Runs{db}, Outbox{db}, Errands{db}, Deployments{db}, Upkeep{db}, Removals{db}, Sweeps{db}}
	if err = migrations.Apply(ctx, pool); err == nil {
		store.jobs, err = store.NewJobClient(&river.Config{Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	return store, nil
}

// Close waits for queries under way and disconnects.
func (s *Store) Close() {
	s.intake.Close()
	s.pool.Close()
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// NewJobClient returns a River client on this database.
func (s *Store) NewJobClient(config *river.Config) (*river.Client[pgx.Tx], error) {
	return river.NewClient(riverpgxv5.New(s.pool), config)
}

// Exclusively calls work while no other server does the same job for the pull request. River's
// unique jobs will not do: they drop a job that is inserted while its twin runs. The lock goes with
// its connection, so work calls stillHeld before doing what cannot be done twice.
func (s *Store) Exclusively(ctx context.Context, job string, pullID int64, work func(stillHeld func() error) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', $3, true), pg_advisory_xact_lock(hashtextextended($1, $2))`,
			job, pullID, lockPatience)
		if err != nil {
			return fmt.Errorf("locking the pull request: %w", err)
		}
		return work(func() error {
			if _, err := tx.Exec(ctx, `SELECT`); err != nil {
				return fmt.Errorf("the lock on the pull request was lost: %w", err)
			}
			return nil
		})
	})
}

// change runs write in a transaction that also has GitHub brought up to date.
func (db *database) change(ctx context.Context, pullID int64, write func(pgx.Tx) error) error {
	return db.changeWith(ctx, PublishJob{PullID: pullID}, write)
}

// changeSoon lets changes in quick succession share one write to GitHub.
func (db *database) changeSoon(ctx context.Context, pullID int64, write func(pgx.Tx) error) error {
	return db.changeWith(ctx, PublishJob{PullID: pullID, MinorAt: time.Now()}, write)
}

func (db *database) changeWith(ctx context.Context, publish PublishJob, write func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		if err := db.markChanged(ctx, tx, publish); err != nil {
			return err
		}
		return write(tx)
	})
}

func (db *database) markChanged(ctx context.Context, tx pgx.Tx, publish PublishJob) error {
	_, err := tx.Exec(ctx, `UPDATE pulls SET version = version + 1, changed_at = now(), nudged_at = now() WHERE id = $1`, publish.PullID)
	if err != nil {
		return err
	}
	_, err = db.jobs.InsertTx(ctx, tx, publish, nil)
	return err
}

// optional turns a missing row into ok == false.
func optional[T any](value T, err error) (_ T, ok bool, _ error) {
	if errors.Is(err, pgx.ErrNoRows) {
		return value, false, nil
	}
	return value, err == nil, err
}

// Memory returns the memory of the repository with GitHub's id.
func (s *Store) Memory(repositoryID int64) *memory.Store {
	return memory.InPostgres(s.pool, repositoryID)
}

// LinkKey returns the key that signs links to pages.
func (s *Store) LinkKey(ctx context.Context) (key []byte, err error) {
	err = s.pool.QueryRow(ctx, `SELECT key FROM link_key`).Scan(&key)
	return key, err
}
