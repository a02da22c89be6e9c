package javascript

import (
	"hash/maphash"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// file is the summary of one source file. Linking never writes to it.
type file struct {
	path string
	// top stands for loading the module. It has no tokens of its own.
	top   *unit
	units []*unit
	body  []*expr
	// imports lists every module named by a literal, wherever in the file.
	imports  []string
	isConfig bool
}

// A unit is a definition, and how the code around it depends on it.
type unit struct {
	graph.Def
	role   role
	parent *unit
	file   *file
	// continued is true of a link in a chain of calls that has another after it.
	continued bool
}

type role uint8

const (
	inert  role = iota // matters only to code that reads it
	effect             // also runs when its parent is loaded
	local              // part of its parent, unless that registers routes
	part               // part of its parent, unless it turns out to be a route or a mount
	job                // handed to a timer or a queue
)

type op uint8

// The comments give the meaning of an expr's text, then its kids. A kid may be nil.
const (
	opOther     op = iota // the grammar's kind; operands
	opName                // the name
	opText                // a string, a number or a boolean
	opConcat              // ; pieces
	opThis                //
	opSuper               //
	opMember              // the name; object
	opIndex               // ; object, key
	opCall                // ; callee, arguments
	opNew                 // ; callee, arguments
	opObject              // ; properties and spreads
	opProperty            // the key; value, computed key
	opArray               // ; items
	opSpread              // ; operand
	opFunction            //
	opClass               //
	opEither              // the operator; left, right, condition
	opEqual               // the operator; left, right
	opNot                 // ; operand
	opAwait               // ; operand
	opTyped               // ; value, type
	opDefault             // ; pattern, default value
	opAssign              // ; target, value
	opDeclare             // var, let, function or import; pattern, value
	opBlock               // ; statements
	opIf                  // ; condition, then, else
	opLoop                // of or in; pattern, collection, body
	opReturn              // ; value
	opUnit                // ; content
	opImport              // the module; the imported name, as an opText
	opExport              // the exported name; the local name, as an opName
	opExportAll           // the module
)

// expr is an expression, a statement, a pattern or a type.
type expr struct {
	op    op
	text  string
	kids  []*expr
	unit  *unit
	fn    *function
	class *classSyntax
}

type function struct {
	// unit is the definition that holds the function.
	unit    *unit
	params  []parameter
	body    *expr
	returns *expr
	// modifiers holds async, get, set and *.
	modifiers string
	arrow     bool
	getter    bool
	// registersOn lists the variables on which the body seems to register routes.
	registersOn []string
	// createsRouter is true when the body seems to create an application or a router.
	createsRouter bool
}

type parameter struct {
	pattern, typ *expr
	decorators   []*expr
	typeText     string
	// field is set when a constructor's parameter also declares a field.
	field *unit
}

// classSyntax is a class or an interface.
type classSyntax struct {
	name        string
	unit        *unit
	extends     *expr
	implements  []*expr
	decorators  []*expr
	members     []*member
	constructor *function
	isInterface bool
}

type member struct {
	name string
	// unit is the class's own for a member that only has a type or decorators.
	unit           *unit
	value, typ     *expr
	decorators     []*expr
	typeText       string
	static, method bool
}

func node(o op, text string, kids ...*expr) *expr { return &expr{op: o, text: text, kids: kids} }

func (e *expr) is(o op) bool { return e != nil && e.op == o }

func (e *expr) kid(i int) *expr {
	if e == nil || i >= len(e.kids) {
		return nil
	}
	return e.kids[i]
}

// bare strips what does not change an expression's value.
func (e *expr) bare() *expr {
	for e.is(opUnit) || e.is(opTyped) || e.is(opAwait) {
		e = e.kids[0]
	}
	return e
}

// name is the last name in a, a.b or a.b().
func (e *expr) name() string {
	switch e = e.bare(); {
	case e.is(opName), e.is(opMember):
		return e.text
	case e.is(opCall), e.is(opNew):
		return e.kids[0].name()
	}
	return ""
}

// root is the first name in a.b().c.
func (e *expr) root() string {
	for e = e.bare(); e.is(opMember) || e.is(opCall) || e.is(opIndex); {
		e = e.kids[0].bare()
	}
	if e.is(opName) {
		return e.text
	}
	return ""
}

// hasEffect reports whether evaluating e does work of its own. Wrapping a function, as in
// catchAsync(handler), does not count.
func (e *expr) hasEffect() bool {
	if e.is(opCall) && e.kids[0].is(opName) && e.kid(1).is(opFunction) || e == nil {
		return false
	}
	return e.op == opCall || e.op == opNew || slices.ContainsFunc(e.kids, (*expr).hasEffect)
}

// boundNames calls visit for each variable that a pattern binds.
func (e *expr) boundNames(visit func(string)) {
	switch {
	case e.is(opName):
		visit(e.text)
	case e.is(opObject), e.is(opArray):
		for _, kid := range e.kids {
			kid.boundNames(visit)
		}
	case e.is(opProperty), e.is(opDefault), e.is(opSpread):
		e.kids[0].boundNames(visit)
	}
}

var hashSeed = maphash.MakeSeed()

// hasher fingerprints lowered code, so neither layout nor a type that compiles to nothing counts.
type hasher struct{ maphash.Hash }

func newHasher() *hasher {
	h := &hasher{}
	h.SetSeed(hashSeed)
	return h
}

func (h *hasher) word(text string) {
	_, _ = h.WriteString(text)
	_ = h.WriteByte(0)
}

func (h *hasher) add(list ...*expr) {
	for _, e := range list {
		switch {
		case e == nil:
			h.word("")
		case e.op == opUnit, e.op == opExport && e.text == e.kids[0].text:
		case e.op == opTyped:
			h.add(e.kids[0])
		default:
			_ = h.WriteByte(byte(e.op) + 1)
			h.word(e.text)
			h.add(e.kids...)
			h.function(e.fn)
			h.class(e.class)
			h.word(")")
		}
	}
}

func (h *hasher) function(fn *function) {
	if fn == nil {
		return
	}
	h.word(fn.modifiers)
	for _, p := range fn.params {
		if p.field == nil {
			h.parameter(p)
		}
	}
	h.add(fn.body)
}

// parameter counts the type only beside a decorator, which can read it at run time.
func (h *hasher) parameter(p parameter) {
	h.add(p.pattern)
	if len(p.decorators) > 0 {
		h.add(p.decorators...)
		h.word(p.typeText)
	}
}

func (h *hasher) class(c *classSyntax) {
	if c == nil || c.isInterface {
		return
	}
	h.add(c.extends)
	for _, decorator := range c.decorators {
		h.add(withoutModuleLists(decorator))
	}
	for _, m := range c.members {
		if m.unit == c.unit && (m.value != nil || len(m.decorators) > 0) {
			h.member(m)
		}
	}
}

func (h *hasher) member(m *member) {
	h.word(m.name)
	h.add(m.value)
	if len(m.decorators) > 0 {
		h.add(m.decorators...)
		h.word(m.typeText)
	}
}
