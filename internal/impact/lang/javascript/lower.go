package javascript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// lowerer turns one syntax tree into exprs, and cuts it into units.
type lowerer struct {
	file    *file
	current *unit
	fn      *function
	split   split
	// class names the class whose constructor is being lowered.
	class string
	// documenting holds the local names of the decorators that only describe the API.
	documenting map[string]bool
}

// split says which statements of the body at hand become units.
type split uint8

const (
	splitNothing   split = iota
	splitFunctions       // a factory: its inner functions
	splitLocals          // a function that registers routes: its variables too
	splitAll             // the top level
)

func lowerFile(path string, root *syntax.Node) *file {
	f := &file{path: path, isConfig: isConfig(path)}
	// As an Import, it is no change for a module to come or go.
	f.top = &unit{Def: graph.Def{Name: "(module)", Kind: graph.Import, File: path, First: 1, Last: 1}, file: f}
	l := &lowerer{file: f, current: f.top, split: splitAll, documenting: map[string]bool{}}
	f.body = l.statements(root.Items())
	return f
}

// begin opens a unit, which end closes.
func (l *lowerer) begin(name string, r role, n *syntax.Node) *unit {
	u := &unit{Def: graph.Def{Name: name, File: l.file.path, First: n.First, Last: n.Last}, role: r, parent: l.current, file: l.file}
	l.file.units = append(l.file.units, u)
	l.current = u
	return u
}

func (l *lowerer) end(u *unit, content func(*hasher)) {
	h := newHasher()
	// The same line in two functions is two definitions.
	for outer := u.parent; outer != nil; outer = outer.parent {
		h.word(outer.Name)
	}
	content(h)
	u.Hash, l.current = h.Sum64(), u.parent
}

func (l *lowerer) unit(name string, r role, n *syntax.Node, lower func() *expr) *expr {
	u := l.begin(name, r, n)
	content := lower()
	l.end(u, func(h *hasher) { h.add(content) })
	return &expr{op: opUnit, unit: u, kids: []*expr{content}}
}

// definition is a unit that is loaded with its parent only if it does work.
func (l *lowerer) definition(name string, n *syntax.Node, lower func() *expr) *expr {
	e := l.unit(name, inert, n, lower)
	if e.hasEffect() {
		e.unit.role = effect
	}
	return e
}

func (l *lowerer) statements(nodes []*syntax.Node) []*expr {
	var out []*expr
	for _, n := range nodes {
		out = append(out, l.statement(n)...)
	}
	return out
}

func (l *lowerer) statement(n *syntax.Node) []*expr {
	switch n.Kind {
	case "empty_statement", "hash_bang_line", "function_signature", "ambient_declaration":
		return nil
	case "import_statement":
		return l.importStatement(n)
	case "export_statement":
		return l.exportStatement(n)
	case "lexical_declaration", "variable_declaration":
		var out []*expr
		for _, declarator := range n.Items() {
			out = append(out, l.declarator(declarator, n.Kind == "variable_declaration")...)
		}
		return out
	case "function_declaration", "generator_function_declaration":
		return []*expr{l.named("function", n, func() *expr { return l.function(n) })}
	case "class_declaration", "abstract_class_declaration":
		return []*expr{l.classDeclaration(n.Get("name").String(), n)}
	case "enum_declaration":
		return []*expr{l.named("let", n, func() *expr { return l.enum(n) })}
	case "interface_declaration", "type_alias_declaration":
		return l.typeDeclaration(n)
	case "expression_statement":
		return l.expressionStatement(n)
	}
	if l.split == splitAll {
		return []*expr{l.unit("", effect, n, func() *expr { return l.nested(n) })}
	}
	return []*expr{l.control(n)}
}

// nested lowers a top-level if, loop or try, whose statements are not the module's own.
func (l *lowerer) nested(n *syntax.Node) *expr {
	l.split = splitNothing
	defer func() { l.split = splitAll }()
	return l.control(n)
}

func (l *lowerer) named(kind string, n *syntax.Node, value func() *expr) *expr {
	name := n.Get("name").String()
	declare := func() *expr { return node(opDeclare, kind, node(opName, name), value()) }
	if l.split == splitNothing {
		return declare()
	}
	return l.unit(name, inert, n, declare)
}

// connection matches the calls that open a pool or a client, whose settings bear on every query.
var connection = regexp.MustCompile(`^(Pool|PrismaClient|Sequelize|DataSource|Redis|MongoClient|Kysely|createPool|createConnection|createClient|[kK]nex|drizzle|postgres)$`)

func (l *lowerer) declarator(n *syntax.Node, isVar bool) []*expr {
	pattern, value := n.Get("name"), n.Get("value")
	if imports := l.requireDeclarator(pattern, value); imports != nil {
		return imports
	}
	kind, name := "let", ""
	if isVar {
		kind = "var"
	}
	if pattern.Is("identifier") {
		name = pattern.Text
	}
	if l.split == splitAll && value.Is("class") && name != "" {
		return []*expr{l.classDeclaration(name, value)}
	}
	lowerValue := l.expr
	if l.split >= splitLocals {
		lowerValue = l.structured
	}
	declare := func() *expr {
		return node(opDeclare, kind, l.expr(pattern), l.typed(lowerValue(value), n.Get("type")))
	}
	switch {
	case l.split == splitAll:
		e := l.definition(name, n, declare)
		if made := e.kids[0].kids[1].bare(); (made.is(opCall) || made.is(opNew)) && connection.MatchString(made.name()) {
			e.unit.Kind = graph.Setup
		}
		return []*expr{e}
	case l.split != splitNothing && isFunction(value):
		return []*expr{l.unit(name, inert, n, declare)}
	case l.split == splitLocals:
		return []*expr{l.unit(name, local, n, declare)}
	}
	return []*expr{declare()}
}

