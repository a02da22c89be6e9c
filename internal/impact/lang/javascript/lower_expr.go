package javascript

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// expr lowers an expression or a pattern.
func (l *lowerer) expr(n *syntax.Node) *expr {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case "identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern":
		return node(opName, n.Text)
	case "string":
		return l.literal(stringText(n))
	case "number", "true", "false":
		return node(opText, n.Text, nil) // the empty kid tells 1 from "1"
	case "template_string":
		return l.template(n)
	case "this":
		return node(opThis, "")
	case "super":
		return node(opSuper, "")
	case "member_expression":
		return optional(n, node(opMember, n.Get("property").String(), l.expr(n.Get("object"))))
	case "subscript_expression":
		return optional(n, node(opIndex, "", l.expr(n.Get("object")), l.expr(n.Get("index"))))
	case "call_expression", "new_expression":
		return l.call(n)
	case "object", "object_pattern":
		return l.object(n, false)
	case "array", "array_pattern":
		return l.array(n)
	case "spread_element", "rest_pattern":
		return node(opSpread, "", l.expr(n.Item(0)))
	case "arrow_function", "function_expression", "function", "generator_function":
		return l.function(n)
	case "class":
		return l.classExpr(n.Get("name").String(), n, false)
	case "parenthesized_expression", "non_null_expression", "satisfies_expression", "instantiation_expression":
		return l.expr(n.Item(0))
	case "as_expression":
		return l.typed(l.expr(n.Item(0)), n.Item(1))
	case "type_assertion":
		return l.typed(l.expr(n.Item(1)), n.Item(0).Item(0))
	case "assignment_pattern", "object_assignment_pattern":
		return node(opDefault, "", l.expr(n.Get("left")), l.expr(n.Get("right")))
	}
	return l.operation(n)
}

func optional(n *syntax.Node, e *expr) *expr {
	if n.Find("optional_chain") != nil {
		e.kids = append(e.kids, nil)
	}
	return e
}

func (l *lowerer) operation(n *syntax.Node) *expr {
	operator := n.Get("operator").String()
	switch n.Kind {
	case "await_expression":
		if isPart(n.Item(0)) {
			return l.expr(n.Item(0))
		}
		return node(opAwait, "", l.expr(n.Item(0)))
	case "ternary_expression":
		return node(opEither, "?", l.expr(n.Get("consequence")), l.expr(n.Get("alternative")), l.expr(n.Get("condition")))
	case "assignment_expression":
		return node(opAssign, "", l.expr(n.Get("left")), l.expr(n.Get("right")))
	case "augmented_assignment_expression":
		target := l.expr(n.Get("left"))
		return node(opAssign, "", target, binary(strings.TrimSuffix(operator, "="), target, l.expr(n.Get("right"))))
	case "binary_expression":
		return binary(operator, l.expr(n.Get("left")), l.expr(n.Get("right")))
	case "unary_expression":
		if operator == "-" && n.Get("argument").Is("number") {
			return node(opText, "-"+n.Get("argument").Text, nil)
		}
		if operator == "!" {
			return node(opNot, "", l.expr(n.Get("argument")))
		}
	}
	out := node(opOther, n.Kind)
	if len(n.Children) == 0 {
		out.text = strings.Join(strings.Fields(n.Text), " ")
	}
	for _, child := range n.Children {
		if child.Named {
			out.kids = append(out.kids, l.expr(child))
		} else if child.Kind != ";" && child.Kind != "," {
			out.kids = append(out.kids, node(opOther, child.Kind))
		}
	}
	return out
}

func binary(operator string, left, right *expr) *expr {
	switch operator {
	case "+":
		return node(opConcat, operator, left, right)
	case "||", "??", "&&":
		return node(opEither, operator, left, right)
	case "===", "==", "!==", "!=":
		return node(opEqual, operator, left, right)
	}
	return node(opOther, operator, left, right)
}

func (l *lowerer) literal(text string) *expr {
	if graph.MayNameFile(text) {
		l.current.Strings = append(l.current.Strings, text)
	}
	return node(opText, text)
}

var unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\/`, `/`)

func stringText(n *syntax.Node) string {
	if n == nil || len(n.Text) < 2 {
		return ""
	}
	text := n.Text[1 : len(n.Text)-1]
	if strings.Contains(text, `\`) {
		return unescape.Replace(text)
	}
	return text
}

func keyText(n *syntax.Node) string {
	if n.Is("string") {
		return stringText(n)
	}
	return n.String()
}

func (l *lowerer) template(n *syntax.Node) *expr {
	if n.Find("template_substitution") == nil {
		return l.literal(stringText(n))
	}
	out := node(opConcat, "")
	for _, piece := range n.Items() {
		if piece.Is("template_substitution") {
			out.kids = append(out.kids, l.expr(piece.Item(0)))
		} else {
			out.kids = append(out.kids, l.literal(piece.Text))
		}
	}
	return out
}

// structured lowers a value whose properties, if it is an object literal, are units of their own.
func (l *lowerer) structured(n *syntax.Node) *expr {
	switch {
	case n.Is("object"):
		return l.object(n, true)
	case n.Is("parenthesized_expression", "satisfies_expression", "as_expression") && isObject(n):
		return l.structured(n.Item(0))
	case n.Is("call_expression") && n.Get("function").String() == "Object.freeze":
		return l.structured(n.Get("arguments").Item(0))
	}
	return l.expr(n)
}

func isObject(n *syntax.Node) bool {
	for n.Is("parenthesized_expression", "satisfies_expression", "as_expression") {
		n = n.Item(0)
	}
	return n.Is("object")
}

// returned gives the methods of a factory's product their own units.
func (l *lowerer) returned(n *syntax.Node) *expr {
	for n.Is("parenthesized_expression") {
		n = n.Item(0)
	}
	if l.split != splitNothing && n.Is("object") || hasMethods(n) {
		return l.structured(n)
	}
	return l.expr(n)
}

func hasMethods(n *syntax.Node) bool {
	return n.Is("object") && slices.ContainsFunc(n.Children, func(item *syntax.Node) bool {
		return isFunction(item) || isFunction(item.Get("value"))
	})
}

func (l *lowerer) object(n *syntax.Node, units bool) *expr {
	out := node(opObject, "")
	for _, item := range n.Items() {
		key := propertyKey(item)
		if !units || key == nil || key.Is("computed_property_name") {
			out.kids = append(out.kids, l.property(item, l.expr))
			continue
		}
		name := keyText(key)
		if l.current.Name != "" {
			name = l.current.Name + "." + name
		}
		property := l.definition(name, item, func() *expr { return l.property(item, l.structured) })
		if item.Is("shorthand_property_identifier") && l.current.Name == "" && l.split == splitAll {
			property.unit.Kind, property.unit.Name = graph.Import, "export "+name // module.exports = {list}
		}
		out.kids = append(out.kids, property)
	}
	return out
}

func propertyKey(item *syntax.Node) *syntax.Node {
	switch item.Kind {
	case "pair", "pair_pattern":
		return item.Get("key")
	case "method_definition":
		return item.Get("name")
	case "object_assignment_pattern":
		return item.Get("left")
	case "shorthand_property_identifier", "shorthand_property_identifier_pattern":
		return item
	}
	return nil
}

func (l *lowerer) property(item *syntax.Node, lower func(*syntax.Node) *expr) *expr {
	key := propertyKey(item)
	var value *expr
	switch {
	case key == nil:
		return l.expr(item)
	case item.Is("method_definition"):
		value = l.function(item)
	case item.Is("pair", "pair_pattern"):
		value = lower(item.Get("value"))
	default:
		value = l.expr(item)
	}
	if key.Is("computed_property_name") {
		return node(opProperty, "", value, l.expr(key.Item(0)))
	}
	return node(opProperty, keyText(key), value)
}

func (l *lowerer) array(n *syntax.Node) *expr {
	out := node(opArray, "")
	expectsItem := true
	for _, child := range n.Children {
		switch {
		case child.Named:
			out.kids = append(out.kids, l.entry(child))
		case child.Kind == "," && expectsItem:
			out.kids = append(out.kids, nil)
		}
		expectsItem = !child.Named
	}
	return out
}

func (l *lowerer) function(n *syntax.Node) *expr { return l.functionOf(n, "") }

// functionOf lowers a function, which is the constructor of class if that is given.
func (l *lowerer) functionOf(n *syntax.Node, class string) *expr {
	fn := &function{unit: l.current, arrow: n.Is("arrow_function"), returns: l.typeOf(n.Get("return_type"))}
	for _, child := range n.Children {
		if !child.Named && child.Is("async", "get", "set", "*") {
			fn.modifiers += child.Kind
			fn.getter = fn.getter || child.Kind == "get"
		}
	}
	outer := *l
	body := n.Get("body")
	l.fn, l.class, l.split = fn, class, splitOf(body)
	if single := n.Get("parameter"); single != nil {
		fn.params = []parameter{{pattern: l.expr(single)}}
	}
	for _, p := range n.Get("parameters").Items() {
		if !p.Get("pattern").Is("this") {
			fn.params = append(fn.params, l.parameter(p))
		}
	}
	if body.Is("statement_block") {
		fn.body = l.control(body)
	} else {
		fn.body = node(opBlock, "", node(opReturn, "", l.returned(body)))
	}
	*l = outer
	return &expr{op: opFunction, fn: fn}
}

func splitOf(body *syntax.Node) split {
	result := splitNothing
	if !body.Is("statement_block") {
		return result
	}
	for _, statement := range body.Children {
		switch first := statement.Item(0); {
		case statement.Is("expression_statement") && isPart(unawaited(first)):
			return splitLocals
		case statement.Is("function_declaration"), isFunction(first.Get("value")), isFunction(first.Get("right")):
			result = splitFunctions
		}
	}
	return result
}
