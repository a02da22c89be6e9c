package indexes

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// key is a column, or an expression on the columns of one table.
type key struct {
	// sql is the key as CREATE INDEX takes it, and column the first that it names.
	sql, column string
	computed    bool
	// comparison and nulls follow sql. The first is an operator class or a collation.
	comparison, nulls  string
	sorted, descending bool
}

func (k key) isPlain() bool { return !k.computed && k.comparison == "" && k.nulls == "" }

// mysqlPrefix is how much of a long text MySQL indexes: the most that fits in any row format.
const mysqlPrefix = "(191)"

var (
	keySigns = []string{"(", ")", ",", "+", "-", "*", "/", "%", "::", "||", "->", "->>"}
	// beforeType are the tokens after which a word names a type or a collation.
	beforeType = []string{"::", "as", "collate"}
)

// key is not ok for an operand that has no column of the table, or that an index cannot hold, such as a bound
// value. The statement is the service's text, so the key is written anew from tokens of known kinds.
func (r reader) key(tokens []sqltext.Token) (k key, ok bool) {
	for len(tokens) > 2 && tokens[0].Is("(") && len(operandAt(tokens[1:])) == len(tokens)-2 {
		tokens = tokens[1 : len(tokens)-1]
	}
	if last := len(tokens) - 1; last > 1 && tokens[last-1].Is("collate") && tokens[last].Kind != sqltext.String {
		k.comparison, tokens = " COLLATE "+r.word(tokens[last]), tokens[:last-1]
	}
	var parts []string
	depth := 0
	for i := 0; i < len(tokens); i++ {
		t, qualifier := tokens[i], ""
		for ; i+2 < len(tokens) && tokens[i+1].Is("."); i += 2 {
			qualifier, t = tokens[i].Text, tokens[i+2]
		}
		isName := t.Kind == sqltext.Word || t.Kind == sqltext.Quoted
		calls := i+1 < len(tokens) && tokens[i+1].Is("(")
		ours := qualifier == "" || strings.EqualFold(qualifier, r.named.Alias) || r.named.Alias == "" && strings.EqualFold(qualifier, r.named.Name)
		switch depth += nesting(t); {
		case t.Is("select") || depth < 0:
			return k, false
		case isName && qualifier == "" && (calls || t.Is(beforeType...) || i > 0 && tokens[i-1].Is(beforeType...)):
			parts = append(parts, r.word(t))
		case isName && ours && r.table.Column(t.Text) != nil:
			name := r.table.Column(t.Text).Name
			if parts = append(parts, r.kind.Quote(name)); k.column == "" {
				k.column = name
			}
		case t.Kind == sqltext.String && !strings.ContainsAny(t.Text, "\\;\r\n"):
			parts = append(parts, "'"+strings.ReplaceAll(t.Text, "'", "''")+"'")
		case t.Kind == sqltext.Number || t.Is(keySigns...):
			parts = append(parts, t.Text)
		default:
			return k, false
		}
	}
	if k.column == "" || depth != 0 {
		return k, false
	}
	k.sql, k.computed = joinTokens(parts), len(parts) > 1
	if column := r.table.Column(k.column); k.computed {
		k.sql = "(" + k.sql + ")"
	} else if kind := strings.ToLower(column.Type); r.kind == data.MySQL && (strings.Contains(kind, "text") || strings.Contains(kind, "blob") || strings.Contains(kind, "char") && column.Length > 768) {
		k.sql += mysqlPrefix
	}
	return k, true
}

func (r reader) word(t sqltext.Token) string {
	if t.Kind == sqltext.Word {
		return t.Text
	}
	return r.kind.Quote(t.Text)
}

// joinTokens keeps a space between any two signs that could otherwise start a comment.
func joinTokens(parts []string) string {
	var text strings.Builder
	for i, part := range parts {
		if i > 0 && !slices.Contains([]string{"(", ")", ",", "::"}, part) && parts[i-1] != "(" && parts[i-1] != "::" {
			text.WriteByte(' ')
		}
		text.WriteString(part)
	}
	return text.String()
}
