package indexes

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// uses is how a statement finds and orders the rows of one table.
type uses struct{ equal, ranges, joins, sorts []key }

// reader reads a statement for one of its tables.
type reader struct {
	kind  data.Kind
	table *data.Table
	named sqltext.Table
}

var (
	comparisons = []string{"=", "in", "is", "<", ">", "<=", ">=", "between", "like"}
	// boundaries end an operand.
	boundaries = slices.Concat(comparisons, []string{
		",", ";", "and", "or", "not", "where", "on", "by", "group", "order", "having", "limit", "offset", "fetch", "for", "union", "except",
		"intersect", "returning", "join", "inner", "left", "right", "full", "cross", "escape", "asc", "desc", "nulls", "when", "then",
	})
)

func (r reader) read(statement string) (u uses) {
	tokens := tokenize(statement)
	// clauses has the clause that is open at each depth of parentheses.
	clauses := []string{""}
	for i, t := range tokens {
		clause := &clauses[len(clauses)-1]
		switch {
		case t.Is("("):
			clauses = append(clauses, *clause)
		case t.Is(")") && len(clauses) > 1:
			clauses = clauses[:len(clauses)-1]
		case t.Is("where", "on"):
			*clause = "condition"
		case t.Is("select", "from", "join", "set", "having", "limit", "returning", "order", "group"):
			*clause = ""
		case t.Is("using"):
			if k, ok := r.key(operandAt(tokens[i+1:])); ok {
				u.joins = append(u.joins, k)
			}
		case t.Is("by"):
			if sorts := r.sorts(tokens[i+1:]); len(sorts) > 0 {
				u.sorts = sorts
			}
		case *clause == "condition" && t.Is(comparisons...):
			r.compare(&u, operandBefore(tokens[:i]), t, operandAt(tokens[i+1:]))
		}
	}
	return u
}

// tokenize keeps the operators of JSON and of strings whole, which would otherwise read as comparisons.
func tokenize(statement string) (tokens []sqltext.Token) {
	for _, t := range sqltext.Tokenize(statement) {
		if last := len(tokens) - 1; last >= 0 && tokens[last].End == t.Start && (t.Is(">") && tokens[last].Is("-", "->", "#", "#>", "@") || t.Is("|") && tokens[last].Is("|")) {
			tokens[last].Text, tokens[last].End = tokens[last].Text+t.Text, t.End
		} else {
			tokens = append(tokens, t)
		}
	}
	return tokens
}

func (r reader) compare(u *uses, left []sqltext.Token, operator sqltext.Token, right []sqltext.Token) {
	for _, operands := range [][2][]sqltext.Token{{left, right}, {right, left}} {
		k, ok := r.key(operands[0])
		other := operands[1]
		joined := slices.ContainsFunc(other, isSign(".")) && !slices.ContainsFunc(other, isSign("select"))
		switch {
		case !ok:
		case operator.Is("like"):
			k.comparison = map[data.Kind]string{data.Postgres: " text_pattern_ops", data.SQLite: " COLLATE NOCASE"}[r.kind]
			u.ranges = append(u.ranges, k)
		case !operator.Is("=", "in", "is"):
			u.ranges = append(u.ranges, k)
		case joined:
			u.joins = append(u.joins, k)
		default:
			u.equal = append(u.equal, k)
		}
	}
}

func isSign(texts ...string) func(sqltext.Token) bool {
	return func(t sqltext.Token) bool { return t.Is(texts...) }
}

// sorts reads the list after ORDER BY or GROUP BY, as far as it is of this table.
func (r reader) sorts(tokens []sqltext.Token) (keys []key) {
	for {
		operand := operandAt(tokens)
		k, ok := r.key(operand)
		if !ok {
			return keys
		}
		k.sorted, tokens = true, tokens[len(operand):]
		for ; len(tokens) > 0 && tokens[0].Is("asc", "desc", "nulls", "first", "last"); tokens = tokens[1:] {
			k.descending = k.descending || tokens[0].Is("desc")
			if tokens[0].Is("first", "last") && r.kind == data.Postgres {
				k.nulls = " NULLS " + strings.ToUpper(tokens[0].Text)
			}
		}
		if keys = append(keys, k); len(tokens) == 0 || !tokens[0].Is(",") {
			return keys
		}
		tokens = tokens[1:]
	}
}

// longestOperand keeps a statement of many conditions from taking quadratic time.
const longestOperand = 60

// operandAt is the operand with which the tokens start.
func operandAt(tokens []sqltext.Token) []sqltext.Token {
	depth := 0
	for i, t := range tokens {
		calls := t.Is("left", "right") && i+1 < len(tokens) && tokens[i+1].Is("(")
		if depth += nesting(t); depth < 0 || depth == 0 && t.Is(boundaries...) && !calls || i == longestOperand {
			return tokens[:i]
		}
	}
	return tokens
}

// operandBefore is the operand with which the tokens end.
func operandBefore(tokens []sqltext.Token) []sqltext.Token {
	depth := 0
	for i, t := range slices.Backward(tokens) {
		calls := t.Is("left", "right") && i+1 < len(tokens) && tokens[i+1].Is("(")
		if depth -= nesting(t); depth < 0 || depth == 0 && t.Is(boundaries...) && !calls || len(tokens)-i > longestOperand {
			return tokens[i+1:]
		}
	}
	return tokens
}

func nesting(t sqltext.Token) int {
	switch {
	case t.Is("("):
		return 1
	case t.Is(")"):
		return -1
	default:
		return 0
	}
}
