package data

import (
	"fmt"
	"slices"
)

// place is a new row, as SQL.
type place struct {
	// index counts the table's far rows, or else its near rows and then its fat ones.
	index string
	far   bool
	// hops counts the references followed to get here.
	hops int
}

// mostHops ends a cycle of keys that are made of each other.
const mostHops = 8

// setter returns the reference that sets a column on this side, or nil.
func (s *side) setter(t *table, name string) *reference {
	if at := slices.IndexFunc(t.references, func(r *reference) bool { return slices.Contains(r.Columns, name) && s.has(r) }); at >= 0 {
		return t.references[at]
	}
	return nil
}

// parentKey writes the value of one of a reference's columns. A new parent's key is computed from its
// index just as it was for the parent's own row, so no join is needed.
func (s *side) parentKey(r *reference, own *Column, at place) string {
	t, key := r.child, r.parent.column(r.ParentColumns[slices.Index(r.Columns, own.Name)])
	newParent := func(index string) string {
		if at.hops == mostHops {
			return "NULL"
		}
		return s.cast(s.value(r.parent, key, place{index, r.toFar(at.far), at.hops + 1}), own)
	}
	var anchors []string
	for _, anchor := range s.anchors[r.parent.name] {
		if value, known := anchor[key.Name]; known {
			anchors = append(anchors, s.cast(value.sql, own))
		}
	}
	pair := s.divide(at.index, ownLanes)
	switch {
	case r.parent == t:
		return s.keyInOwnTable(r, own, at, newParent)
	case r.pool(at.far) == 0 && t.cloned && (r.parent.leftAlone != "" || len(anchors) == 0) && s.isCopyable(t, own):
		return s.copied(t, own, at)
	case r.pool(at.far) == 0 && len(anchors) == 0:
		return "NULL"
	case r.pool(at.far) == 0:
		return inTurn(pair, anchors)
	case at.far:
		return newParent(s.parentIndex(r, at))
	}
	value := newParent(s.parentIndex(r, at))
	switch anchors = anchors[:min(len(anchors), r.parent.anchors)]; {
	case r.parent.role == tenants && !r.keyed:
		return append(slices.Clone(anchors), newParent("0"))[0]
	case r.parent.role == users && len(anchors) > 0:
		value = r.withCaller(anchors[0], value, at)
	}
	if r.fat == 0 {
		return value
	}
	from := r.firstFat()
	fatParents := append(slices.Clone(anchors), newParent("0"))
	fatParent := inTurn(s.divide(fmt.Sprintf("(%s - %d)", at.index, from), ownLanes), fatParents[:min(len(fatParents), r.fatParents())])
	return when(fmt.Sprintf("%s BETWEEN %d AND %d", at.index, from, from+r.fat-1), fatParent, value)
}

// withCaller gives every other row to the caller, and the rest to colleagues, so that a list of the
// caller's rows is long and a list of shared rows has many authors. Two references to users take turns.
func (r *reference) withCaller(caller, colleague string, at place) string {
	isCallers := fmt.Sprintf("%s = %d", modulo(at.index, ownLanes), r.turn%ownLanes)
	if !r.keyed {
		return when(isCallers, caller, colleague)
	}
	if r.leads || slices.ContainsFunc(r.child.parentKeys, func(key []*reference) bool {
		return slices.Contains(key, r) && !slices.ContainsFunc(key, func(other *reference) bool { return other.leads && other.pool(false) > 0 })
	}) {
		return colleague
	}
	// The caller can be paired with each leading parent once.
	return when(fmt.Sprintf("%s AND %s < %d", isCallers, at.index, min(r.child.lap(false), r.child.size.near)), caller, colleague)
}

func (s *side) parentIndex(r *reference, at place) string {
	t, pool, rows := r.child, r.pool(at.far), r.child.size.own()
	if at.far {
		rows = t.size.far
	}
	lap, shift := t.lap(at.far), r.shift(at.far)
	switch {
	case r.leads && rows <= pool:
		return at.index
	case r.leads || !r.keyed && r.turn == 0:
		return modulo(at.index, pool)
	}
	straight := modulo(fmt.Sprintf("(%s + %d)", at.index, shift*r.turn), pool)
	if !r.keyed {
		return straight
	}
	shifted := modulo(fmt.Sprintf("(%s + %d * (%s + %d))", modulo(at.index, lap), shift, s.divide(at.index, lap), r.turn), pool)
	if at.far || t.size.fat == 0 {
		return shifted
	}
	return when(fmt.Sprintf("%s < %d", at.index, t.size.near), shifted, straight)
}

func (r *reference) firstFat() int {
	first := r.child.size.near
	for _, earlier := range r.child.references[:slices.Index(r.child.references, r)] {
		first += earlier.fat
	}
	return first
}

// keyInOwnTable makes shallow trees: one row in four has the row before it in its lane as its parent. Where
// a parent is required, the others have their template's, or else themselves.
func (s *side) keyInOwnTable(r *reference, own *Column, at place, newParent func(index string) string) string {
	lanes := ownLanes
	if at.far {
		lanes = farLanes
	}
	root := "NULL"
	if !r.child.column(own.Name).Nullable {
		root = newParent(at.index)
		if templates := s.templates[r.child.name]; len(templates) > 0 && len(r.Columns) == 1 && !r.child.isUnique(own.Name) && s.isCopyable(r.child, own) {
			root = s.copied(r.child, own, at)
		}
	}
	if r.child.tactic != varied {
		return root
	}
	return when(modulo(s.divide(at.index, lanes), 4)+" = 3", newParent(fmt.Sprintf("(%s - %d)", at.index, lanes)), root)
}
