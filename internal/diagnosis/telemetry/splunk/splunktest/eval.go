package splunktest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

var (
	word     = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'[^']*'|[A-Za-z_]\w*\(?`)
	unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
)

// compile reads an eval expression, by respelling it as Go's.
func compile(expression string) (ast.Expr, error) {
	return parser.ParseExpr(word.ReplaceAllStringFunc(expression, func(w string) string {
		switch {
		case w[0] == '"':
			return strconv.Quote(unescape.Replace(w[1 : len(w)-1]))
		case w == "AND":
			return "&&"
		case strings.HasSuffix(w, "("):
			return "_" + w
		default:
			return "_field(" + strconv.Quote(strings.Trim(w, "'")) + ")"
		}
	}))
}

func parse(value string) float64 {
	n, _ := strconv.ParseFloat(value, 64) // What is no number counts as zero.
	return n
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func truth(holds bool) string { return map[bool]string{true: "1"}[holds] }

// eval gives "" for null and for false. It panics at what it does not know, which fails the search.
func (row Row) eval(node ast.Expr) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(node.Value); err == nil {
			return text
		}
		return node.Value
	case *ast.BinaryExpr:
		return operate(node.Op, row.eval(node.X), row.eval(node.Y))
	case *ast.CallExpr:
		args := make([]string, len(node.Args))
		for i, arg := range node.Args {
			args[i] = row.eval(arg)
		}
		return row.apply(node.Fun.(*ast.Ident).Name[1:], args)
	}
	panic(fmt.Sprintf("unknown expression %T", node))
}

func operate(op token.Token, x, y string) string {
	if x == "" || y == "" {
		return ""
	}
	switch op {
	case token.LAND:
		return "1"
	case token.EQL:
		return truth(x == y)
	case token.GEQ:
		return truth(parse(x) >= parse(y))
	case token.GTR:
		return truth(parse(x) > parse(y))
	case token.LSS:
		return truth(parse(x) < parse(y))
	case token.MUL:
		return number(parse(x) * parse(y))
	}
	panic("unknown operator " + op.String())
}

func (row Row) apply(function string, args []string) string {
	switch function {
	case "field":
		return row[args[0]]
	case "null", "false":
		return ""
	case "eval", "tostring", "tonumber":
		return args[0]
	case "upper":
		return strings.ToUpper(args[0])
	case "isnotnull":
		return truth(args[0] != "")
	case "coalesce":
		return cmp.Or(args...)
	case "match":
		return truth(regexp.MustCompile(args[1]).MatchString(args[0]))
	case "if":
		return row.apply("case", []string{args[0], args[1], "1", args[2]})
	case "case":
		for i := 0; i < len(args); i += 2 {
			if args[i] != "" {
				return args[i+1]
			}
		}
		return ""
	}
	panic("unknown function " + function)
}
