package python

import (
	"slices"
	"strings"
)

type thingKind uint8

const (
	unknownThing  thingKind = iota
	externalThing           // a library's name, in text
	foreignThing            // what a library's class or function, named in text, made in the call expr
	moduleThing
	classThing
	instanceThing
	functionThing
	stringThing
	listThing  // a container with the elements of expr
	typedThing // a container whose elements are of the type expr
	aliasThing // the type expr
	viewThing  // class.as_view(), in the call expr
	routerThing
)

// thing is one possible value of an expression.
type thing struct {
	kind thingKind
	// exact is true for a class, or an instance, that cannot be of a subclass.
	exact    bool
	text     string
	expr     *expr
	module   *module
	class    *class
	function *function
	router   *router
}

// value holds all that an expression may be. It is empty for None.
type value []thing

var unknown = value{{}}

// maxThings keeps evaluation linear. What is dropped becomes unknown.
const maxThings = 200

func (v value) or(w value) value {
	if len(v) == 0 {
		return w
	}
	v = slices.Clip(v)
	for _, t := range w {
		if len(v) >= maxThings {
			t = thing{}
		}
		if !slices.Contains(v, t) {
			v = append(v, t)
		}
	}
	return v
}

func (v value) has(kind thingKind) bool {
	return slices.ContainsFunc(v, func(t thing) bool { return t.kind == kind })
}

func (v value) only(kinds ...thingKind) value {
	var kept value
	for _, t := range v {
		if slices.Contains(kinds, t.kind) {
			kept = append(kept, t)
		}
	}
	return kept
}

func (v value) strings() []string {
	var texts []string
	for _, t := range v {
		if t.kind == stringThing {
			texts = append(texts, t.text)
		}
	}
	return texts
}

// each joins what a function gives for each thing.
func (v value) each(f func(thing) value) value {
	var all value
	for _, t := range v {
		all = all.or(f(t))
	}
	return all
}

func (l *linker) eval(e *expr) value {
	l.StopIfCancelled()
	if e == nil {
		return nil
	}
	switch e.kind {
	case nameExpr:
		if t := l.lookup(e); t.found() || t.external != "" {
			return l.valueOf(t)
		}
		return value{{kind: externalThing, text: e.text}}
	case attrExpr:
		return l.evalAttribute(e)
	case callExpr:
		return memo(l.known(e.at.scope).calls, e, func() value { return l.evalCall(e) })
	case indexExpr:
		return l.evalIndex(e)
	case stringExpr:
		return value{{kind: stringThing, text: e.text}}
	case listExpr:
		return value{{kind: listThing, expr: e}}
	case elementExpr:
		return l.elements(l.eval(e.of))
	case keywordExpr:
		return l.eval(e.of)
	case joinExpr:
		return l.join(e.args)
	case eitherExpr:
		return l.evalAll(e.args)
	case noneExpr:
		return nil
	}
	return unknown
}

// memo works a value out once. While that is under way the value is unknown, which ends cycles.
func memo[K comparable](known map[K]value, key K, work func() value) value {
	v, done := known[key]
	if !done {
		known[key] = unknown
		v = work()
		known[key] = v
	}
	return v
}

func (l *linker) evalAll(exprs []*expr) value {
	var all value
	for _, e := range exprs {
		all = all.or(l.eval(e))
	}
	return all
}

// proxies are libraries' globals that stand for the application's own objects.
var proxies = words("g request current_app current_user")

func external(name string) value {
	if proxies[lastPart(name)] && strings.HasPrefix(name, "flask") {
		return unknown
	}
	return value{{kind: externalThing, text: name}}
}

func (l *linker) valueOf(t target) value {
	switch {
	case t.bindings != nil:
		var all value
		for _, b := range t.bindings {
			all = all.or(l.bound(b))
		}
		return all
	case t.module != nil:
		return value{{kind: moduleThing, module: t.module}}
	case t.external != "":
		return external(t.external)
	}
	return unknown
}

