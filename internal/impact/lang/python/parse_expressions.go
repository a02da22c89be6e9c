package python

import (
	"strings"

	"github.com/loadgate/loadgate/internal/impact/syntax"
)

var (
	other = &expr{}
	none  = &expr{kind: noneExpr}
	no    = &expr{kind: falseExpr}
)

func orOther(e *expr) *expr {
	if e == nil {
		return other
	}
	return e
}

func isSelf(e *expr) bool { return e.is(nameExpr) && (e.text == "self" || e.text == "cls") }

func isSuper(e *expr) bool { return e.is(callExpr) && e.of.is(nameExpr) && e.of.text == "super" }

// expression returns nil for what can lead nowhere, such as a number.
func (p *parser) expression(n *syntax.Node) *expr {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case "identifier":
		return p.name(n.Text)
	case "attribute", "member_type":
		return p.attribute(p.expression(n.Item(0)), n.Item(1).String())
	case "dotted_name":
		return p.dotted(n.Text)
	case "call":
		return p.call(n)
	case "subscript":
		e := p.parts(indexExpr, n)
		e.of, e.args = e.args[0], e.args[1:]
		return e
	case "generic_type":
		return &expr{kind: indexExpr, of: p.expression(n.Item(0)), args: p.parts(listExpr, n.Item(1)).args}
	case "keyword_argument":
		return &expr{kind: keywordExpr, text: n.Get("name").String(), of: orOther(p.expression(n.Get("value")))}
	case "pair":
		key, value := orOther(p.expression(n.Get("key"))), orOther(p.expression(n.Get("value")))
		if key.kind == stringExpr {
			return &expr{kind: keywordExpr, text: key.text, of: value}
		}
		return &expr{kind: keywordExpr, of: value, args: []*expr{key}}
	case "string":
		return p.text(n)
	case "list", "tuple", "set", "dictionary", "expression_list":
		return p.parts(listExpr, n)
	case "list_splat", "dictionary_splat":
		return &expr{kind: elementExpr, of: p.expression(n.Item(0))}
	case "type", "await", "parenthesized_expression":
		return p.expression(n.Item(0))
	case "none":
		return none
	case "false":
		return no
	}
	return p.operation(n)
}

func (p *parser) operation(n *syntax.Node) *expr {
	switch operator := n.Get("operator").String(); {
	case n.Kind == "concatenated_string", operator == "+" && n.Kind == "binary_operator":
		return p.parts(joinExpr, n)
	case n.Kind == "union_type", operator == "|", operator == "or":
		return p.parts(eitherExpr, n)
	case operator == "%":
		return p.formatted(p.parts(otherExpr, n))
	}
	switch n.Kind {
	case "conditional_expression":
		p.keep(p.expression(n.Item(1)))
		return &expr{kind: eitherExpr, args: []*expr{orOther(p.expression(n.Item(0))), orOther(p.expression(n.Item(2)))}}
	case "named_expression", "as_pattern":
		target, source := n.Item(0), n.Item(1)
		if n.Kind == "as_pattern" {
			target, source = source.Item(0), target
		}
		value := orOther(p.expression(source))
		if target.Is("identifier") && n.Parent.Is("except_clause") {
			p.assign(target, nil, value)
		} else {
			p.assign(target, value, nil)
		}
		return value
	case "yield":
		value := p.expression(n.Item(0))
		p.returns(value)
		p.returns(&expr{kind: listExpr, args: []*expr{orOther(value)}})
		return &expr{args: []*expr{orOther(value)}}
	case "lambda", "list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression":
		return p.scoped(n)
	}
	if len(n.Children) == 0 {
		return nil
	}
	return p.parts(otherExpr, n)
}

// parts reads a node's named children, keeping their places.
func (p *parser) parts(kind exprKind, n *syntax.Node) *expr {
	e := &expr{kind: kind}
	if n != nil {
		for _, child := range n.Children {
			if child.Named {
				e.args = append(e.args, orOther(p.expression(child)))
			}
		}
	}
	return e
}

func (p *parser) name(text string) *expr {
	return &expr{kind: nameExpr, text: text, order: p.order, at: p.at}
}

func (p *parser) attribute(of *expr, name string) *expr {
	p.file.attributes[name] = true
	if isSelf(of) || isSuper(of) {
		if method := p.at.scope.method(); method != nil && isSelf(of) {
			method.selfUses = append(method.selfUses, name)
		} else if method != nil {
			method.superUses = append(method.superUses, name)
		}
	}
	return &expr{kind: attrExpr, text: name, of: orOther(of), at: p.at}
}

func (p *parser) dotted(text string) *expr {
	names := strings.Split(text, ".")
	e := p.name(names[0])
	for _, name := range names[1:] {
		e = p.attribute(e, name)
	}
	return e
}

func (p *parser) call(n *syntax.Node) *expr {
	e := &expr{kind: callExpr, decorates: n.Parent.Is("decorator") || n.Field == "function"}
	read := func() {
		e.at, e.of = p.at, orOther(p.expression(n.Get("function")))
		if list := n.Get("arguments"); list.Is("argument_list") {
			e.args = p.parts(listExpr, list).args
		} else {
			e.args = []*expr{orOther(p.expression(list))}
		}
	}
	if p.standsApart(n) {
		p.apart[n] = true
		p.markWiring()
		p.within(n, "", func(u *unit) {
			u.detached = true
			read()
			u.exprs = append(u.exprs, e)
		})
	} else {
		read()
	}
	p.file.calls = append(p.file.calls, e)
	return e
}

// standsApart reports whether a call may register something, and is not a unit already.
func (p *parser) standsApart(n *syntax.Node) bool {
	callee := n.Get("function")
	if callee.Is("call") {
		return p.inFunction() && n.Parent.Is("expression_statement") && callee.Get("function").Is("attribute")
	}
	name := lastPart(callee.String())
	if routeBuilders[name] {
		return n.Get("arguments").Item(1) != nil && !n.Parent.Is("decorator")
	}
	return p.inFunction() && (n.Parent.Is("expression_statement") && registeringCalls[name] ||
		n.Parent.Is("assignment") && hasAnySuffix(name, routerSuffixes...))
}

// scoped reads a lambda or a comprehension, whose variables are its own.
func (p *parser) scoped(n *syntax.Node) *expr {
	outer := p.at
	defer func() { p.at = outer }()
	parameters := p.parameters(n.Get("parameters"))
	p.at = &site{outer.unit, &scope{file: p.file, parent: outer.scope}}
	for _, parameter := range parameters {
		p.bind(&binding{name: parameter.name})
	}
	for _, clause := range n.Children {
		if clause.Is("for_in_clause") {
			p.assign(clause.Get("left"), &expr{kind: elementExpr, of: p.keep(p.expression(clause.Get("right")))}, nil)
		} else if clause.Is("if_clause") {
			p.keep(p.expression(clause.Item(0)))
		}
	}
	e := &expr{kind: listExpr, args: []*expr{orOther(p.expression(n.Get("body")))}}
	if n.Kind == "lambda" {
		e.kind = otherExpr
	}
	return e
}
