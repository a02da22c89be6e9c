package data

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

type role int

const (
	ordinary role = iota
	// users has the caller's row as its anchor.
	users
	// tenants has the row that all of the caller's data must refer to.
	tenants
)

func (t *table) holdsUsers() bool {
	if !userTable.MatchString(t.stem) {
		return false
	}
	return t.stem == "user" || t.hasColumn(passwordColumn) || strings.HasSuffix(t.stem, "user") && t.hasColumn(loginColumn)
}

const listOfChoices = "a list of choices"

// reasonToLeave names the tables whose rows would steer the service rather than weigh on it.
func (t *table) reasonToLeave() string {
	queueColumns := 0
	for _, c := range t.columns {
		if queueColumn.MatchString(c.stem) {
			queueColumns++
		}
	}
	switch {
	case migrationTable.MatchString(t.stem):
		return "migrations"
	case queueTable.MatchString(t.stem), queueColumns >= 2, strings.HasSuffix(t.stem, "job") && (queueColumns == 1 || t.hasColumn(jobColumn)):
		return "a queue"
	case secretTable.MatchString(t.stem), sessionTable.MatchString(t.stem) && !t.hasColumn(titleColumn):
		return "sessions, credentials or webhooks"
	case settingTable.MatchString(t.stem) && (!t.cloned || len(t.references) == 0):
		return "settings"
	case lookupTable.MatchString(t.stem) && t.cloned && !slices.ContainsFunc(t.references, func(r *reference) bool {
		return r.parent != t && !lookupTable.MatchString(r.parent.stem) && !migrationTable.MatchString(r.parent.stem)
	}):
		return listOfChoices
	}
	return ""
}

func (g *group) assignRoles(ctx context.Context, logins []string) {
	for _, t := range g.tables {
		t.fewRows = lookupTable.MatchString(t.stem) && len(t.references) == 0
		if t.leftAlone = t.reasonToLeave(); t.holdsUsers() {
			t.role = users
		}
	}
	for _, t := range g.tables {
		if t.role == users {
			for _, s := range g.sides {
				s.putCallerFirst(ctx, t, logins)
			}
		}
	}
	for _, t := range g.tables {
		if t.isScope = t.isSharedScope(); t.role == ordinary && t.leftAlone == "" && t.holdsTenants() {
			t.role = tenants
			for _, s := range g.sides {
				s.putCallerFirst(ctx, t, nil)
			}
		}
	}
}

// admitChoices has lists of choices filled after all when the measured endpoints use nothing else: to a
// service of countries they are the data.
func (g *group) admitChoices(focus []string) {
	used := slices.DeleteFunc(slices.Clone(g.tables), func(t *table) bool { return t.role != ordinary || !slices.Contains(focus, t.name) })
	isChoices := func(t *table) bool { return t.leftAlone == listOfChoices || t.fewRows }
	if slices.ContainsFunc(used, func(t *table) bool { return t.leftAlone == "" && !isChoices(t) }) {
		return
	}
	for _, t := range used {
		if isChoices(t) {
			t.leftAlone, t.fewRows = "", false
		}
	}
}

func (t *table) holdsTenants() bool {
	groupsUsers := slices.ContainsFunc(t.children, func(r *reference) bool {
		return r.child.role == users && !r.child.column(r.Columns[0]).blank
	})
	return tenantTable.MatchString(t.stem) || groupsUsers && len(t.children) > 1 || t.isScope
}

// isSharedScope reports whether t's key is part of composite foreign keys, as in (shop_id, product_id).
func (t *table) isSharedScope() bool {
	return slices.ContainsFunc(t.children, func(r *reference) bool {
		return len(r.Columns) == 1 && r.child != t && slices.ContainsFunc(r.child.columnsIn(r.Columns...), func(c *column) bool {
			return slices.ContainsFunc(r.child.children, func(below *reference) bool {
				return len(below.Columns) > 1 && slices.Contains(below.ParentColumns, c.Name) && below.overlaps()
			})
		})
	})
}

// overlaps reports whether another of the child's references has one of r's columns.
func (r *reference) overlaps() bool {
	return slices.ContainsFunc(r.child.references, func(other *reference) bool {
		return other != r && slices.ContainsFunc(other.Columns, func(name string) bool { return slices.Contains(r.Columns, name) })
	})
}

