package data

import (
	"regexp"
	"slices"
)

// rule is how a column gets its values, the same on every side.
type rule struct {
	kind ruleKind
	// text is the SQL of a fixed value, or what a distinct text is made from in place of a template's.
	text string
}

type ruleKind int

const (
	// copied takes the templates' values in turn, or one that suits the type.
	copied ruleKind = iota
	// mixed is copied, but gives one row in four another of the values that the type allows.
	mixed
	distinct
	// counting is distinct, from the next free number rather than from a range of its own.
	counting
	// lettered is distinct, in letters alone.
	lettered
	// grouped is copied in the caller's rows and takes other values in strangers', so that it is selective.
	grouped
	// past spreads the rows over the last months, later is an hour after that, and future is months ahead.
	past
	later
	future
	null
	fixed
	// linked takes the key of a parent, and halfLinked does so in half of the rows.
	linked
	halfLinked
)

func (r rule) isDistinct() bool {
	return r.kind == distinct || r.kind == counting || r.kind == lettered
}

// chooseRules sets every column's rule and every reference's link for the table's tactic.
func (t *table) chooseRules(sides []*side, size Size) {
	for _, c := range t.columns {
		c.rule = rule{kind: t.ruleFor(c, sides, size)}
	}
	for _, r := range t.references {
		r.link = link{}
	}
	t.avoided, t.parentKeys = nil, nil
	keys := slices.DeleteFunc(slices.Clone(t.indexes), func(index Index) bool { return !index.Unique })
	// A short key that differs also settles the longer keys that hold it.
	slices.SortStableFunc(keys, func(a, b Index) int { return len(a.Columns) - len(b.Columns) })
	for _, key := range keys {
		t.makeUnique(key, sides)
	}
	if parents := t.parentsIn(t.columns); settingTable.MatchString(t.stem) && len(parents) > 0 {
		// A service expects the settings of each thing to be there, once.
		t.addParentKey([]*reference{slices.MaxFunc(parents, func(a, b *reference) int { return a.parent.depth - b.parent.depth })})
	}
}

func (t *table) ruleFor(c *column, sides []*side, size Size) ruleKind {
	hides := c.Nullable && hidingColumn.MatchString(c.stem) && (c.blank || !t.cloned)
	switch {
	case t.refers(c.Name):
		return t.linkFor(c, hides)
	case c.Serial:
		return distinct
	case c.referenced: // one part of a composite key; makeUnique picks the part that is distinct
		if idColumn.MatchString(c.stem) && c.canDiffer() && t.tactic == varied {
			return grouped
		}
		return copied
	case hides && !t.cloned && (c.Default != "" || c.Class == Boolean): // a service may not expect NULL there
		return copied
	case hides:
		return null
	case c.blank:
		return copied
	case t.tactic == scattered && c.canDiffer() && !c.isChoice():
		return distinct
	case t.tactic != varied && c.Nullable && !t.cloned:
		return null
	case t.tactic != varied:
		return copied
	}
	return t.varietyFor(c, sides, size)
}

func (t *table) linkFor(c *column, hides bool) ruleKind {
	switch {
	case !c.Nullable || c.referenced:
		return linked
	case hides, c.blank && t.tactic != varied:
		return null
	case c.blank:
		return halfLinked
	}
	return linked
}

// varietyFor makes the columns differ that differ in real data, since a query on a column that holds one
// value reads the whole table with or without its index.
func (t *table) varietyFor(c *column, sides []*side, size Size) ruleKind {
	var example cell
	for _, s := range sides {
		if own := s.catalog.Table(t.name); own != nil && own.Column(c.Name) != nil && example.sql == "" {
			example, _ = s.example(t, own.Column(c.Name))
		}
	}
	switch {
	case c.Array:
		return copied
	case isTime(c.Column, example) && futureTime.MatchString(c.stem):
		return future
	case isTime(c.Column, example):
		if !t.cloned && c.Nullable && c.Default == "" && !historyTime.MatchString(c.stem) {
			return null
		}
		return past
	case c.Class == Boolean || len(c.choices) > 1:
		if size.small || t.role != ordinary || variantColumn.MatchString(c.stem) && t.cloned {
			return copied
		}
		return mixed
	case !c.canDiffer() || c.isChoice() || structured.MatchString(example.text) || passwordColumn.MatchString(c.stem):
		return copied
	case c.room() < 1e6:
		return copied
	case personColumn.MatchString(c.stem), idColumn.MatchString(c.stem) && !identityColumn.MatchString(c.stem):
		return grouped
	case c.Class == UUID, c.Class == Text && identityColumn.MatchString(c.stem) && (example.text != "" || !t.cloned && c.needsText()):
		return distinct
	case c.indexed && c.Class != Binary && (c.Class != Text || c.Default == ""):
		return grouped
	}
	return copied
}

