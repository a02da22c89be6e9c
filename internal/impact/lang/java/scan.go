package java

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

type exprKind uint8

const (
	// name is a field, a class or the start of a package; with `on`, a member of that.
	name exprKind = iota
	call
	create
	// typed is a value whose type the source spells out.
	typed
	// derived is a lambda's parameter or an element, which comes out of `on`.
	derived
	this
	super
	literal
	// joined is `on` + its argument.
	joined
)

// anyArity is the arity of a method reference.
const anyArity = -1

// expr is as much of an expression as finding its type, or its constant value, takes. nil is unknown.
type expr struct {
	kind      exprKind
	arity     int
	text      string
	on        *expr
	arguments []*expr
	typ       *typeRef
}

// scanner records what a piece of code uses. Locals are replaced by what they stand for.
type scanner struct {
	*code
	locals []local
	// receiver is that of the call whose arguments are being scanned.
	receiver *expr
}

type local struct {
	name  string
	value *expr
}

func (s *scanner) use(e *expr) *expr {
	s.uses = append(s.uses, e)
	return e
}

func (s *scanner) expr(node *syntax.Node) *expr {
	if node == nil {
		return nil
	}
	switch node.Kind {
	case "identifier":
		return s.identifier(node)
	case "type_identifier", "scoped_type_identifier":
		s.types = append(s.types, node.Text)
	case "this":
		return &expr{kind: this}
	case "super":
		return &expr{kind: super}
	case "string_literal":
		text := strings.Trim(node.Text, `"`)
		if graph.MayNameFile(text) {
			s.def.Strings = append(s.def.Strings, text)
		}
		s.beanCalls(text)
		return &expr{kind: literal, text: strings.ReplaceAll(text, `\\`, `\`)}
	case "annotation", "marker_annotation":
		s.types = append(s.types, node.Get("name").String())
		s.expr(node.Get("arguments"))
	case "element_value_pair":
		// Resilience4j and its like name a method of the same class.
		if value := s.expr(node.Get("value")); value != nil && value.kind == literal && node.Get("key").String() == "fallbackMethod" {
			s.use(&expr{kind: call, text: value.text, arity: anyArity})
		}
	case "field_access":
		return s.use(&expr{kind: name, text: node.Get("field").String(), on: s.receiverOf(node.Get("object"))})
	case "method_invocation":
		return s.use(s.withArguments(&expr{kind: call, text: node.Get("name").String(), on: s.receiverOf(node.Get("object"))}, node))
	case "method_reference":
		return s.methodReference(node)
	case "object_creation_expression":
		return s.creation(node)
	case "explicit_constructor_invocation":
		return s.use(s.withArguments(&expr{kind: call, text: "new", on: s.expr(node.Get("constructor"))}, node))
	case "cast_expression":
		s.children(node)
		return typedAs(node.Get("type"))
	case "parenthesized_expression":
		return s.expr(node.Item(0))
	case "array_access":
		s.expr(node.Get("index"))
		return &expr{kind: derived, on: s.expr(node.Get("array"))}
	case "binary_expression":
		return &expr{kind: joined, on: s.expr(node.Get("left")), arguments: []*expr{s.expr(node.Get("right"))}}
	default:
		s.statement(node)
	}
	return nil
}

var beanCall = regexp.MustCompile(`(?:@\w+|\bT\([\w.]+\))\.(\w+)\(`)

// beanCalls records the calls in a Spring expression, as in @PreAuthorize("@access.allows(#id)").
func (s *scanner) beanCalls(text string) {
	if !strings.Contains(text, "(") {
		return
	}
	for _, match := range beanCall.FindAllStringSubmatch(text, -1) {
		s.use(&expr{kind: call, text: match[1], on: &expr{kind: derived}, arity: anyArity})
	}
}

// receiverOf keeps an unknown receiver apart from none at all.
func (s *scanner) receiverOf(node *syntax.Node) *expr {
	if e := s.expr(node); e != nil || node == nil {
		return e
	}
	return &expr{kind: derived}
}

func typedAs(node *syntax.Node) *expr {
	t := typeOf(node)
	return &expr{kind: typed, typ: &t}
}

func (s *scanner) identifier(node *syntax.Node) *expr {
	if node.Field == "name" || node.Field == "key" {
		return nil
	}
	for _, l := range slices.Backward(s.locals) {
		if l.name == node.Text {
			return l.value
		}
	}
	return s.use(&expr{kind: name, text: node.Text})
}

func (s *scanner) withArguments(e *expr, node *syntax.Node) *expr {
	outer := s.receiver
	for _, argument := range node.Get("arguments").Items() {
		s.receiver = e.on
		e.arguments = append(e.arguments, s.expr(argument))
	}
	s.receiver, e.arity = outer, len(e.arguments)
	return e
}

func (s *scanner) methodReference(node *syntax.Node) *expr {
	on := s.receiverOf(node.Item(0))
	if node.Item(0).Is("type_identifier", "scoped_type_identifier", "generic_type") {
		on = typedAs(node.Item(0))
	}
	s.use(&expr{kind: call, text: node.Children[len(node.Children)-1].Text, on: on, arity: anyArity})
	return nil
}

func (s *scanner) creation(node *syntax.Node) *expr {
	s.expr(node.Get("type"))
	s.expr(node.Find("class_body"))
	e := typedAs(node.Get("type"))
	e.kind = create
	return s.use(s.withArguments(e, node))
}

func (s *scanner) statement(node *syntax.Node) {
	switch node.Kind {
	case "local_variable_declaration":
		for _, declarator := range node.Items() {
			if declarator.Field == "declarator" {
				s.declare(declarator.Get("name"), node.Get("type"), s.expr(declarator.Get("value")))
			} else {
				s.expr(declarator)
			}
		}
	case "formal_parameter", "catch_formal_parameter", "resource":
		s.children(node)
		s.declare(node.Get("name"), node.Get("type"), nil)
	case "instanceof_expression":
		s.children(node)
		s.declare(node.Get("name"), node.Get("right"), nil)
	case "enhanced_for_statement":
		defer s.leave(len(s.locals))
		s.expr(node.Get("type"))
		s.declare(node.Get("name"), node.Get("type"), &expr{kind: derived, on: s.expr(node.Get("value"))})
		s.expr(node.Get("body"))
	case "lambda_expression":
		defer s.leave(len(s.locals))
		s.declareLambda(node.Get("parameters"))
		s.expr(node.Get("body"))
	case "block", "for_statement", "catch_clause", "try_with_resources_statement", "method_declaration", "switch_block":
		defer s.leave(len(s.locals))
		s.children(node)
	default:
		s.children(node)
	}
}

func (s *scanner) declareLambda(parameters *syntax.Node) {
	switch {
	case parameters.Is("identifier"):
		s.declare(parameters, nil, &expr{kind: derived, on: s.receiver})
	case parameters.Is("inferred_parameters"):
		for _, parameter := range parameters.Items() {
			s.declare(parameter, nil, nil)
		}
	default:
		s.expr(parameters)
	}
}

func (s *scanner) declare(variable, declared *syntax.Node, value *expr) {
	if declared != nil && declared.Text != "var" && declared.Text != "val" {
		value = typedAs(declared)
	}
	s.locals = append(s.locals, local{variable.String(), value})
}

func (s *scanner) leave(size int) { s.locals = s.locals[:size] }

func (s *scanner) children(node *syntax.Node) {
	for _, child := range node.Children {
		if child.Named {
			s.expr(child)
		}
	}
}
