package python

import (
	"strings"

	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// wiringParameters are the usual names of a parameter that is handed an application or a router.
var wiringParameters = words("app application api router bp blueprint server")

func (p *parser) definition(n *syntax.Node) {
	inner := n
	if n.Kind == "decorated_definition" {
		inner = n.Get("definition")
	}
	name := inner.Get("name").String()
	b := &binding{name: name}
	p.within(n, p.qualified(name), func(u *unit) {
		d := declaration{name: name, unit: u, scope: &scope{file: p.file, parent: p.at.scope}}
		for _, child := range n.Children {
			if child.Kind == "decorator" {
				if decorator := p.keep(p.expression(child.Item(0))); decorator != nil {
					d.decorators = append(d.decorators, decorator)
					p.markWiring()
				}
			}
		}
		outer := p.guard
		p.guard = guard{}
		if b.unit = u; inner.Is("class_definition") {
			b.class = p.class(inner, d)
		} else {
			b.function = p.function(inner, d)
		}
		p.guard = outer
	})
	p.bind(b)
}

func (p *parser) markWiring() {
	if f := p.at.scope.enclosing(); f != nil {
		f.wires = true
	}
}

func (p *parser) class(n *syntax.Node, d declaration) *classDef {
	c := &classDef{declaration: d, assigned: map[string][]*binding{}}
	c.scope.class = c
	p.file.classes = append(p.file.classes, c)
	for _, item := range n.Get("superclasses").Items() {
		if base := p.expression(item); base.is(keywordExpr) {
			p.keep(base)
		} else if base != nil {
			c.bases = append(c.bases, base)
		}
	}
	p.at = &site{c.unit, c.scope}
	p.block(n.Get("body"))
	return c
}

func (p *parser) function(n *syntax.Node, d declaration) *function {
	f := &function{declaration: d, owner: p.at.scope.class}
	f.scope.function = f
	p.file.functions = append(p.file.functions, f)
	f.result = p.keep(p.annotation(n.Get("return_type")))
	f.parameters = p.parameters(n.Get("parameters"))
	f.fewest, f.most = arity(n.Get("parameters"))
	p.at = &site{f.unit, f.scope}
	for _, parameter := range f.parameters {
		f.wires = f.wires || wiringParameters[parameter.name]
		p.bind(parameter)
	}
	p.block(n.Get("body"))
	return f
}

func arity(parameters *syntax.Node) (fewest, most int) {
	for _, n := range parameters.Items() {
		switch {
		case strings.HasSuffix(n.Kind, "_separator"):
		case strings.HasPrefix(n.Text, "*"):
			most += 1000
		case n.Get("value") == nil:
			fewest++
			fallthrough
		default:
			most++
		}
	}
	return fewest, most
}

// parameters reads defaults and annotations, which belong to the scope around the function.
func (p *parser) parameters(list *syntax.Node) []*binding {
	var parameters []*binding
	for _, n := range list.Items() {
		name := n
		for name != nil && name.Kind != "identifier" {
			name = name.Item(0)
		}
		if name == nil {
			continue
		}
		b := &binding{name: name.Text, position: len(parameters) + 1, annotation: p.keep(p.annotation(n.Get("type")))}
		b.value = p.keep(p.expression(n.Get("value")))
		if name.Parent.Is("list_splat_pattern", "dictionary_splat_pattern") {
			b.annotation, b.variadic = nil, true
		}
		parameters = append(parameters, b)
	}
	return parameters
}

// simple reads a statement that holds no block.
func (p *parser) simple(n *syntax.Node) {
	switch first := n.Item(0); {
	case n.Kind == "type_alias_statement":
		p.assign(first.Item(0), p.keep(p.annotation(n.Item(1))), nil)
	case n.Kind == "return_statement":
		p.returns(p.keep(p.expression(first)))
	case first.Is("assignment", "augmented_assignment"):
		p.assignment(first)
	case n.Kind == "expression_statement" && first.Is("call"):
		call := p.keep(p.expression(first))
		p.apart[n] = p.apart[n] || p.apart[first]
		p.effect(call)
	default:
		p.keep(p.parts(otherExpr, n))
	}
}

func (p *parser) returns(e *expr) {
	if f := p.at.scope.function; f != nil {
		f.returns = append(f.returns, orOther(e))
	}
}

func (p *parser) assignment(n *syntax.Node) *expr {
	var value *expr
	if right := n.Get("right"); right.Is("assignment") {
		value = p.assignment(right)
	} else if right != nil {
		value = p.keep(orOther(p.expression(right)))
	}
	outer := p.guard.conditional
	p.guard.conditional = outer || n.Kind == "augmented_assignment"
	p.assign(n.Get("left"), value, p.keep(p.annotation(n.Get("type"))))
	p.guard.conditional = outer
	return value
}

func (p *parser) assign(target *syntax.Node, value, annotation *expr) {
	switch {
	case target.Is("identifier"):
		p.bind(&binding{name: target.Text, value: value, annotation: annotation})
	case target.Is("attribute", "subscript"):
		e := p.keep(p.expression(target))
		if method := p.at.scope.method(); method != nil && e.is(attrExpr) && isSelf(e.of) {
			b := &binding{name: e.text, unit: p.at.unit, scope: p.at.scope, value: value, annotation: annotation}
			method.owner.assigned[e.text] = append(method.owner.assigned[e.text], b)
		} else if e != nil {
			p.alters(e.of)
		}
	default:
		items := target.Items()
		for i, item := range items {
			part := &expr{kind: elementExpr, of: value}
			if value.is(listExpr) && len(value.args) == len(items) {
				part = value.args[i]
			}
			p.assign(item, part, nil)
		}
	}
}

var containerWrites = words("append extend insert add update setdefault")

// effect notes what a call that stands alone may alter. What is appended to a list becomes another
// value of the list's name.
func (p *parser) effect(call *expr) {
	if !call.is(callExpr) || !call.of.is(attrExpr) {
		return
	}
	receiver, verb := call.of.of, call.of.text
	if !p.inFunction() || containerWrites[verb] {
		p.alters(receiver)
	}
	if len(call.args) == 0 || !receiver.is(nameExpr) || p.at.scope.names[receiver.text] == nil {
		return
	}
	switch last := call.args[len(call.args)-1:]; verb {
	case "append", "insert":
		p.bind(&binding{name: receiver.text, value: &expr{kind: listExpr, args: last}}).always = false
	case "extend":
		p.bind(&binding{name: receiver.text, value: last[0]}).always = false
	}
}

func (p *parser) alters(container *expr) {
	for container.is(indexExpr) {
		container = container.of
	}
	if !p.inFunction() {
		p.at.unit.changes = container
	}
	for s := p.at.scope; s != nil; s = s.parent {
		if s.function != nil && container.is(nameExpr) {
			s.function.stores = append(s.function.stores, container)
		}
	}
}
