package data

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// fitSizes cuts what the tables want down to what their keys allow. In a cycle that takes several passes.
func (g *group) fitSizes() {
	for _, t := range g.tables {
		if t.size = t.wanted; t.tactic == givenUp {
			t.size = size{}
		}
		t.size.fat *= mostFatParents
	}
	for changed := true; changed; {
		changed = false
		for _, t := range g.tables {
			before := t.size
			t.fit()
			changed = changed || t.size != before
		}
	}
}

// fit only ever shrinks a table.
func (t *table) fit() {
	t.chooseLead()
	for _, key := range t.parentKeys {
		t.size.near, t.size.far = min(t.size.near, capacity(key, false)), min(t.size.far, capacity(key, true))
	}
	if t.missingParent() != nil {
		t.size = size{}
	}
	for _, c := range t.columns {
		if room := (c.room() - t.first) / 2; c.rule.isDistinct() && t.size.total() > room { // half, for the gaps in a span
			t.size = size{near: max(0, min(t.size.near, room))}
		}
	}
	if t.size.far -= t.size.far % farLanes; t.size.near > 1 {
		t.size.near -= t.size.near % ownLanes
	}
	if t.size.near == 0 {
		t.size = size{}
	}
	t.shareFat()
}

// missingParent returns a table without which t can have no rows, and which has none.
func (t *table) missingParent() *table {
	for _, r := range t.references {
		if r.parent != t && !r.nullable() && r.parent.size.total() == 0 && r.parent.anchors == 0 && !t.cloned {
			return r.parent
		}
	}
	return nil
}

// pool is how many new parents near or far rows choose from.
func (r *reference) pool(far bool) int {
	if r.toFar(far) {
		return r.parent.size.far
	}
	return r.parent.size.own()
}

// toFar is false for far rows too when their parent has no far rows.
func (r *reference) toFar(far bool) bool { return far && r.parent.size.far > 0 }

// shift is by how many parents a reference moves on after each lap of the leading one.
func (r *reference) shift(far bool) int {
	if r.toFar(far) {
		return farLanes
	}
	return 2 - r.pool(far)%ownLanes
}

// chooseLead picks the reference with the most parents, and if possible one that all keys have.
func (t *table) chooseLead() {
	parents := t.parentsIn(t.columns)
	if len(parents) == 0 {
		return
	}
	keys := func(r *reference) (count int) {
		for _, key := range t.parentKeys {
			if slices.Contains(key, r) && r.pool(false) > 0 {
				count++
			}
		}
		return count
	}
	lead := slices.MaxFunc(parents, func(a, b *reference) int {
		return cmp.Or(keys(a)-keys(b), int(b.parent.role)-int(a.parent.role), a.parent.size.total()-b.parent.size.total())
	})
	for _, r := range parents {
		r.leads = slices.Equal(r.Columns, lead.Columns)
	}
}

// lap is after how many rows the leading reference starts again.
func (t *table) lap(far bool) int {
	if at := slices.IndexFunc(t.references, func(r *reference) bool { return r.leads && r.pool(far) > 0 }); at >= 0 {
		return t.references[at].pool(far)
	}
	return math.MaxInt32
}

// capacity is how many near or far rows can differ in a key.
func capacity(key []*reference, far bool) (rows int) {
	hasLead := slices.ContainsFunc(key, func(r *reference) bool { return r.leads && r.pool(far) > 0 && r.toFar(far) == far })
	if far && !slices.ContainsFunc(key, func(r *reference) bool { return r.toFar(far) }) {
		return 0 // they would take the near rows' parents
	}
	for _, r := range key {
		lap := r.child.lap(far)
		if r.toFar(far) == far {
			rows = max(rows, min(lap, r.pool(far)))
		}
		if hasLead && !r.leads {
			rows = max(rows, lap*(r.pool(far)/r.shift(far)-r.turn))
		}
	}
	return rows
}

// shareFat gives fat rows to the first few references whose keys allow it.
func (t *table) shareFat() {
	budget, given := t.size.fat, 0
	t.size.fat = 0
	for _, r := range t.references {
		r.fat = 0
	}
	parents := t.parentsIn(t.columns)
	slices.SortStableFunc(parents, func(a, b *reference) int { return b.parent.depth - a.parent.depth })
	for _, r := range parents {
		isFat := r.parent.role == ordinary || r.keyed && r.leads && r.parent.role == users
		if !isFat || r.pool(false) == 0 || r.fatParents() == 0 || t.role != ordinary || t.tactic != varied && r.overlaps() || given == mostFatParents {
			continue
		}
		r.fat = min(t.wanted.fat, budget-t.size.fat)
		for _, key := range t.parentKeys {
			room := 0
			for _, other := range key {
				if !slices.Equal(other.Columns, r.Columns) && slices.Contains(key, r) {
					room = max(room, other.pool(false))
				}
			}
			r.fat = min(r.fat, room)
		}
		if r.fat -= r.fat % ownLanes; r.fat > 0 {
			t.size.fat += r.fat
			given++
		}
	}
}

// fatParents are the parent's anchors and, unless a key forbids it, its newest row.
func (r *reference) fatParents() int {
	if r.keyed {
		return r.parent.anchors
	}
	return r.parent.anchors + 1
}

// room is how many distinct values the filler can make for a column.
func (c *column) room() int {
	const plenty = math.MaxInt32
	kind := strings.ToLower(c.Type)
	switch {
	case c.Class == Date:
		return 300_000
	case strings.HasPrefix(kind, "tinyint"):
		return math.MaxInt8 - int(c.highest)
	case strings.HasPrefix(kind, "smallint"):
		return math.MaxInt16 - int(c.highest)
	case strings.HasPrefix(kind, "mediumint"):
		return 1<<23 - 1 - int(c.highest)
	case c.Length == 0 || c.Length > suffixDigits:
		return plenty
	case c.Class == Decimal:
		return int(math.Pow10(c.Length)) - 1 - int(c.highest)
	}
	return min(plenty, 15<<(4*(c.Length-1)))
}
