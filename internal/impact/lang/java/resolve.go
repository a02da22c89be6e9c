package java

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// typ is what is known of a value's type. With neither a class nor a name, it is unknown.
type typ struct {
	class *class
	// name is the simple name of the declared type, or the start of a qualified one.
	name string
	// holds are the repository's classes among its type arguments: what a List or an Optional gives back.
	holds []*class
}

// reshaping are the methods after which a stream or an Optional holds something else.
var reshaping = []string{"map", "flatMap", "collect", "then", "zip", "reduce", "transform", "handle", "cast", "concatMap", "switchMap"}

// resolver links one definition.
type resolver struct {
	*program
	in   *class
	from *graph.Def
	done map[*expr]typ
}

// linkCode takes header, which is true for a class's own declaration: every member depends on that,
// and must not thereby depend on all the fields of the classes that it names.
func (p *program) linkCode(c *class, code *code, header bool) {
	r := &resolver{program: p, in: c, from: code.def, done: make(map[*expr]typ, len(code.uses))}
	for _, name := range code.types {
		r.useImport(name)
		switch target := p.class(c, name); {
		case target == nil:
		case header && slices.Contains(p.facts[c].lineage, target):
			p.b.Refer(code.def, target.def)
		default:
			p.b.Refer(code.def, p.facts[target].whole)
		}
	}
	for _, use := range code.uses {
		r.eval(use)
	}
}

func (r *resolver) useImport(name string) {
	first, _, _ := strings.Cut(name, ".")
	r.b.Refer(r.from, r.in.file.imports[first].def)
}

func (p *program) typeOf(from *class, ref typeRef) typ {
	t := typ{class: p.class(from, ref.name), name: lastName(ref.name)}
	for _, argument := range ref.arguments {
		inner := p.typeOf(from, argument)
		if t.holds = append(t.holds, inner.holds...); inner.class != nil {
			t.holds = append(t.holds, inner.class)
		}
	}
	if t.class == nil && isTypeVariable(t.name) {
		t.name = ""
	}
	return t
}

func isTypeVariable(name string) bool { return name == strings.ToUpper(name) && name != "[]" }

func (r *resolver) eval(e *expr) typ {
	if e == nil {
		return typ{}
	}
	t, done := r.done[e]
	if !done {
		t = r.infer(e)
		r.done[e] = t
	}
	return t
}

func (r *resolver) infer(e *expr) typ {
	switch e.kind {
	case this:
		return typ{class: r.in}
	case super:
		if len(r.in.supers) > 0 {
			return r.typeOf(r.in, r.in.supers[0])
		}
		return typ{name: "Object"}
	case literal:
		return typ{name: "String"}
	case typed:
		return r.typeOf(r.in, *e.typ)
	case derived:
		return typ{holds: r.eval(e.on).holds}
	case create:
		t := r.typeOf(r.in, *e.typ)
		if t.class != nil {
			r.refer(r.members(t.class, "new", constructor, e.arity), e)
		}
		return t
	case name, call:
		if e.on == nil {
			return r.unqualified(e)
		}
		return r.selected(r.eval(e.on), e)
	default:
		return typ{}
	}
}

func (p *program) lookup(c *class, e *expr) []*member {
	switch {
	case e.kind == name:
		return p.members(c, e.text, field, anyArity)
	case e.text == "new":
		return p.members(c, e.text, constructor, e.arity)
	}
	if found := p.members(c, e.text, method, e.arity); found != nil {
		return found
	}
	// A record's accessor, or one that Lombok writes.
	property := e.text
	for _, prefix := range []string{"get", "set", "is", "with"} {
		if rest, found := strings.CutPrefix(e.text, prefix); found && rest != "" {
			property = strings.ToLower(rest[:1]) + rest[1:]
		}
	}
	return p.members(c, property, field, anyArity)
}

// inScope finds the members that a bare name stands for.
func (p *program) inScope(in *class, e *expr) []*member {
	var scopes []*class
	for c := in; c != nil; c = c.outer {
		scopes = append(scopes, c)
	}
	if i, found := in.file.imports[e.text]; found {
		scopes = append(scopes, p.qualified(in.file, strings.TrimSuffix(i.name, "."+e.text)))
	}
	for _, wildcard := range in.file.wildcards {
		scopes = append(scopes, p.qualified(in.file, wildcard))
	}
	for _, c := range scopes {
		if c != nil {
			if found := p.lookup(c, e); found != nil {
				return found
			}
		}
	}
	return nil
}

