package data

import (
	"context"
	"slices"
	"strings"
)

// reference is a foreign key, declared or inferred.
type reference struct {
	ForeignKey
	child, parent *table
	// backward says that it closes a cycle, so that its parent is filled after its child.
	backward bool
	// turn counts the child's earlier references to the same parent.
	turn int
	link
}

// link is how a reference picks its parents in one step.
type link struct {
	// keyed says that it must differ from row to row, alone or together with another.
	keyed bool
	// leads says that it walks through its parents one by one. Other references shift after each lap.
	leads bool
	// fat is the number of rows that go to the parent's fat rows.
	fat int
}

func (t *table) refers(name string) bool {
	return slices.ContainsFunc(t.references, func(r *reference) bool { return slices.Contains(r.Columns, name) })
}

func (t *table) addReference(parent *table, columns, parentColumns []string) {
	r := &reference{ForeignKey: ForeignKey{Parent: parent.name}, child: t, parent: parent}
	if len(columns) != len(parentColumns) {
		return
	}
	for i := range columns {
		own, theirs := t.column(columns[i]), parent.column(parentColumns[i])
		if own == nil || theirs == nil {
			return
		}
		r.Columns, r.ParentColumns = append(r.Columns, own.Name), append(r.ParentColumns, theirs.Name)
	}
	if slices.ContainsFunc(t.references, func(known *reference) bool { return known.parent == parent && slices.Equal(known.Columns, r.Columns) }) {
		return
	}
	for _, name := range r.ParentColumns {
		parent.column(name).referenced = true
	}
	t.references, parent.children = append(t.references, r), append(parent.children, r)
}

// has reports whether a side has both ends of a reference.
func (s *side) has(r *reference) bool {
	child, parent := s.catalog.Table(r.child.name), s.catalog.Table(r.parent.name)
	return child != nil && parent != nil &&
		!slices.ContainsFunc(r.Columns, func(name string) bool { return child.Column(name) == nil }) &&
		!slices.ContainsFunc(r.ParentColumns, func(name string) bool { return parent.Column(name) == nil })
}

func (g *group) findReferences(ctx context.Context) {
	for _, s := range g.sides {
		for _, own := range s.catalog.Tables {
			for _, key := range own.ForeignKeys {
				if parent := tableNamed(g.tables, key.Parent); parent != nil {
					tableNamed(g.tables, own.Name).addReference(parent, key.Columns, key.ParentColumns)
				}
			}
		}
	}
	for _, t := range g.tables {
		for _, c := range t.columns {
			if t.refers(c.Name) || c.Generated || c.Array || len(c.choices) > 0 || c.stem == "id" || migrationTable.MatchString(t.stem) {
				continue
			}
			for _, guess := range g.guessParents(t, c) {
				if g.holds(ctx, t, c, guess) {
					t.addReference(guess.parent, []string{c.Name}, []string{guess.key.Name})
					break
				}
			}
		}
	}
}

// guess is a key that a column may refer to.
type guess struct {
	parent *table
	key    *column
	// weak says that it counts only where values confirm it.
	weak bool
}

// guessParents goes by names, likeliest first: related_memo_id may name a related_memo or a memo, and
// feature_name the name of a feature. Last come all keys that could hold the same UUID.
func (g *group) guessParents(t *table, c *column) []guess {
	var guesses []guess
	add := func(parent *table, key *column, weak bool) {
		if key != nil && key != c && key.Class == c.Class && slices.Contains([]Class{Integer, Text, UUID, Binary}, c.Class) &&
			!migrationTable.MatchString(parent.stem) {
			guesses = append(guesses, guess{parent, key, weak})
		}
	}
	noun, ending := c.stem, ""
	if at := strings.LastIndex(c.stem, "_"); at > 0 {
		noun, ending = c.stem[:at], c.stem[at+1:]
	}
	isID := idColumn.MatchString(ending)
	if kind := g.variantOf(t, noun); isID && kind != "" {
		noun = kind
	}
	for words := strings.Split(noun, "_"); ending != "" && len(words) > 0; words = words[1:] {
		for _, parent := range g.tablesCalled(strings.Join(words, "_")) {
			if key := parent.column(ending); key != nil && parent.isUnique(key.Name) {
				add(parent, key, parent == t && !isID)
			} else if isID {
				add(parent, parent.soleKey(), false)
			}
		}
	}
	for _, parent := range g.tablesCalled(c.stem) {
		add(parent, parent.soleKey(), parent == t || parent.stem != c.stem || c.Class == Integer)
	}
	if noun == "parent" && isID {
		add(t, t.soleKey(), false)
	}
	for _, parent := range g.tables {
		if personColumn.MatchString(c.stem) && parent.holdsUsers() {
			add(parent, parent.soleKey(), !isID && c.Class == Text)
		}
	}
	for _, parent := range g.tables {
		if isID && c.Class != Integer && parent.cloned && t.cloned && !t.isUnique(c.Name) {
			add(parent, parent.soleKey(), true)
		}
	}
	return guesses
}

// variantOf returns the table that the templates name in noun_type, for a noun_id that can point to
// several. Templates that name another are dropped.
func (g *group) variantOf(t *table, noun string) (kind string) {
	at := slices.IndexFunc(t.columns, func(c *column) bool { return c.stem == noun+"_type" })
	if at < 0 {
		return ""
	}
	name := t.columns[at].Name
	for _, s := range g.sides {
		if templates := s.templates[t.name]; len(templates) > 0 {
			newest := templates[0]
			kind = stem(newest[name].text)
			s.templates[t.name] = slices.DeleteFunc(templates, func(other row) bool { return other[name] != newest[name] })
		}
	}
	return kind
}

// tablesCalled returns the table of that name, or else those with a prefix, such as shop_order.
func (g *group) tablesCalled(noun string) []*table {
	var prefixed []*table
	for _, t := range g.tables {
		if t.stem == noun {
			return []*table{t}
		}
		if strings.HasSuffix(t.stem, "_"+noun) {
			prefixed = append(prefixed, t)
		}
	}
	slices.SortStableFunc(prefixed, func(a, b *table) int { return len(a.stem) - len(b.stem) })
	return prefixed
}

func (t *table) soleKey() *column {
	if key := t.primaryKey(); len(key) == 1 {
		return t.column(key[0])
	}
	return nil
}

// holds checks a guess against the templates: one of their values must exist in the parent.
func (g *group) holds(ctx context.Context, t *table, c *column, guessed guess) bool {
	tried := false
	for _, s := range g.sides {
		parent := s.catalog.Table(guessed.parent.name)
		for _, template := range s.templates[t.name] {
			if value := template[c.Name]; parent == nil || value.text == "" || value.text == "0" {
				continue
			}
			if tried = true; s.find(ctx, parent, []string{guessed.key.Name}, template, []string{c.Name}) != nil {
				return true
			}
		}
	}
	return !tried && !guessed.weak
}
