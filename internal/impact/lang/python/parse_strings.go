package python

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

func (p *parser) text(n *syntax.Node) *expr {
	start := strings.ToLower(n.Find("string_start").String())
	e := &expr{kind: joinExpr}
	for _, part := range n.Children {
		switch part.Kind {
		case "interpolation":
			e.args = append(e.args, orOther(p.expression(part.Item(0))))
		case "string_content":
			text := part.Text
			if !strings.Contains(start, "r") {
				text = strings.ReplaceAll(text, `\\`, `\`)
			}
			if strings.Contains(start, "f") {
				text = undouble(text)
			}
			if graph.MayNameFile(text) && (strings.ContainsAny(text, "./*") || inPath(n)) {
				p.at.unit.def.Strings = append(p.at.unit.def.Strings, text)
			}
			e.args = append(e.args, &expr{kind: stringExpr, text: text})
		}
	}
	switch {
	case len(e.args) == 0:
		e.kind = stringExpr
	case len(e.args) == 1 && e.args[0].kind == stringExpr:
		return e.args[0]
	}
	return e
}

var pathWords = regexp.MustCompile(`(?i)(join|path|open|files|loader|dir|directory|folder|root)$`)

// inPath reports whether a string is used as a part of a path. Any other bare word, such as a table's
// name, would match a template of that name by chance.
func inPath(n *syntax.Node) bool {
	switch user := n.Parent; user.Kind {
	case "binary_operator":
		return user.Get("operator").String() == "/"
	case "argument_list":
		return pathWords.MatchString(lastPart(user.Parent.Get("function").String()))
	case "keyword_argument", "assignment":
		return pathWords.MatchString(user.Item(0).String())
	}
	return false
}

var undouble = strings.NewReplacer("{{", "{", "}}", "}").Replace

// formatted turns `"a%sb" % c` into a join.
func (p *parser) formatted(e *expr) *expr {
	if len(e.args) != 2 || e.args[0].kind != stringExpr {
		return e
	}
	pieces, values := strings.Split(e.args[0].text, "%s"), e.args[1:]
	if values[0].kind == listExpr {
		values = values[0].args
	}
	if len(pieces) != len(values)+1 {
		return e
	}
	return interleave(pieces, values)
}

func interleave(pieces []string, values []*expr) *expr {
	join := &expr{kind: joinExpr, args: []*expr{{kind: stringExpr, text: pieces[0]}}}
	for i, value := range values {
		join.args = append(join.args, value, &expr{kind: stringExpr, text: pieces[i+1]})
	}
	return join
}

var dottedName = regexp.MustCompile(`[A-Za-z_][\w.]*`)

// annotation reads a type, in which a string is a forward reference.
func (p *parser) annotation(n *syntax.Node) *expr {
	e := p.expression(n)
	p.unquote(e)
	return e
}

func (p *parser) unquote(e *expr) {
	switch {
	case e.is(stringExpr):
		names := dottedName.FindAllString(e.text, -1)
		*e = expr{kind: eitherExpr}
		for _, name := range names {
			e.args = append(e.args, p.dotted(name))
		}
	case e.is(eitherExpr), e.is(indexExpr) && e.name() != "Literal":
		for _, arg := range e.args {
			if p.unquote(arg); e.name() == "Annotated" {
				break
			}
		}
	}
}