func (r *resolver) unqualified(e *expr) typ {
	r.useImport(e.text)
	if found := r.inScope(r.in, e); found != nil {
		return r.refer(found, e)
	}
	if e.kind == call {
		return r.selected(typ{class: r.in}, e)
	}
	return r.named(e.text)
}

// named resolves a name that is no variable: a class, or the start of a package.
func (r *resolver) named(name string) typ {
	c := r.class(r.in, name)
	if c != nil {
		r.b.Refer(r.from, c.def)
	}
	return typ{class: c, name: name}
}

func (r *resolver) selected(on typ, e *expr) typ {
	if on.class != nil {
		return r.onClass(on, e)
	}
	if on.name != "" && e.kind == name {
		return r.named(on.name + "." + e.text)
	}
	if on.name == "" {
		var found []*member
		for _, c := range on.holds {
			found = append(found, r.lookup(c, e)...)
		}
		if found != nil {
			return r.refer(found, e)
		}
		if on.holds == nil && !slices.Contains(objectMethods, e.text) {
			r.b.Guess(r.from, e.text)
		}
	}
	switch {
	case hasPrefix(e.text, reshaping...):
		return typ{}
	case on.holds != nil:
		return typ{holds: on.holds}
	case on.name == "String" || on.name == "StringBuilder":
		return on
	}
	return typ{}
}

func (r *resolver) onClass(on typ, e *expr) typ {
	if found := r.lookup(on.class, e); found != nil {
		t := r.refer(found, e)
		if t.class == nil && t.holds == nil && t.name == "" {
			t.holds = on.holds
		}
		return t
	}
	if e.kind == name {
		return r.named(on.class.file.pkg + "." + on.class.name + "." + e.text)
	}
	// It is generated, as a builder is, or inherited from a dependency, as a repository's findById is.
	r.b.Refer(r.from, r.facts[on.class].whole)
	t := typ{holds: slices.Clone(on.holds)}
	for _, super := range r.facts[on.class].foreign {
		t.holds = append(t.holds, r.typeOf(super.of, super.typeRef).holds...)
	}
	return t
}

// refer links to the overloads that fit the arguments, and returns the type of the result.
func (r *resolver) refer(found []*member, e *expr) (result typ) {
	if len(found) > 1 && e.arity > 0 {
		exact := slices.DeleteFunc(slices.Clone(found), func(m *member) bool { return !r.fits(m, e) })
		if len(exact) > 0 {
			found = exact
		}
	}
	for i, m := range found {
		r.b.Refer(r.from, m.def)
		if t := r.typeOf(m.class, m.typ); i == 0 {
			result = t
		} else if t.name != result.name {
			result = typ{}
		}
	}
	return result
}

var boxed = map[string]string{"int": "Integer", "long": "Long", "boolean": "Boolean", "double": "Double"}

// fits is true when every argument's type is known to be exactly the parameter's.
func (r *resolver) fits(m *member, e *expr) bool {
	return slices.EqualFunc(m.parameters, e.arguments, func(parameter typeRef, argument *expr) bool {
		want, got := lastName(parameter.name), r.eval(argument).name
		return got != "" && (want == got || boxed[want] == got || boxed[got] == want)
	})
}

// maxConstantSteps ends the evaluation of constants that are defined in a circle, or keep doubling.
const maxConstantSteps = 200

// constant evaluates a compile-time string.
func (p *program) constant(in *class, e *expr, steps *int) (text string, known bool) {
	if *steps++; e == nil || *steps > maxConstantSteps {
		return "", false
	}
	switch e.kind {
	case literal:
		return e.text, true
	case joined:
		left, known := p.constant(in, e.on, steps)
		if !known {
			return "", false
		}
		right, known := p.constant(in, e.arguments[0], steps)
		return left + right, known
	case name:
		var found []*member
		if e.on == nil {
			found = p.inScope(in, e)
		} else if owner := p.class(in, dotted(e.on)); owner != nil {
			found = p.lookup(owner, e)
		}
		if found != nil {
			return p.constant(found[0].class, found[0].value, steps)
		}
	default:
	}
	return "", false
}

func dotted(e *expr) string {
	if e.on == nil {
		return e.text
	}
	return dotted(e.on) + "." + e.text
}
