package data

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

const (
	// mostTrials bounds the queries that one check may cost.
	mostTrials = 600
	// trialRows of each kind are tried, spread from the first to the last.
	trialRows = 48
)

// meetChecks changes the rules of the columns that a failing check names until the database says that it
// holds. No check is parsed: it only suggests values. One that stays unmet shows as a refusal later.
func (t *table) meetChecks(ctx context.Context) {
	var met []condition
	for _, check := range slices.Concat(t.checks, t.avoided) {
		holds, err := check.side.meets(ctx, t, check.sql)
		if err != nil { // it names a generated column, say
			continue
		}
		columns := slices.DeleteFunc(t.columnsIn(check.sql), func(c *column) bool { return c.Generated })
		related := slices.DeleteFunc(append(slices.Clone(met), check), func(other condition) bool {
			return !slices.ContainsFunc(t.columnsIn(other.sql), func(c *column) bool { return slices.Contains(columns, c) })
		})
		slices.Reverse(related)
		search := search{ctx: ctx, table: t, conditions: related}
		for changes := 1; !holds && changes <= len(columns); changes++ {
			holds = search.change(columns, changes)
		}
		if holds {
			met = append(met, check)
		}
	}
}

type search struct {
	ctx   context.Context
	table *table
	// conditions starts with the check that fails.
	conditions []condition
	trials     int
}

// change tries other rules for so many of the columns, and keeps the first that meet all conditions.
func (s *search) change(columns []*column, changes int) bool {
	if changes == 0 {
		s.trials++
		return !slices.ContainsFunc(s.conditions, func(check condition) bool {
			holds, err := check.side.meets(s.ctx, s.table, check.sql)
			return !holds || err != nil
		})
	}
	// Later columns are changed first: of starts_at and ends_at, the second.
	for i, c := range slices.Backward(columns) {
		before := c.rule
		for _, other := range s.table.otherRules(c, s.conditions) {
			if c.rule = other; other != before && s.trials < mostTrials && s.change(columns[:i], changes-1) {
				return true
			}
		}
		c.rule = before
	}
	return false
}

// meets evaluates a condition on a sample of the rows that the table would get.
func (s *side) meets(ctx context.Context, t *table, condition string) (bool, error) {
	var samples []string
	for _, batch := range t.batches() {
		count := min(batch.rows, trialRows)
		// Most are consecutive, since rules repeat with short periods. The last shows the largest values.
		index := when(fmt.Sprintf("n = %d", count-1), strconv.Itoa(batch.rows-1), when("n < 16", "n", fmt.Sprintf("(n * %d)", max(1, batch.rows/trialRows))))
		_, query := s.selectRows(t, place{index: "n", far: batch.far}, "(SELECT "+index+" AS n FROM "+fmt.Sprintf(s.dialect.counter, count-1)+") sample")
		samples = append(samples, "SELECT * FROM ("+query+") rows_"+strconv.Itoa(len(samples)))
	}
	if len(samples) == 0 {
		return true, nil
	}
	var failing int
	name := s.Kind.Quote(t.name[strings.LastIndex(t.name, ".")+1:])
	err := s.attempt(ctx, func() error {
		return oneRow(ctx, s.conn, fmt.Sprintf("SELECT count(*) FROM (%s) %s WHERE NOT (%s)", strings.Join(samples, " UNION ALL "), name, condition), &failing)
	})
	return failing == 0, err
}

var patternSigns = regexp.MustCompile(`\[.*?\]|\{.*?\}|\\.|[%^$*+?()|]`)

// otherRules lists what a column could hold instead, the most lifelike first. A column that keys depend on
// stays distinct.
func (t *table) otherRules(c *column, conditions []condition) []rule {
	var numbers []int
	var texts []string
	for _, check := range conditions {
		if !slices.Contains(t.columnsIn(check.sql), c) {
			continue
		}
		for _, text := range literalsIn(check.sql, sqltext.String) {
			texts = append(texts, text, patternSigns.ReplaceAllString(text, ""))
		}
		for _, text := range slices.Concat(literalsIn(check.sql, sqltext.Number), texts) {
			if number, err := strconv.ParseFloat(text, 64); err == nil && number < 1e9 {
				numbers = append(numbers, int(number), int(number)+1, int(number)-1, -int(number))
			}
		}
	}
	var rules []rule
	switch {
	case t.refers(c.Name):
		rules = []rule{{kind: linked}}
	case c.referenced && !c.rule.isDistinct():
	case c.rule.isDistinct() && t.isInKey(c):
		rules = distinctRules(c, texts, numbers)
	default:
		rules = looseRules(c, texts, numbers)
	}
	if c.Nullable && !c.referenced {
		rules = slices.Insert(rules, min(1, len(rules)), rule{kind: null})
	}
	var unique []rule
	for _, r := range rules {
		if !slices.Contains(unique, r) {
			unique = append(unique, r)
		}
	}
	return unique
}

func (t *table) isInKey(c *column) bool {
	return c.Serial || slices.ContainsFunc(t.indexes, func(index Index) bool {
		return index.Unique && slices.Contains(t.columnsIn(index.Columns...), c)
	})
}

func distinctRules(c *column, texts []string, numbers []int) []rule {
	if c.Class != Text {
		return []rule{{kind: counting}}
	}
	rules := []rule{{kind: lettered, text: "a"}, {kind: lettered, text: "A"}}
	for _, text := range append(texts, "a", "A", "1", madeText("email"), madeText("url")) {
		rules = append(rules, rule{kind: distinct, text: text})
	}
	for _, length := range numbers {
		if length > suffixDigits && length < 1000 {
			rules = append(rules, rule{kind: distinct, text: strings.Repeat("a", length-suffixDigits)})
		}
	}
	return rules
}

func looseRules(c *column, texts []string, numbers []int) []rule {
	rules := []rule{{kind: copied}}
	var values []string
	switch {
	case c.Array:
		values = []string{"'{1}'", "'{" + strings.Join(c.choices[:min(1, len(c.choices))], "") + "}'"}
	case len(c.choices) > 0:
		for _, choice := range c.choices {
			values = append(values, c.constant(choice))
		}
	case c.Class == Boolean:
		values = []string{"FALSE", "TRUE"}
	case c.Class == Timestamp || c.Class == Date:
		rules = append(rules, rule{kind: later}, rule{kind: past}, rule{kind: future})
	case c.Class == Integer || c.Class == Decimal:
		for _, number := range append(numbers, 0, 1, 2, 1000) {
			values = append(values, strconv.Itoa(number))
		}
		if timeColumn.MatchString(c.stem) {
			rules = append(rules, rule{kind: later})
		}
	case c.Class == JSON:
		values = []string{"'{}'", "'[]'", "'[1]'"}
	default:
		texts = append(texts, "text", "{}", "[]", "AA", "AAA", "12345", madeText("email"), madeText("url"), madeText("color"))
		for _, length := range numbers {
			if length > 0 && length < 1000 {
				texts = append(texts, strings.Repeat("a", length))
			}
		}
		for _, text := range texts {
			if clip(text, c.Length) == text {
				values = append(values, literal(text))
			}
		}
	}
	for _, value := range values {
		rules = append(rules, rule{kind: fixed, text: value})
	}
	return rules
}
