package python

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// file is the summary of one source file. Linking only reads it.
type file struct {
	path string
	// module is the path less ".py" or "/__init__.py".
	module    string
	top       *scope
	units     []*unit
	functions []*function
	classes   []*classDef
	calls     []*expr
	imports   []*imported
	stars     []*imported
	// attributes holds every name that follows a dot.
	attributes set
}

// unit is a definition, with the expressions that it evaluates.
type unit struct {
	def   graph.Def
	exprs []*expr
	// outer is the unit that a nested definition or a detached call was taken out of.
	outer *unit
	// detached marks a call that looks as if it registers something. If it does not, outer refers to it.
	detached bool
	// runs marks a top-level statement that is there for its effect, and changes names what it alters.
	runs    bool
	changes *expr
}

type scope struct {
	file   *file
	parent *scope
	names  map[string][]*binding
	// function or class is set for the body of one.
	function *function
	class    *classDef
}

// binding is one place where a name gets a value. At most one of function, class and imported is set.
type binding struct {
	name  string
	unit  *unit
	scope *scope
	// order counts the bindings made before this one in the file.
	order int32
	// always is true when the binding replaces the earlier ones, and false when it only may.
	always bool
	// position is a parameter's place, from 1.
	position          int
	variadic          bool
	value, annotation *expr
	function          *function
	class             *classDef
	imported          *imported
}

// imported is `import module` or `from module import name`. level counts the leading dots.
type imported struct {
	file         *file
	level        int
	module, name string
	// first marks `import a.b`, which binds a.
	first bool
}

// declaration is what functions and classes have in common.
type declaration struct {
	name       string
	unit       *unit
	scope      *scope
	decorators []*expr
}

type function struct {
	declaration
	// owner is set for a method.
	owner      *classDef
	parameters []*binding
	result     *expr
	returns    []*expr
	// fewest and most bound the number of arguments, self included.
	fewest, most int
	// selfUses and superUses name the members that a method reads from self and from super().
	selfUses, superUses []string
	// stores holds the containers that the function, or one nested in it, puts something in.
	stores []*expr
	// wires is true when the function may register routes, so its arguments are worth tracing.
	wires bool
}

type classDef struct {
	declaration
	bases   []*expr
	members []*binding
	// assigned holds what methods assign to self.
	assigned map[string][]*binding
}

type exprKind uint8

const (
	otherExpr   exprKind = iota // args holds the parts
	nameExpr                    // text
	attrExpr                    // of.text
	callExpr                    // of(args)
	indexExpr                   // of[args]
	keywordExpr                 // text=of in a call, or "text": of in a dict
	stringExpr                  // text
	joinExpr                    // args joined by + or in an f-string
	listExpr                    // a list, a tuple, a set or a dict of args
	eitherExpr                  // one of args
	elementExpr                 // an element of of: a loop's variable, or *of
	noneExpr
	falseExpr
)

// expr is an expression, less whatever cannot lead to a definition.
type expr struct {
	kind exprKind
	// decorates is true for a call whose result is applied to a function or a class.
	decorates bool
	order     int32
	text      string
	of        *expr
	args      []*expr
	at        *site
}

// site is where an expression stands.
type site struct {
	unit  *unit
	scope *scope
}

func (e *expr) is(kind exprKind) bool { return e != nil && e.kind == kind }

// name gives the last name in `a.b`, `a.b()` or `a.b[c]`.
func (e *expr) name() string {
	for e.is(callExpr) || e.is(indexExpr) {
		e = e.of
	}
	if e.is(nameExpr) || e.is(attrExpr) {
		return e.text
	}
	return ""
}

// callee gives what a decorator names, whether or not it has arguments.
func (e *expr) callee() *expr {
	if e.is(callExpr) {
		return e.of
	}
	return e
}

// arg finds a call's argument by keyword or by position, from 0. A negative position is none.
func (e *expr) arg(position int, keywords ...string) *expr {
	if !e.is(callExpr) {
		return nil
	}
	for i, arg := range e.args {
		switch {
		case arg.kind == keywordExpr && slices.Contains(keywords, arg.text):
			return arg.of
		case arg.kind != keywordExpr && i == position:
			return arg
		}
	}
	return nil
}

// keyword finds a call's argument that has only a name.
func (e *expr) keyword(names ...string) *expr { return e.arg(-1, names...) }

// walk visits the expression and all within it.
func (e *expr) walk(visit func(*expr)) {
	if e != nil {
		visit(e)
		e.of.walk(visit)
		for _, arg := range e.args {
			arg.walk(visit)
		}
	}
}

// decorator finds the first decorator with one of the names.
func (d *declaration) decorator(names ...string) *expr {
	for _, decorator := range d.decorators {
		if slices.Contains(names, decorator.name()) {
			return decorator
		}
	}
	return nil
}

func (f *function) isProperty() bool {
	return slices.ContainsFunc(f.decorators, func(d *expr) bool { return hasAnySuffix(d.name(), "property", "computed_field") })
}

// accepts reports whether a call of the method could have this many arguments.
func (f *function) accepts(count int) bool {
	if slices.ContainsFunc(f.decorators, func(d *expr) bool { return !hasAnySuffix(d.name(), "staticmethod", "classmethod") }) {
		return true
	}
	if f.takesSelf() {
		count++
	}
	return f.fewest <= count && count <= f.most
}

// local reports whether the binding is a variable of a function, and so no definition of its own.
func (b *binding) local() bool {
	return b.function == nil && b.class == nil && b.imported == nil && b.scope.class == nil && b.scope.parent != nil
}

// enclosing returns the function that the scope is in, or nil.
func (s *scope) enclosing() *function {
	for ; s != nil; s = s.parent {
		if s.function != nil {
			return s.function
		}
	}
	return nil
}

// method returns the method that the scope is in, or nil.
func (s *scope) method() *function {
	for ; s != nil; s = s.parent {
		if s.function != nil && s.function.owner != nil {
			return s.function
		}
	}
	return nil
}