func isFunction(n *syntax.Node) bool {
	return n.Is("arrow_function", "function_expression", "function", "generator_function", "method_definition")
}

func (l *lowerer) expressionStatement(n *syntax.Node) []*expr {
	inner := n.Item(0)
	switch {
	case inner == nil, inner.Is("string"):
		return nil
	case inner.Is("internal_module"):
		return []*expr{l.named("let", inner, func() *expr { return l.namespace(inner) })}
	case inner.Is("assignment_expression") && inner.Get("left").Is("member_expression"):
		return l.memberAssignment(inner)
	case l.split == splitAll && !isPart(unawaited(inner)):
		return []*expr{l.unit("", effect, n, func() *expr { return l.expr(inner) })}
	}
	return []*expr{l.expr(inner)}
}

// memberAssignment makes a unit of `exports.list = …`, and of a constructor's `this.store = …`.
func (l *lowerer) memberAssignment(n *syntax.Node) []*expr {
	left, right := n.Get("left"), n.Get("right")
	if left.Get("object").Is("this") && right.Is("call_expression") && right.Text == left.Text+".bind(this)" {
		return nil
	}
	assign := func() *expr { return l.expr(n) }
	name := memberName(left)
	switch {
	case l.split == splitAll:
		return []*expr{l.definition(name, n, func() *expr { return node(opAssign, "", l.expr(left), l.structured(right)) })}
	case l.class != "" && left.Get("object").Is("this"):
		e := l.unit(l.class+"."+name, inert, n, assign)
		if !isFunction(right) && (e.hasEffect() || !isService(l.class)) {
			e.unit.role = local
		}
		return []*expr{e}
	case l.split != splitNothing && isFunction(right) && left.Get("object").Is("this"):
		return []*expr{l.unit(name, inert, n, assign)}
	}
	return []*expr{l.expr(n)}
}

// memberName shortens module.exports.list to list, and User.prototype.save to User.save.
func memberName(n *syntax.Node) string {
	words := strings.FieldsFunc(n.Text, func(r rune) bool { return strings.ContainsRune(". \n\t", r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == "module" || word == "exports" || word == "this" || word == "prototype"
	}), ".")
}

func (l *lowerer) control(n *syntax.Node) *expr {
	switch n.Kind {
	case "statement_block":
		return node(opBlock, "", l.statements(n.Items())...)
	case "if_statement":
		return node(opIf, "", l.expr(n.Get("condition")), l.block(n.Get("consequence")), l.block(n.Get("alternative").Item(0)))
	case "for_in_statement":
		return node(opLoop, n.Get("operator").String(), l.expr(n.Get("left")), l.expr(n.Get("right")), l.block(n.Get("body")))
	case "switch_statement":
		return l.switchStatement(n)
	case "return_statement":
		return node(opReturn, "", l.returned(n.Item(0)))
	case "catch_clause":
		return node(opBlock, n.Kind, node(opDeclare, "let", l.expr(n.Get("parameter")), node(opOther, "")), l.block(n.Get("body")))
	case "for_statement", "while_statement", "do_statement", "try_statement", "finally_clause", "labeled_statement":
		return node(opBlock, n.Kind, l.statements(n.Items())...)
	}
	return l.expr(n)
}

// block gives a lone statement the braces that a formatter might add.
func (l *lowerer) block(n *syntax.Node) *expr {
	switch {
	case n == nil:
		return nil
	case n.Is("statement_block"):
		return l.control(n)
	}
	return node(opBlock, "", l.statement(n)...)
}

func (l *lowerer) switchStatement(n *syntax.Node) *expr {
	subject := l.expr(n.Get("value"))
	out := node(opBlock, n.Kind, subject)
	fallsInto := false
	for _, c := range n.Get("body").Items() {
		body, condition := c.Items(), node(opOther, "default")
		if value := c.Get("value"); value != nil {
			body, condition = body[1:], node(opEqual, "===", subject, l.expr(value))
		}
		if fallsInto {
			condition = node(opOther, "or", condition)
		}
		out.kids = append(out.kids, node(opIf, "", condition, node(opBlock, "", l.statements(body)...), nil))
		fallsInto = len(body) == 0
	}
	return out
}

func (l *lowerer) enum(n *syntax.Node) *expr {
	out := node(opObject, "")
	for _, item := range n.Get("body").Items() {
		if item.Is("enum_assignment") {
			out.kids = append(out.kids, node(opProperty, keyText(item.Get("name")), l.expr(item.Get("value"))))
		} else {
			out.kids = append(out.kids, node(opProperty, keyText(item), node(opOther, "")))
		}
	}
	return out
}

// namespace lowers to what it compiles to: a function that returns the exported names.
func (l *lowerer) namespace(n *syntax.Node) *expr {
	outer := l.split
	l.split = splitNothing
	defer func() { l.split = outer }()
	body, exported := node(opBlock, ""), node(opObject, "")
	for _, statement := range l.statements(n.Get("body").Items()) {
		if statement.is(opExport) {
			exported.kids = append(exported.kids, node(opProperty, statement.text, statement.kids[0]))
		} else {
			body.kids = append(body.kids, statement)
		}
	}
	body.kids = append(body.kids, node(opReturn, "", exported))
	return node(opCall, "", &expr{op: opFunction, fn: &function{unit: l.current, body: body, arrow: true}})
}
