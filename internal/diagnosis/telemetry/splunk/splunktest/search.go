package splunktest

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// search runs the part of SPL that loadgate uses.
type search struct {
	from, to float64
	toolkit  bool
	rows     []Row
}

// split cuts at a separator that stands outside quotes and brackets.
func split(text string, separator byte) (parts []string) {
	quoted, depth, start := false, 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

func must(expression string) ast.Expr {
	compiled, err := compile(expression)
	if err != nil {
		panic(err)
	}
	return compiled
}

func (s *search) run(query string) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("error in search: %v", problem)
		}
	}()
	for _, stage := range split("search "+strings.TrimPrefix(query, "search "), '|') {
		command, rest, _ := strings.Cut(stage, " ")
		if !s.apply(command, rest) {
			return errors.New("Forbidden command found: " + command)
		}
	}
	return nil
}

func (s *search) apply(command, rest string) bool {
	switch command {
	case "search":
		s.filter(rest)
	case "where":
		test := must(rest)
		s.rows = slices.DeleteFunc(s.rows, func(row Row) bool { return row.eval(test) == "" })
	case "eval":
		for _, assignment := range split(rest, ',') {
			name, expression, _ := strings.Cut(assignment, "=")
			value := must(expression)
			for _, row := range s.rows {
				row[name] = row.eval(value)
			}
		}
	case "stats":
		terms, by, _ := strings.Cut(rest, " by ")
		s.stats(terms, strings.Fields(strings.ReplaceAll(by, ",", " ")))
	case "timechart":
		s.timechart(rest)
	case "top":
		words := strings.Fields(rest)
		s.stats("count as count", append([]string{words[1]}, words[3:]...))
	case "predict":
		s.forecast("upper95(prediction(p95_ms))")
	case "fit":
		s.forecast("upper95(predicted(p95_ms))")
		return s.toolkit
	case "anomalydetection":
		s.forecast("bound")
		s.apply("where", "p95_ms>bound")
		s.apply("eval", `probable_cause="p95_ms"`)
	default:
		return false
	}
	return true
}

// filter ignores case and takes * as a wildcard, quoted or not.
func (s *search) filter(terms string) {
	for _, term := range split(terms, ' ') {
		field, value, _ := strings.Cut(term, "=")
		value = unescape.Replace(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`))
		pattern := regexp.MustCompile("(?is)^" + strings.ReplaceAll(regexp.QuoteMeta(value), `\*`, ".*") + "$")
		s.rows = slices.DeleteFunc(s.rows, func(row Row) bool {
			return !pattern.MatchString(map[bool]string{true: Index, false: row[field]}[field == "index"])
		})
	}
}

func (s *search) stats(terms string, by []string) {
	groups := map[string][]Row{}
	if len(by) == 0 {
		groups[""] = nil
	}
	for _, row := range s.rows {
		var key []string
		for _, field := range by {
			key = append(key, row[field])
		}
		if !slices.Contains(key, "") {
			groups[strings.Join(key, "\x00")] = append(groups[strings.Join(key, "\x00")], row)
		}
	}
	s.rows = nil
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		result := aggregate(terms, groups[key])
		for _, field := range by {
			result[field] = groups[key][0][field]
		}
		s.rows = append(s.rows, result)
	}
}

func (s *search) timechart(rest string) {
	span, terms, _ := strings.Cut(rest, " ")
	step, events := parse(strings.Trim(span, "span=")), s.rows
	s.rows = nil
	for at := s.from; at < s.to; at += step {
		result := aggregate(terms, slices.DeleteFunc(slices.Clone(events), func(row Row) bool {
			return parse(row["_time"]) < at || parse(row["_time"]) >= at+step
		}))
		result["_time"] = number(at)
		s.rows = append(s.rows, result)
	}
}

func aggregate(terms string, rows []Row) Row {
	result := Row{}
	for _, term := range split(terms, ',') {
		call, name, _ := strings.Cut(term, " as ")
		function, argument, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
		if !strings.HasPrefix(argument, "eval(") {
			argument = "'" + argument + "'"
		}
		var values []string
		expression := must(argument)
		for _, row := range rows {
			if value := row.eval(expression); value != "" {
				values = append(values, value)
			}
		}
		result[cmp.Or(name, call)] = reduce(function, len(rows), values)
	}
	return result
}

func reduce(function string, rows int, values []string) string {
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(parse(a), parse(b)), cmp.Compare(a, b)) })
	switch {
	case function == "count":
		return number(float64(rows))
	case len(values) == 0:
		return ""
	case function == "values":
		return strings.Join(slices.Compact(values), "\n")
	case function == "perc95":
		return values[int(math.Ceil(0.95*float64(len(values))))-1]
	case function == "sum":
		var sum float64
		for _, value := range values {
			sum += parse(value)
		}
		return number(sum)
	}
	panic("unknown function " + function)
}

// forecast is no model: it expects at most twice the first value, and appends five future rows.
func (s *search) forecast(upper string) {
	var bound float64
	s.rows = append(s.rows, Row{}, Row{}, Row{}, Row{}, Row{})
	for _, row := range s.rows {
		bound = cmp.Or(bound, 2*parse(row["p95_ms"]))
		row[upper] = number(bound)
	}
}
