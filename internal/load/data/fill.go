package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Options decide, with the schemas and the rows already there, every value that is written.
type Options struct {
	Seed uint64
	// Now is the time that new rows lead up to.
	Now time.Time
	// Logins are names or addresses that the caller may have in the table of users.
	Logins []string
}

// Size says how many rows a step adds, and where.
type Size struct {
	// Rows is about how many are added in all.
	Rows int
	// Focus names the tables that get most of them. When it is empty all get a share.
	Focus []string
	Restraints
	small bool
}

// Restraints hold the filler back in tables where its rows did the service harm.
type Restraints struct {
	// Limits has the most rows that a table may get.
	Limits map[string]int
	// Plain names the tables whose rows stay as close to the service's own as their keys allow.
	Plain []string
}

// Result is what a step did to each table, sorted by name.
type Result []Filled

type Filled struct {
	Table string
	// Rows is what the table now holds, on the last side that has it.
	Rows  int
	Added int
	// Cloned says that the rows are modelled on the service's own, and not made from the columns' types.
	Cloned bool
	// LeftAlone says what the table holds, when it gets no rows on purpose.
	LeftAlone string
	// Refusal says why it could not be filled.
	Refusal string
}

// Filler adds the same rows to the same database of several sides, whose schemas may differ.
type Filler struct {
	sides []*side
	// tables has parents before their children.
	tables []*table
}

// Prepare reads the schemas, and the rows that will serve as templates. It writes nothing.
func Prepare(ctx context.Context, databases []Database, options Options) (*Filler, error) {
	f := &Filler{}
	for _, database := range databases {
		f.sides = append(f.sides, &side{
			Database: database, dialect: dialects[database.Kind], seed: options.Seed, now: options.Now,
			templates: map[string][]row{}, anchors: map[string][]row{},
		})
	}
	err := f.onEachSide(func(s *side) (err error) {
		if s.catalog, err = s.Catalog(ctx); err != nil {
			return err
		}
		return s.readTemplates(ctx)
	})
	if err != nil {
		return nil, err
	}
	f.tables = mergeTables(f.sides)
	f.findReferences(ctx)
	f.assignRoles(ctx, options.Logins)
	f.tables = sortByParents(f.tables)
	for _, t := range f.tables {
		t.shareTemplates(f.sides)
	}
	return f, ctx.Err()
}

// Small adds a few rows to each table, so that lists have some but fewer than a page.
func (f *Filler) Small(ctx context.Context, restraints Restraints) (Result, error) {
	return f.fill(ctx, Size{Restraints: restraints, small: true})
}

// Large adds the bulk of the rows. It may follow Small, and each may be called once.
func (f *Filler) Large(ctx context.Context, size Size) (Result, error) { return f.fill(ctx, size) }

// Reconnect hands over the sides' databases again, in the same order, after a restart has closed them.
func (f *Filler) Reconnect(databases []Database) {
	for i, s := range f.sides {
		s.Database = databases[i]
	}
}