func (l *linker) bound(b *binding) value {
	return memo(l.known(b.scope).bindings, b, func() value {
		switch {
		case b.function != nil:
			return value{{kind: functionThing, function: b.function}}
		case b.class != nil:
			return value{{kind: classThing, class: l.class(b.class), exact: true}}
		case b.imported != nil:
			return l.valueOf(l.follow(b))
		case b.position > 0:
			return l.parameter(b)
		case b.value == nil && b.annotation == nil:
			return unknown
		}
		return refine(l.typed(b.annotation), l.eval(b.value))
	})
}

// refine combines a declared type with the value seen. A type of the repository's own is believed,
// since it also covers the values that were not seen.
func refine(declared, seen value) value {
	wiring := seen.only(stringThing, routerThing, listThing)
	switch {
	case declared.has(instanceThing):
		return declared.or(wiring).or(seen.only(instanceThing))
	case len(declared) == 0, declared.has(unknownThing):
		return seen.or(declared)
	}
	return declared.or(wiring).or(seen.only(instanceThing, classThing, functionThing, aliasThing))
}

func (l *linker) elements(v value) value {
	if len(v) == 0 {
		return unknown
	}
	return v.each(func(t thing) value {
		switch t.kind {
		case listThing:
			return l.evalAll(t.expr.args)
		case typedThing:
			return l.typed(t.expr)
		}
		return unknown
	})
}

// join concatenates strings. Lists that are added together stay as so many possible lists.
func (l *linker) join(parts []*expr) value {
	texts := []string{""}
	var lists value
	for _, part := range parts {
		v := l.eval(part)
		lists = lists.or(v.only(listThing, typedThing, routerThing, foreignThing))
		var longer []string
		for _, end := range v.strings() {
			for _, start := range texts[:min(len(texts), maxThings)] {
				longer = append(longer, start+end)
			}
		}
		texts = longer
	}
	if len(texts) == 0 {
		return lists.or(unknown)
	}
	var joined value
	for _, text := range texts {
		joined = joined.or(value{{kind: stringThing, text: text}})
	}
	return joined
}

func (l *linker) evalIndex(e *expr) value {
	if setting := settingRead(e); setting != "" {
		return l.valueOf(target{bindings: l.settings[setting]}).or(unknown)
	}
	return l.eval(e.of).each(func(t thing) value {
		switch t.kind {
		case classThing:
			return value{t}
		case externalThing:
			return value{{kind: aliasThing, expr: e}}
		case listThing:
			for _, entry := range t.expr.args {
				if len(e.args) == 1 && e.args[0].is(stringExpr) && entry.is(keywordExpr) && entry.text == e.args[0].text {
					return l.eval(entry).or(unknown)
				}
			}
		}
		// A container may have been given more since it was made.
		return l.elements(value{t}).or(unknown)
	})
}

func (l *linker) evalAttribute(e *expr) value {
	if isSuper(e.of) {
		return l.valueOf(target{bindings: l.inherited(e)})
	}
	receiver := l.eval(e.of)
	if len(receiver) == 0 {
		return unknown
	}
	return receiver.each(func(t thing) value { return l.attribute(t, e.text) })
}

func (l *linker) attribute(t thing, name string) value {
	switch t.kind {
	case stringThing:
		if name == "value" { // of a member of an Enum
			return value{t}
		}
	case moduleThing:
		return l.valueOf(l.member(t.module, name))
	case classThing, instanceThing:
		return l.memberValue(t, name)
	case routerThing:
		if name == "urls" || name == "router" || name == "routes" || name == "app" {
			return value{t}
		}
	case externalThing:
		if t.text == djangoSettings {
			return l.valueOf(target{bindings: l.settings[name]}).or(unknown)
		}
		return external(t.text + "." + name)
	case foreignThing:
		// db.Model and ma.Schema are classes.
		if capitalized(name) {
			return external(t.text + "." + name)
		}
	}
	return unknown
}
