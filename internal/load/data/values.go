package data

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

// farGroups is how many values a grouped column takes in far rows.
const farGroups = 500

// value writes a column's value in a new row. It is a function of the row's place alone.
func (s *side) value(t *table, c *column, at place) string {
	own := s.catalog.Table(t.name).Column(c.Name)
	if c.rule.kind == linked || c.rule.kind == halfLinked {
		r := s.setter(t, c.Name)
		switch {
		case r == nil:
			return s.copied(t, own, at)
		case c.rule.kind == halfLinked && r.parent != t:
			return when(modulo(s.divide(at.index, ownLanes), 2)+" = 0", s.parentKey(r, own, at), "NULL")
		}
		return s.parentKey(r, own, at)
	}
	switch c.rule.kind {
	case mixed:
		return s.mixed(t, c, own, at)
	case distinct, counting, lettered:
		return s.distinct(t, c, own, at)
	case grouped:
		return s.grouped(t, c, own, at)
	case past, later, future:
		return s.time(t, c, own, at)
	case null:
		return "NULL"
	case fixed:
		return s.cast(c.rule.text, own)
	}
	if c.referenced {
		at.index = "0" // the parts of a composite key must agree between tables
	}
	return s.copied(t, own, at)
}

// age is a row's distance from the newest new row, in row numbers.
func (s *side) age(t *table, at place) string {
	if at.far {
		return fmt.Sprintf("(%s + %s + 1)", at.index, s.divide(at.index, t.size.stride()-1))
	}
	return fmt.Sprintf("(%s * %d)", at.index, t.size.stride())
}

// number differs in all rows that the filler adds to a table, in both steps. It starts from the given one.
func (s *side) number(t *table, at place, from int64) string {
	return fmt.Sprintf("(%d - %s)", from+int64(t.size.span())-1, s.age(t, at))
}

// salt is a number that depends on the run's seed and on a name.
func (s *side) salt(name string) uint32 {
	hash := fnv.New32a()
	fmt.Fprint(hash, s.seed, name)
	return hash.Sum32()
}

// scramble spreads consecutive numbers over 32 bits.
func scramble(number string, salt uint32) string {
	return fmt.Sprintf("((%s * 2654435761 + %d) %% 4294967296)", number, salt)
}

func (s *side) isCopyable(t *table, own *Column) bool {
	templates := s.templates[t.name]
	return len(templates) > 0 && templates[0][own.Name].sql != ""
}

// copied takes whole templates in turn, so that values that belong together stay together. Each serves two
// rows running, the caller's and a colleague's.
func (s *side) copied(t *table, own *Column, at place) string {
	if !s.isCopyable(t, own) {
		return s.cast(s.madeValue(t, own), own)
	}
	var cells []string
	for _, template := range s.templates[t.name] {
		value, known := template[own.Name]
		if !known || value.null && !t.column(own.Name).Nullable {
			value.sql = s.cast(s.madeValue(t, own), own)
		}
		cells = append(cells, value.sql)
	}
	if at.index == "0" {
		return cells[0]
	}
	return inTurn(s.divide(at.index, ownLanes), cells)
}

func (s *side) mixed(t *table, c *column, own *Column, at place) string {
	choices := []string{"TRUE", "FALSE"}
	if len(c.choices) > 0 {
		choices = nil
		for _, choice := range c.choices {
			choices = append(choices, s.cast(own.constant(choice), own))
		}
	}
	dice := s.divide(scramble(at.index, s.salt(t.name+c.Name)), 1<<20)
	// The first rows stay as they are, since the newest is a fat parent that the caller must see.
	return when(fmt.Sprintf("%s >= %d AND %s < 1024", at.index, ownLanes, dice), inTurn(dice, choices), s.copied(t, own, at))
}

func (c *Column) constant(text string) string {
	if c.Class == Integer || c.Class == Decimal || c.Class == Boolean {
		return text
	}
	return literal(text)
}

// grouped depends on the column's name and not its table's, so that tables agree on a tenant that has no table.
func (s *side) grouped(t *table, c *column, own *Column, at place) string {
	groups := farGroups
	if c.referenced {
		groups = farLanes
	}
	if !at.far {
		if c.referenced {
			at.index = "0"
		}
		return s.copied(t, own, at)
	}
	group := modulo(at.index, groups)
	if own.Class == Integer || own.Class == Decimal {
		base := "1"
		if example, found := s.example(t, own); found && s.isCopyable(t, own) {
			base = example.sql
		}
		return s.cast(fmt.Sprintf("(%s + 1 + %s)", base, group), own)
	}
	return s.cast(s.identifier(t, c, own, group, c.Name), own)
}

// otherValues holds a value for each of Postgres's and MySQL's rarer types, by how the type's name starts.
var otherValues = [][2]string{
	{"inet", "'192.0.2.1'"}, {"cidr", "'192.0.2.0/24'"}, {"macaddr", "'02:00:00:00:00:01'"}, {"interval", "'1 hour'"},
	{"tsvector", "'text'"}, {"point", "point(0, 0)"}, {"xml", "'<a/>'"}, {"ltree", "'a'"}, {"year", "2020"}, {"bit", "B'1'"}, {"hstore", "''"},
}

// madeValue suits a column that has no template. Columns that may be NULL mostly get a value too, since
// a service that always writes one may not expect to read NULL.
func (s *side) madeValue(t *table, own *Column) string {
	c := t.column(own.Name)
	switch {
	case own.Default != "" && !own.Serial && !isVolatile(own.Default):
		return "(" + own.Default + ")"
	case own.Array:
		return "'{}'"
	case len(c.choices) > 0:
		return own.constant(c.choices[0])
	}
	if example, _ := s.example(t, own); isTime(own, example) {
		return s.timeAt(own, example, fmt.Sprint(s.now.Unix()))
	}
	switch own.Class {
	case Integer, Decimal:
		if hidingColumn.MatchString(c.stem) || own.Class == Decimal && own.Length == 0 && strings.Contains(own.Type, "(") {
			return "0"
		}
		return "1"
	case Boolean:
		return strings.ToUpper(fmt.Sprint(showingFlag.MatchString(c.stem)))
	case TimeOfDay:
		return "'12:00:00'"
	case UUID, Binary:
		return s.identifier(t, c, own, "999999", own.Name)
	case Text:
		if !c.Nullable || !c.isChoice() && !jsonColumn.MatchString(c.stem) {
			return literal(clip(madeText(c.stem), c.Length))
		}
	}
	at := slices.IndexFunc(otherValues, func(known [2]string) bool { return strings.HasPrefix(own.Type, known[0]) })
	switch {
	case c.Nullable:
		return "NULL"
	case own.Class == JSON && strings.HasSuffix(own.Name, "s") && !jsonColumn.MatchString(c.stem):
		return "'[]'"
	case own.Class == JSON:
		return "'{}'"
	case strings.HasSuffix(own.Type, "range"):
		return "'empty'"
	case at >= 0:
		return otherValues[at][1]
	}
	return "'0'"
}

// isVolatile reports whether a default could differ between the sides.
func isVolatile(expression string) bool {
	lower := strings.ToLower(expression)
	return slices.ContainsFunc([]string{"now", "current_", "localtime", "rand", "uuid", "nextval", "epoch", "clock"},
		func(word string) bool { return strings.Contains(lower, word) })
}