func (f *Filler) onEachSide(do func(*side) error) error {
	errs := make([]error, len(f.sides))
	var running sync.WaitGroup
	for i, s := range f.sides {
		running.Go(func() { errs[i] = do(s) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (f *Filler) fill(ctx context.Context, size Size) (_ Result, err error) {
	f.survey(ctx, size)
	for _, s := range f.sides {
		if s.Kind == MySQL {
			resume, failure := s.suspendMySQLTriggers(ctx)
			defer func() { err = errors.Join(err, resume()) }()
			if failure != nil {
				return nil, fmt.Errorf("suspend the triggers: %w", failure)
			}
		}
	}
	defer f.endSides()
	for done := false; !done; {
		f.endSides()
		if done, err = f.addRows(ctx, size); err != nil {
			return nil, fmt.Errorf("fill the database: %w", err)
		}
	}
	if err := f.onEachSide(func(s *side) error { return f.settle(ctx, s) }); err != nil {
		return nil, fmt.Errorf("update the database's statistics: %w", err)
	}
	return f.result(), nil
}

func (f *Filler) endSides() {
	for _, s := range f.sides {
		s.end()
	}
}

// survey reads what the service may have changed since the last step, and shares out the rows.
func (f *Filler) survey(ctx context.Context, size Size) {
	for _, t := range f.tables {
		t.step = step{first: t.numbered, anchors: mostTemplates}
		if slices.Contains(size.Plain, t.name) {
			t.tactic = plain
		}
		for _, s := range f.sides {
			if s.readAnchors(ctx, t); s.catalog.Table(t.name) != nil {
				t.anchors = min(t.anchors, len(s.anchors[t.name]))
			}
			for _, c := range t.columns {
				if t.leftAlone == "" && (c.Class == Integer || c.Class == Decimal) && !t.refers(c.Name) && t.isInKey(c) {
					c.highest = max(c.highest, s.highest(ctx, t, c))
				}
			}
		}
		t.chooseRules(f.sides, size)
	}
	f.shareRows(size)
}

// addRows fills all tables in one transaction a side. It is not done, and has kept nothing, when a table
// changed its tactic after rows of a cycle had come to refer to it.
func (f *Filler) addRows(ctx context.Context, size Size) (done bool, _ error) {
	closing := map[*side][]string{}
	for _, s := range f.sides {
		err := s.begin(ctx)
		if err == nil && s.Kind == SQLite {
			closing[s], err = s.dropSQLiteTriggers(ctx)
		}
		if err != nil {
			return false, err
		}
	}
	for _, t := range f.tables {
		t.meetChecks(ctx)
	}
	for _, t := range f.tables {
		for t.size.total() > 0 {
			refusal, err := f.insert(ctx, t)
			if err != nil {
				return false, err
			}
			if refusal == nil {
				break
			}
			t.refusal = cmp.Or(t.refusal, refusal.Error())
			t.tactic++
			t.chooseRules(f.sides, size)
			if f.refit(t) {
				return false, nil
			}
			t.meetChecks(ctx)
		}
	}
	return true, f.onEachSide(func(s *side) error { return s.exec(ctx, append(closing[s], "COMMIT")...) })
}

// refit sizes the tables anew after t was refused, and reports whether that concerns rows already added.
func (f *Filler) refit(t *table) (stale bool) {
	f.fitSizes()
	at := slices.Index(f.tables, t)
	return slices.ContainsFunc(f.tables[:at], func(added *table) bool {
		return slices.ContainsFunc(added.references, func(r *reference) bool { return r.backward && slices.Index(f.tables, r.parent) >= at })
	})
}

// insert adds a table's rows on every side or on none.
func (f *Filler) insert(ctx context.Context, t *table) (refusal, err error) {
	if err := f.onEachSide(func(s *side) error { return s.exec(ctx, "SAVEPOINT fill") }); err != nil {
		return nil, err
	}
	ending := []string{"RELEASE SAVEPOINT fill"}
	if refusal = f.onEachSide(func(s *side) error { return s.insert(ctx, t) }); refusal != nil {
		ending = slices.Insert(ending, 0, "ROLLBACK TO SAVEPOINT fill")
	}
	if err := f.onEachSide(func(s *side) error { return s.exec(ctx, ending...) }); err != nil {
		return nil, cmp.Or(refusal, err)
	}
	return refusal, nil
}

func (f *Filler) settle(ctx context.Context, s *side) error {
	for _, t := range f.tables {
		own := s.catalog.Table(t.name)
		if own == nil {
			continue
		}
		if err := oneRow(ctx, s.conn, "SELECT count(*) FROM "+own.SQL, &own.Rows); err != nil {
			return err
		}
		if t.size.total() > 0 {
			if err := s.settle(ctx, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Filler) result() Result {
	var result Result
	for _, t := range f.tables {
		filled := Filled{Table: t.name, Added: t.size.total(), Cloned: t.cloned, LeftAlone: t.leftAlone}
		for _, s := range f.sides {
			if own := s.catalog.Table(t.name); own != nil {
				filled.Rows = own.Rows
			}
		}
		switch parent := t.missingParent(); {
		case filled.Added > 0:
			t.numbered += t.size.span()
		case t.wanted.total() == 0:
		case t.tactic == givenUp:
			filled.Refusal = t.refusal
		case parent != nil:
			filled.Refusal = "it needs a row of " + parent.name + ", which has none"
		default:
			filled.Refusal = "a unique key has no room for more rows"
		}
		result = append(result, filled)
	}
	slices.SortFunc(result, func(a, b Filled) int { return strings.Compare(a.Table, b.Table) })
	return result
}
