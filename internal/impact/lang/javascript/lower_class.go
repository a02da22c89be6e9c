package javascript

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// isService tells a class whose fields are collaborators from one whose fields are its data, which
// reach a response without being named.
var isService = regexp.MustCompile(`(Service|Controller|Repository|Repo|Store|Routes?|Router|Handlers?|Manager|UseCase|Api)$`).MatchString

func (l *lowerer) classDeclaration(name string, n *syntax.Node) *expr {
	declare := func() *expr { return node(opDeclare, "let", node(opName, name), l.classExpr(name, n, true)) }
	return l.unit(name, inert, n, declare)
}

// classExpr lowers a class. A class without a unit of its own shares that of the code around it.
func (l *lowerer) classExpr(name string, n *syntax.Node, declared bool) *expr {
	c := &classSyntax{name: name, unit: l.current, decorators: l.decorators(n)}
	if declared && n.Parent.Is("export_statement") {
		c.decorators = append(l.decorators(n.Parent), c.decorators...)
		c.unit.First = n.Parent.First
	}
	for _, clause := range n.Find("class_heritage").Items() {
		switch clause.Kind {
		case "implements_clause":
			c.implements = l.types(clause)
		case "extends_clause":
			c.extends = l.expr(clause.Get("value"))
		default:
			c.extends = l.expr(clause)
		}
	}
	var decorators []*syntax.Node
	for _, item := range n.Get("body").Items() {
		if item.Is("decorator") {
			if !l.documents(item) {
				decorators = append(decorators, item)
			}
			continue
		}
		l.classMember(c, item, decorators)
		decorators = nil
	}
	return &expr{op: opClass, class: c}
}

func (l *lowerer) decorators(n *syntax.Node) []*expr {
	var out []*expr
	for _, child := range n.Children {
		if child.Is("decorator") && !l.documents(child) {
			out = append(out, l.expr(child.Item(0)))
		}
	}
	return out
}

func (l *lowerer) documents(decorator *syntax.Node) bool {
	return l.documenting[decorator.Item(0).Get("function").String()]
}

func (l *lowerer) classMember(c *classSyntax, n *syntax.Node, before []*syntax.Node) {
	m := &member{name: keyText(n.Get("name")) + keyText(n.Get("property")), unit: c.unit, static: n.Find("static") != nil}
	m.method = n.Is("method_definition")
	value := n.Get("value")
	switch {
	case n.Is("class_static_block"):
		m.static, m.value = true, l.block(n.Get("body"))
	case m.method && m.name == "constructor":
		m.value = l.functionOf(n, c.name)
		c.constructor = m.value.fn
	case n.Is("method_signature", "abstract_method_signature", "index_signature"):
		return
	case m.method, isFunction(value), isService(c.name):
		m.unit = l.begin(c.name+"."+m.name, inert, n)
	}
	for _, decorator := range before {
		m.decorators = append(m.decorators, l.expr(decorator.Item(0)))
	}
	m.decorators, m.typ = append(m.decorators, l.decorators(n)...), l.typeOf(n.Get("type"))
	m.typeText = compact(n.Get("type"))
	if m.value == nil && m.method {
		m.value = l.function(n)
	} else if m.value == nil {
		m.value = l.expr(value)
	}
	if m.unit != c.unit {
		if len(before) > 0 {
			m.unit.First = before[0].First
		}
		if m.value.hasEffect() {
			m.unit.role = effect
		}
		l.end(m.unit, func(h *hasher) { h.member(m) })
	}
	c.members = append(c.members, m)
}

func (l *lowerer) parameter(n *syntax.Node) parameter {
	if !n.Is("required_parameter", "optional_parameter") {
		return parameter{pattern: l.expr(n)}
	}
	var p parameter
	if n.Find("accessibility_modifier", "readonly") != nil {
		r := local
		if isService(l.class) {
			r = inert
		}
		p.field = l.begin(l.class+"."+n.Get("pattern").String(), r, n)
	}
	p.pattern, p.typ, p.decorators = l.expr(n.Get("pattern")), l.typeOf(n.Get("type")), l.decorators(n)
	p.typeText = compact(n.Get("type"))
	if value := n.Get("value"); value != nil {
		p.pattern = node(opDefault, "", p.pattern, l.expr(value))
	}
	if p.field != nil {
		l.end(p.field, func(h *hasher) {
			h.parameter(p)
			h.add(p.typ)
		})
	}
	return p
}

func compact(n *syntax.Node) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`'",;`, r) {
			return -1
		}
		return r
	}, n.String())
}

func (l *lowerer) typed(value *expr, annotation *syntax.Node) *expr {
	if typ := l.typeOf(annotation); typ != nil {
		return node(opTyped, "", value, typ)
	}
	return value
}

// transparentTypes have, for our purposes, the members of their first argument.
var transparentTypes = set("Promise Pick Omit Partial Required Readonly NonNullable Awaited InstanceType")

// typeOf lowers a type to the expression that names its class, or nil.
func (l *lowerer) typeOf(n *syntax.Node) *expr {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case "type_annotation", "parenthesized_type":
		return l.typeOf(n.Item(0))
	case "type_identifier", "identifier":
		return node(opName, n.Text)
	case "nested_type_identifier":
		return node(opMember, n.Get("name").String(), l.typeOf(n.Get("module")))
	case "generic_type":
		if transparentTypes[n.Get("name").String()] {
			return l.typeOf(n.Get("type_arguments").Item(0))
		}
		return l.typeOf(n.Get("name"))
	case "union_type", "intersection_type":
		if options := l.types(n); len(options) == 2 {
			return node(opEither, "|", options...)
		} else if len(options) == 1 {
			return options[0]
		}
	case "object_type", "interface_body":
		c := &classSyntax{isInterface: true}
		for _, item := range n.Items() {
			if typ := l.typeOf(item.Get("type")); typ != nil && item.Is("property_signature") {
				c.members = append(c.members, &member{name: keyText(item.Get("name")), typ: typ})
			}
		}
		return &expr{op: opClass, class: c}
	}
	return nil
}

func (l *lowerer) types(n *syntax.Node) []*expr {
	var out []*expr
	for _, item := range n.Items() {
		out = append(out, l.typeOf(item))
	}
	return slices.DeleteFunc(out, func(e *expr) bool { return e == nil })
}

// typeDeclaration binds a type's name lazily. It has no unit, since it compiles to nothing.
func (l *lowerer) typeDeclaration(n *syntax.Node) []*expr {
	name, typ := n.Get("name").String(), l.typeOf(n.Get("value"))
	if n.Is("interface_declaration") {
		typ = l.typeOf(n.Get("body"))
	}
	if l.split != splitAll || typ == nil {
		return nil
	}
	if typ.is(opClass) {
		typ.class.name, typ.class.implements = name, l.types(n.Find("extends_type_clause"))
	}
	return []*expr{node(opDeclare, "type", node(opName, name), typ)}
}
