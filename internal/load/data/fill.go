package data

import (
	"context"
	"fmt"
	"slices"
	"strings"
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
	// Rows is about how many a side gets in all.
	Rows int
	// Focus names the tables that get most of them. When it is empty all get a share.
	Focus []string
	Restraints
	small bool
}

// Result is what a step did to each table, sorted by name.
type Result []Filled

type Filled struct {
	Table string
	// Rows is what the table now holds, on the last side that has it.
	Rows  int
	Added int
	// Own counts those of them that are the caller's, or a colleague's, and share no fat parent.
	Own int
	// Cloned says that the rows are modelled on the service's own, and not made from the columns' types.
	Cloned bool
	// Plain says that it was restrained to plain copies.
	Plain bool
	// Lone says that it held a single row, which nothing refers to, and which has no id or no parent.
	Lone bool
	// LeftAlone says what the table holds, when it gets no rows on purpose.
	LeftAlone string
	// Refusal says why it could not be filled.
	Refusal string
}

// Sides lists each side's databases. It is asked before each step, since a restart closes them.
type Sides func(context.Context) ([][]Database, error)

// Filler adds the same rows to the databases of several sides, whose schemas may differ.
type Filler struct {
	list   Sides
	groups []*group
}

// Prepare reads the schemas, and the rows that will serve as templates. It writes nothing.
func Prepare(ctx context.Context, list Sides, options Options) (*Filler, error) {
	databases, err := list(ctx)
	if err != nil {
		return nil, err
	}
	f := &Filler{list: list}
	for _, counterparts := range pairUp(databases, options) {
		g, err := prepareGroup(ctx, counterparts, options.Logins)
		if err != nil {
			return nil, err
		}
		f.groups = append(f.groups, g)
	}
	return f, nil
}

// pairUp groups the sides' databases by name. One that has no namesake, because head renamed it or moved to
// another kind, goes with the first that has none either.
func pairUp(databases [][]Database, options Options) (groups [][]*side) {
	for number, own := range databases {
		for _, database := range own {
			isOpen := func(group []*side) bool { return group[len(group)-1].position != number }
			at := slices.IndexFunc(groups, func(group []*side) bool { return isOpen(group) && database.is(group[0].Database) })
			if at < 0 {
				at = slices.IndexFunc(groups, func(group []*side) bool { return isOpen(group) && !slices.ContainsFunc(own, group[0].is) })
			}
			if at < 0 {
				at, groups = len(groups), append(groups, nil)
			}
			groups[at] = append(groups[at], &side{
				Database: database, position: number, dialect: dialects[database.Kind], seed: options.Seed, now: options.Now,
				templates: map[string][]row{}, anchors: map[string][]row{},
			})
		}
	}
	return groups
}

func (d Database) is(other Database) bool { return d.Kind == other.Kind && d.Name == other.Name }

// Small adds a few rows to each table, so that lists have some but fewer than a page.
func (f *Filler) Small(ctx context.Context, restraints Restraints) (Result, error) {
	return f.fill(ctx, Size{Restraints: restraints, small: true})
}

// Large adds the bulk of the rows. It may follow Small, and each may be called once.
func (f *Filler) Large(ctx context.Context, size Size) (Result, error) { return f.fill(ctx, size) }

// StillThere reports whether the sides have kept the rows, judging by the table that got most.
func (f *Filler) StillThere(ctx context.Context) bool {
	if f.reconnect(ctx) != nil {
		return false
	}
	for _, g := range f.groups {
		if len(g.tables) == 0 {
			continue
		}
		largest := slices.MaxFunc(g.tables, func(a, b *table) int { return a.size.total() - b.size.total() })
		for _, s := range g.sides {
			rows := 0
			// A service may prune some old rows as it starts.
			if own := s.catalog.Table(largest.name); own != nil && (oneRow(ctx, s.DB, "SELECT count(*) FROM "+own.SQL, &rows) != nil || rows < largest.size.total()/20) {
				return false
			}
		}
	}
	return true
}

func (f *Filler) reconnect(ctx context.Context) error {
	databases, err := f.list(ctx)
	if err != nil {
		return err
	}
	for _, g := range f.groups {
		for _, s := range g.sides {
			at := slices.IndexFunc(databases[s.position], s.is)
			if at < 0 {
				return fmt.Errorf("the database %s is no longer there", s.Name)
			}
			s.Database = databases[s.position][at]
		}
	}
	return nil
}

func (f *Filler) fill(ctx context.Context, size Size) (result Result, _ error) {
	if err := f.reconnect(ctx); err != nil {
		return nil, err
	}
	// A database that the measured endpoints do not use, such as a cache, needs few rows.
	inUse := slices.DeleteFunc(slices.Clone(f.groups), func(g *group) bool {
		return len(size.Focus) > 0 && !slices.ContainsFunc(g.tables, func(t *table) bool { return slices.Contains(size.Focus, t.name) })
	})
	for _, g := range f.groups {
		share := size
		if share.Rows /= max(len(inUse), 1); len(inUse) > 0 && !slices.Contains(inUse, g) {
			share.Rows /= focusWeight
		}
		filled, err := g.fill(ctx, share)
		if err != nil {
			return nil, err
		}
		result = append(result, filled...)
	}
	slices.SortStableFunc(result, func(a, b Filled) int { return strings.Compare(a.Table, b.Table) })
	return result, nil
}