// structured is text that a suffix would break.
var structured = regexp.MustCompile(`^[\[{<]`)

func (c *column) canDiffer() bool {
	return !c.Array && !c.Generated && len(c.choices) == 0 &&
		slices.Contains([]Class{Integer, Decimal, Text, UUID, Binary, Timestamp, Date}, c.Class)
}

// needsText is false for a column with a default, such as an optional proxy_url, unless it names the row.
func (c *column) needsText() bool { return c.Default == "" || c.stem == "title" || c.stem == "name" }

func (c *column) isChoice() bool { return choiceColumn.MatchString(c.stem) }

// makeUnique sees to it that new rows differ in a key: in a column of their own if it has one, else in
// their parents.
func (t *table) makeUnique(key Index, sides []*side) {
	columns := t.columnsIn(key.Columns...)
	if slices.ContainsFunc(columns, func(c *column) bool { return c.rule.isDistinct() }) {
		return
	}
	parents := t.parentsIn(columns)
	free := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool {
		return !c.canDiffer() || t.refers(c.Name) || len(parents) > 0 && (c.isChoice() || settingTable.MatchString(t.stem))
	})
	slices.Reverse(free) // of equals the last, as in (tenant, number)
	staysNull := func(c *column) bool {
		return t.tactic != scattered && !c.referenced && (c.rule.kind == null || c.blank && c.rule.kind == copied)
	}
	set := slices.DeleteFunc(slices.Clone(free), staysNull)
	switch {
	case len(set) > 0:
		slices.MaxFunc(set, func(a, b *column) int { return a.keyRank() - b.keyRank() }).rule = rule{kind: distinct}
	case slices.ContainsFunc(columns, staysNull): // NULLs do not collide
	case slices.ContainsFunc(columns, func(c *column) bool { return c.Generated }): // left to the database's judgement
	case key.Where != "" && t.tactic == varied && !nullTests.MatchString(key.Where):
		for _, s := range sides {
			if own := s.catalog.Table(t.name); own != nil && slices.ContainsFunc(own.Indexes, func(index Index) bool { return index.Where == key.Where }) {
				t.avoided = append(t.avoided, condition{s, "(" + key.Where + ") IS NOT TRUE"})
			}
		}
	case len(parents) == 0 && slices.ContainsFunc(columns, func(c *column) bool { return t.refers(c.Name) }): // to t itself, and distinct
	default:
		t.addParentKey(parents)
	}
}

// nullTests is a condition such as "deleted_at IS NULL", which rows must meet to be seen.
var nullTests = regexp.MustCompile(`(?i)^([( ]*\S+ is (not )?null[) ]*(and)?)+$`)

// keyRank is higher for the columns that best take made-up values.
func (c *column) keyRank() int {
	switch {
	case c.stem == "id":
		return 6
	case c.isChoice():
		return 0
	case c.rule.kind == grouped && idColumn.MatchString(c.stem):
		return 1
	}
	return map[Class]int{Date: 2, Timestamp: 2, Decimal: 2, Integer: 3, Binary: 4, Text: 4, UUID: 5}[c.Class]
}

// parentsIn returns the references to other tables that set some of the columns.
func (t *table) parentsIn(columns []*column) []*reference {
	var parents []*reference
	set := map[*column]*reference{}
	for _, r := range t.references {
		own := slices.DeleteFunc(t.columnsIn(r.Columns...), func(c *column) bool { return set[c] != nil && !slices.Equal(set[c].Columns, r.Columns) })
		for _, c := range own {
			set[c] = r
		}
		if r.parent != t && slices.ContainsFunc(own, func(c *column) bool { return slices.Contains(columns, c) }) {
			parents = append(parents, r)
		}
	}
	return parents
}

func (t *table) addParentKey(parents []*reference) {
	// All of the caller's rows have one tenant, so it tells them apart only if nothing else can.
	if others := slices.DeleteFunc(slices.Clone(parents), func(r *reference) bool { return r.parent.role == tenants }); slices.ContainsFunc(others,
		func(r *reference) bool { return r.parent.leftAlone == "" }) {
		parents = others
	}
	for _, r := range parents {
		r.keyed = true
	}
	t.parentKeys = append(t.parentKeys, parents)
}