// putCallerFirst makes the caller's row, or its tenant's, the first template: the one that holds a login,
// or else the one that most tables' newest rows refer to.
func (s *side) putCallerFirst(ctx context.Context, t *table, logins []string) {
	own := s.catalog.Table(t.name)
	if own == nil || len(t.children) == 0 {
		return
	}
	var votes []row
	vote := func(found row, weight int) {
		if found != nil {
			votes = append(votes, slices.Repeat([]row{found}, weight)...)
		}
	}
	for _, c := range t.columns {
		for _, login := range logins {
			if loginColumn.MatchString(c.stem) {
				vote(s.find(ctx, own, []string{c.Name}, row{c.Name: {sql: literal(login)}}, []string{c.Name}), 2*len(t.children))
			}
		}
	}
	for _, r := range t.children {
		if templates := s.templates[r.child.name]; len(templates) > 0 && s.has(r) {
			weight := 1
			if r.child.role == users && r.child != t {
				weight = 2 * len(t.children)
			}
			vote(s.find(ctx, own, r.ParentColumns, templates[0], r.Columns), weight)
		}
	}
	// With no other sign, the caller is the first user: later ones were made through the API, by the caller.
	oldest, _ := s.readEnd(ctx, own, false, 1)
	if votes = append(oldest, votes...); len(votes) == 0 {
		return
	}
	key := t.children[0].ParentColumns
	support := func(candidate row) (count int) {
		for _, other := range votes[min(len(oldest), len(votes)-1):] {
			if sameIn(key, candidate, other) {
				count++
			}
		}
		return count
	}
	caller := slices.MaxFunc(votes, func(a, b row) int { return support(a) - support(b) })
	others := slices.DeleteFunc(s.templates[t.name], func(other row) bool { return sameIn(key, caller, other) })
	s.templates[t.name] = append([]row{caller}, others...)
}

// sortByParents puts parents before their children, and marks the references that close a cycle.
func sortByParents(tables []*table) []*table {
	var sorted []*table
	placed := map[*table]bool{}
	// A cycle is best cut at a reference that may be NULL.
	unmet := func(t *table) (cost int) {
		for _, r := range t.references {
			if !placed[r.parent] && r.parent != t {
				if cost++; !r.nullable() {
					cost += len(tables)
				}
			}
		}
		return cost
	}
	for waiting := slices.Clone(tables); len(waiting) > 0; {
		next := slices.MinFunc(waiting, func(a, b *table) int { return cmp.Or(unmet(a)-unmet(b), len(b.children)-len(a.children)) })
		for _, r := range next.references {
			r.backward = !placed[r.parent] && r.parent != next
			if placed[r.parent] && r.parent.role == ordinary && r.parent.leftAlone == "" {
				next.depth = max(next.depth, r.parent.depth+1)
			}
		}
		next.sortReferences()
		next.followEmptyParent()
		sorted, placed[next] = append(sorted, next), true
		waiting = slices.DeleteFunc(waiting, func(t *table) bool { return t == next })
	}
	return sorted
}

// followEmptyParent leaves a table alone whose rows belong to those of an empty table that is left alone.
func (t *table) followEmptyParent() {
	for _, r := range t.references {
		if r.parent.leftAlone != "" && !r.parent.cloned && !r.nullable() {
			t.leftAlone = cmp.Or(t.leftAlone, r.parent.leftAlone)
		}
	}
}

// sortReferences decides which reference sets a column that several share: the first.
func (t *table) sortReferences() {
	rank := func(r *reference) int {
		switch {
		case r.parent == t:
			return 4
		case r.parent.role == tenants:
			return 0
		case len(r.Columns) > 1:
			return 1
		case ownerColumn.MatchString(stem(r.Columns[0])):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(t.references, func(a, b *reference) int {
		return cmp.Or(rank(a)-rank(b), len(b.Columns)-len(a.Columns), slices.Compare(a.Columns, b.Columns))
	})
	turns := map[*table]int{}
	for _, r := range t.references {
		r.turn = turns[r.parent]
		turns[r.parent]++
	}
}

func (r *reference) nullable() bool {
	return slices.ContainsFunc(r.child.columnsIn(r.Columns...), func(c *column) bool { return c.Nullable })
}
