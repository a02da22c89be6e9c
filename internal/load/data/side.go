package data

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"
)

// side is one of the databases that get the same rows.
type side struct {
	Database
	// position is that of its side in the list of sides.
	position int
	dialect  dialect
	catalog  Catalog
	seed     uint64
	now      time.Time
	// templates and anchors are by table name.
	templates, anchors map[string][]row
	// conn holds the transaction in which a step's rows are added.
	conn *sql.Conn
}

func (s *side) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *side) begin(ctx context.Context) (err error) {
	if s.conn, err = s.DB.Conn(ctx); err != nil {
		return err
	}
	return s.exec(ctx, s.dialect.begin...)
}

// end drops the connection, with its settings and whatever it has not committed.
func (s *side) end() {
	if s.conn != nil {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
		s.conn = nil
	}
}

// attempt keeps a failure from ending the transaction.
func (s *side) attempt(ctx context.Context, do func() error) error {
	if err := s.exec(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	if err := do(); err != nil {
		return errors.Join(err, s.exec(ctx, "ROLLBACK TO SAVEPOINT attempt", "RELEASE SAVEPOINT attempt"))
	}
	return s.exec(ctx, "RELEASE SAVEPOINT attempt")
}

// batch is the rows of one statement.
type batch struct {
	rows int
	far  bool
}

// batches puts the far rows first, so that a scan does not find the caller's at once.
func (t *table) batches() []batch {
	var batches []batch
	for _, b := range []batch{{t.size.far, true}, {t.size.own(), false}} {
		if b.rows > 0 {
			batches = append(batches, b)
		}
	}
	return batches
}

// selectRows returns the columns that take a value, and a query that gives a row for each n in from.
func (s *side) selectRows(t *table, at place, from string) (columns, query string) {
	var names, values []string
	for _, own := range s.catalog.Table(t.name).Columns {
		if !own.Generated {
			name := s.Kind.Quote(own.Name)
			names, values = append(names, name), append(values, s.cast(s.value(t, t.column(own.Name), at), own)+" AS "+name)
		}
	}
	return strings.Join(names, ", "), "SELECT " + strings.Join(values, ", ") + " FROM " + from
}

func (s *side) insert(ctx context.Context, t *table) error {
	own := s.catalog.Table(t.name)
	if own == nil {
		return nil
	}
	for _, batch := range t.batches() {
		// From the oldest row to the newest, as a service would have written them.
		from := fmt.Sprintf("(SELECT %d - n AS n FROM %s) oldest_first", batch.rows-1, fmt.Sprintf(s.dialect.counter, batch.rows-1))
		columns, query := s.selectRows(t, place{index: "n", far: batch.far}, from)
		if err := s.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) %s %s", own.SQL, columns, s.dialect.overriding, query)); err != nil {
			return err
		}
	}
	for _, r := range t.references {
		// Any other reference is right by construction.
		if r.overlaps() && !r.backward && s.has(r) {
			if err := s.checkParents(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *side) checkParents(ctx context.Context, r *reference) error {
	var set, equal []string
	for i, name := range r.Columns {
		set = append(set, "child."+s.Kind.Quote(name)+" IS NOT NULL")
		equal = append(equal, "child."+s.Kind.Quote(name)+" = parent."+s.Kind.Quote(r.ParentColumns[i]))
	}
	var orphans int
	err := oneRow(ctx, s.conn, fmt.Sprintf("SELECT count(*) FROM %s child WHERE %s AND NOT EXISTS (SELECT 1 FROM %s parent WHERE %s)",
		s.catalog.Table(r.child.name).SQL, strings.Join(set, " AND "), s.catalog.Table(r.parent.name).SQL, strings.Join(equal, " AND ")), &orphans)
	if err == nil && orphans > 0 {
		return fmt.Errorf("its foreign keys share a column, and no row of %s agrees with the others", r.parent.name)
	}
	return err
}

// highest returns the largest whole number in a column.
func (s *side) highest(ctx context.Context, t *table, c *column) int64 {
	own := s.catalog.Table(t.name)
	if own == nil || own.Column(c.Name) == nil {
		return 0
	}
	var text sql.NullString
	var highest int64
	// What is no number counts as 0, and so does a column that cannot be read: the insert will say why.
	_ = oneRow(ctx, s.DB, "SELECT max("+s.Kind.Quote(c.Name)+") FROM "+own.SQL, &text)
	_, _ = fmt.Sscanf(text.String, "%d", &highest)
	return highest
}
