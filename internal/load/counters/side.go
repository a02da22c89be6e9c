package counters

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/load/data"
)

// patience bounds each reading of a side's counters.
const patience = 30 * time.Second

// Subject is a running side.
type Subject struct {
	// Databases are those that the run made for it: one server, or any number of SQLite files.
	Databases []data.Database
	// ConnectPostgres gives a superuser's connection on which pg_stat_statements can be read.
	ConnectPostgres func(context.Context) (*pgx.Conn, error)
	// StatementLog is where its hooks log. It is empty when it has none.
	StatementLog string
}

// Tally is what was counted on one side, at one size of data.
type Tally struct {
	Kind    data.Kind
	Catalog data.Catalog
	// Work is by the operation's index, and lacks those that did not succeed on both sides.
	Work map[int]Work
	// Queried says that the side was seen to send its database a statement.
	Queried bool
	// Err is why the counters could not be read, or stopped being.
	Err error
}

// seen is false where no hook ran. A SQLite file is known only because the service opened it, so silence
// there cannot mean that it is unused.
func (t Tally) seen() bool { return t.Kind != data.SQLite || t.Queried }

// side counts on one Subject.
type side struct {
	Tally
	// meter is nil once Err is set, and where statements cannot be seen.
	meter meter
	// latest is what the last span showed.
	latest Usage
	// neverIdle has the sessions that are not waited for again.
	neverIdle []int64
	// plans remembers each statement's scans.
	plans map[string][]Scan
}

func openSide(ctx context.Context, subject Subject) *side {
	s := &side{Tally: Tally{Kind: subject.Databases[0].Kind, Work: map[int]Work{}}, plans: map[string][]Scan{}}
	for _, database := range subject.Databases {
		catalog, err := database.Catalog(ctx)
		if s.Err = err; err != nil {
			return s
		}
		s.Catalog.Tables = append(s.Catalog.Tables, catalog.Tables...)
	}
	if opened, err := openMeter(ctx, subject); err != nil {
		s.Err = err
	} else {
		s.meter = opened
	}
	return s
}

func openMeter(ctx context.Context, subject Subject) (meter, error) {
	switch database := subject.Databases[0]; {
	case database.Kind == data.MySQL:
		return newMySQL(ctx, database.DB)
	case database.Kind == data.SQLite && subject.StatementLog == "":
		return nil, nil //nolint:nilnil // With no hook there is nothing to read, and the replies are still compared.
	case database.Kind == data.SQLite:
		return newSQLite(ctx, subject.Databases, subject.StatementLog)
	}
	conn, err := subject.ConnectPostgres(ctx)
	if err != nil {
		return nil, err
	}
	postgres, err := NewPostgres(ctx, conn)
	if err != nil {
		_ = conn.Close(ctx)
	}
	return postgres, err
}

// use gives up on the meter at its first error.
func (s *side) use(ctx context.Context, read func(context.Context) error) {
	if s.meter == nil {
		return
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.Err = read(limited); s.Err != nil {
		s.close(ctx)
	}
}

func (s *side) begin(ctx context.Context) {
	s.latest = Usage{}
	s.use(ctx, func(ctx context.Context) error { return s.meter.Begin(ctx) })
}

// awaitIdle lets the database record the statements whose results it has just sent.
func (s *side) awaitIdle(ctx context.Context) error {
	for deadline := time.Now().Add(500 * time.Millisecond); ; time.Sleep(time.Millisecond) {
		busy, err := s.meter.Busy(ctx)
		busy = slices.DeleteFunc(busy, func(session int64) bool { return slices.Contains(s.neverIdle, session) })
		if err != nil || len(busy) == 0 || time.Now().After(deadline) {
			s.neverIdle = append(s.neverIdle, busy...)
			return err
		}
	}
}

func (s *side) end(ctx context.Context) {
	s.use(ctx, s.awaitIdle)
	s.use(ctx, func(ctx context.Context) (err error) {
		s.latest, err = s.meter.End(ctx)
		return err
	})
	s.Queried = s.Queried || len(s.latest.Statements) > 0
}

// keep stores an operation's work, with the plans of the statements that read enough to hide a scan.
func (s *side) keep(ctx context.Context, operation int, work Work) {
	work.Scans = map[string][]Scan{}
	for fingerprint, statement := range work.Statements {
		if _, planned := s.plans[fingerprint]; !planned && statement.Examined >= marginsFor(s.Kind).scan {
			s.use(ctx, func(ctx context.Context) error {
				s.plans[fingerprint], _ = s.meter.Scans(ctx, statement.Example)
				return nil
			})
		}
		work.Scans[fingerprint] = s.plans[fingerprint]
	}
	s.Work[operation] = work
}

// close works after the run's context has ended too, or a slow log would stay on.
func (s *side) close(ctx context.Context) {
	if s.meter != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		s.meter.Close(ctx)
		s.meter = nil
	}
}
