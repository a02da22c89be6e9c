package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// group is one database on every side that has it.
type group struct {
	sides []*side
	// tables has parents before their children.
	tables []*table
}

func prepareGroup(ctx context.Context, sides []*side, logins []string) (*group, error) {
	g := &group{sides: sides}
	err := g.onEachSide(func(s *side) (err error) {
		if s.catalog, err = s.Catalog(ctx); err != nil {
			return err
		}
		return s.readTemplates(ctx)
	})
	if err != nil {
		return nil, err
	}
	g.tables = mergeTables(g.sides)
	g.findReferences(ctx)
	g.assignRoles(ctx, logins)
	g.tables = sortByParents(g.tables)
	for _, t := range g.tables {
		t.shareTemplates(g.sides)
	}
	return g, ctx.Err()
}

func (g *group) onEachSide(do func(*side) error) error {
	errs := make([]error, len(g.sides))
	var running sync.WaitGroup
	for i, s := range g.sides {
		running.Go(func() { errs[i] = do(s) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (g *group) fill(ctx context.Context, size Size) (_ Result, err error) {
	g.survey(ctx, size)
	for _, s := range g.sides {
		if s.Kind == MySQL {
			resume, failure := s.suspendMySQLTriggers(ctx)
			defer func() { err = errors.Join(err, resume()) }()
			if failure != nil {
				return nil, fmt.Errorf("suspend the triggers: %w", failure)
			}
		}
	}
	defer g.endSides()
	for done := false; !done; {
		g.endSides()
		if done, err = g.addRows(ctx, size); err != nil {
			return nil, fmt.Errorf("fill the database: %w", err)
		}
	}
	if err := g.onEachSide(func(s *side) error { return g.settle(ctx, s) }); err != nil {
		return nil, fmt.Errorf("update the database's statistics: %w", err)
	}
	return g.result(size), nil
}

func (g *group) endSides() {
	for _, s := range g.sides {
		s.end()
	}
}

// survey reads what the service may have changed since the last step, and shares out the rows.
func (g *group) survey(ctx context.Context, size Size) {
	g.admitChoices(size.Focus)
	for _, t := range g.tables {
		t.step = step{first: t.numbered, anchors: mostTemplates}
		if slices.Contains(size.Plain, t.name) {
			t.tactic = plain
		}
		for _, s := range g.sides {
			if s.readAnchors(ctx, t); s.catalog.Table(t.name) != nil {
				t.anchors = min(t.anchors, len(s.anchors[t.name]))
			}
			for _, c := range t.columns {
				if t.leftAlone == "" && (c.Class == Integer || c.Class == Decimal) && !t.refers(c.Name) && t.isInKey(c) {
					c.highest = max(c.highest, s.highest(ctx, t, c))
				}
			}
		}
		t.chooseRules(g.sides, size)
	}
	g.shareRows(size)
}

// addRows fills all tables in one transaction a side. It is not done, and has kept nothing, when a table
// changed its tactic after rows of a cycle had come to refer to it.
func (g *group) addRows(ctx context.Context, size Size) (done bool, _ error) {
	closing := map[*side][]string{}
	for _, s := range g.sides {
		err := s.begin(ctx)
		if err == nil && s.Kind == SQLite {
			closing[s], err = s.dropSQLiteTriggers(ctx)
		}
		if err != nil {
			return false, err
		}
	}
	for _, t := range g.tables {
		t.meetChecks(ctx)
	}
	for _, t := range g.tables {
		for t.size.total() > 0 {
			refusal, err := g.insert(ctx, t)
			if err != nil {
				return false, err
			}
			if refusal == nil {
				break
			}
			t.refusal = cmp.Or(t.refusal, refusal.Error())
			t.tactic++
			t.chooseRules(g.sides, size)
			if g.refit(t) {
				return false, nil
			}
			t.meetChecks(ctx)
		}
	}
	return true, g.onEachSide(func(s *side) error { return s.exec(ctx, append(closing[s], "COMMIT")...) })
}

// refit sizes the tables anew after t was refused, and reports whether that concerns rows already added.
func (g *group) refit(t *table) (stale bool) {
	g.fitSizes()
	at := slices.Index(g.tables, t)
	return slices.ContainsFunc(g.tables[:at], func(added *table) bool {
		return slices.ContainsFunc(added.references, func(r *reference) bool { return r.backward && slices.Index(g.tables, r.parent) >= at })
	})
}

// insert adds a table's rows on every side or on none.
func (g *group) insert(ctx context.Context, t *table) (refusal, err error) {
	if err := g.onEachSide(func(s *side) error { return s.exec(ctx, "SAVEPOINT fill") }); err != nil {
		return nil, err
	}
	ending := []string{"RELEASE SAVEPOINT fill"}
	if refusal = g.onEachSide(func(s *side) error { return s.insert(ctx, t) }); refusal != nil {
		ending = slices.Insert(ending, 0, "ROLLBACK TO SAVEPOINT fill")
	}
	if err := g.onEachSide(func(s *side) error { return s.exec(ctx, ending...) }); err != nil {
		return nil, cmp.Or(refusal, err)
	}
	return refusal, nil
}

func (g *group) settle(ctx context.Context, s *side) error {
	for _, t := range g.tables {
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

func (g *group) result(size Size) Result {
	var result Result
	for _, t := range g.tables {
		filled := Filled{Table: t.name, Added: t.size.total(), Own: t.size.near, Cloned: t.cloned, Plain: slices.Contains(size.Plain, t.name), LeftAlone: t.leftAlone}
		for _, s := range g.sides {
			if own := s.catalog.Table(t.name); own != nil {
				filled.Rows = own.Rows
			}
		}
		filled.Lone = filled.Rows-filled.Added == 1 && t.role == ordinary && len(t.children) == 0 && (len(t.references) == 0 || t.soleKey() == nil)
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
	return result
}
