package python

import "strings"

func (l *linker) evalCall(e *expr) value {
	if v := l.evalIdiom(e); v != nil {
		return v
	}
	return l.eval(e.of).each(func(t thing) value {
		if r := l.newRouter(e, t); r != nil {
			return value{{kind: routerThing, router: r}}
		}
		switch t.kind {
		case classThing:
			return value{{kind: instanceThing, class: t.class, exact: t.exact}}
		case functionThing:
			if paths := l.pathFrom(t.function, e); len(paths) > 0 {
				return paths
			}
			return l.result(t.function)
		case externalThing:
			return l.evalLibraryCall(e, t.text)
		}
		return unknown
	})
}

func (l *linker) result(f *function) value {
	return memo(l.results, f, func() value { return refine(l.typed(f.result), l.evalAll(f.returns)) })
}

var (
	// fetchers return an instance of the model that is their first argument.
	fetchers = words("get_object_or_404 aget_object_or_404 get_or_404")
	// singleRows end a query, such as Model.objects.filter().first(), with one instance.
	singleRows = words("get aget first last create acreate one one_or_none get_or_404 first_or_404")
	// withDefault maps the usual readers of the environment to the place of their default.
	withDefault = map[string]int{"getenv": 1, "get": 1, "env": 1, "config": 1, "str": 1, "Field": 0, "getattr": 2}
)

// evalIdiom evaluates the calls that are known by their shape, and returns nil for any other.
func (l *linker) evalIdiom(e *expr) value {
	name := e.of.name()
	if setting := settingRead(e); setting != "" && l.settings[setting] != nil {
		return l.valueOf(target{bindings: l.settings[setting]}).or(unknown)
	}
	if fetchers[name] || name == "get" && strings.HasSuffix(e.of.of.name(), "session") {
		if models := l.eval(e.arg(0)).only(classThing); len(models) > 0 {
			return l.instances(models)
		}
	}
	if !e.of.is(attrExpr) {
		return nil
	}
	switch receiver := e.of.of; {
	case name == "namespace" && l.namespaceOf(e) != nil:
		return value{{kind: routerThing, router: l.namespaceOf(e)}}
	case name == "as_view":
		return l.eval(receiver).each(func(t thing) value { return value{{kind: viewThing, class: t.class, expr: e}} })
	case singleRows[name]:
		if model := l.queried(receiver); model != nil && model.kind == modelClass && model.lookup(name) == nil {
			return value{{kind: instanceThing, class: model}}
		}
	case name == "format" && receiver.is(stringExpr):
		return l.eval(formatCall(receiver.text, e))
	case name == "strip" || name == "rstrip" || name == "lstrip":
		return l.eval(receiver).each(func(t thing) value {
			if t.kind != stringThing || !e.arg(0).is(stringExpr) {
				return unknown
			}
			trim := map[string]func(string, string) string{"strip": strings.Trim, "rstrip": strings.TrimRight, "lstrip": strings.TrimLeft}[name]
			return value{{kind: stringThing, text: trim(t.text, e.args[0].text)}}
		})
	case name == "values" || name == "copy":
		if v := l.eval(receiver); v.has(listThing) {
			return v.only(listThing).or(unknown)
		}
	}
	return nil
}

// queried returns the model of a chain such as Model.objects.filter() or Model.query, or nil.
func (l *linker) queried(e *expr) *class {
	for ; e.is(callExpr) || e.is(attrExpr); e = e.of {
		if e.is(attrExpr) && (e.text == "objects" || e.text == "query") {
			if v := l.eval(e.of); len(v) == 1 && v[0].kind == classThing {
				return v[0].class
			}
			break
		}
	}
	return nil
}

// formatCall turns `"a{}b{c}".format(...)` into a join.
func formatCall(format string, call *expr) *expr {
	format = strings.NewReplacer("{{", "\x01", "}}", "\x02").Replace(format)
	restore := strings.NewReplacer("\x01", "{", "\x02", "}").Replace
	var pieces []string
	var values []*expr
	for {
		piece, rest, found := strings.Cut(format, "{")
		if pieces = append(pieces, restore(piece)); !found {
			return interleave(pieces, values)
		}
		var field string
		field, format, _ = strings.Cut(rest, "}")
		values = append(values, orOther(call.arg(len(values), field)))
	}
}

func (l *linker) evalLibraryCall(e *expr, callee string) value {
	name := lastPart(callee)
	switch name {
	case "Depends", "Security":
		return l.eval(e.arg(0, "dependency")).each(func(t thing) value {
			if t.kind == functionThing {
				return l.result(t.function)
			}
			return l.instances(value{t}).only(instanceThing)
		})
	case "cast":
		return refine(l.typed(e.arg(0)), l.eval(e.arg(1)))
	case "list", "tuple", "sorted", "reversed", "set", "partial", "gettext_lazy":
		return l.eval(e.arg(0)).or(unknown)
	case "import_module":
		for _, dotted := range l.eval(e.arg(0)).strings() {
			if m := l.locate(e.at.scope.file, dotted, ""); m != nil {
				return value{{kind: moduleThing, module: m}}
			}
		}
	}
	made := value{{kind: foreignThing, text: callee, expr: e}}
	if place, reads := withDefault[name]; reads {
		return made.or(l.eval(e.arg(place, "default")).only(stringThing))
	}
	return made
}

var (
	// wrapperTypes stand for their first argument, and containerTypes hold their last.
	wrapperTypes   = words("Annotated Mapped ClassVar Final Required NotRequired Awaitable")
	containerTypes = words("list List set Set Sequence Iterable Collection frozenset")
	vagueTypes     = words("Any object Self TypeAlias Callable Optional Union Final Generator AsyncGenerator Iterator AsyncIterator")
)

// typed gives the values that an annotation allows.
func (l *linker) typed(e *expr) value {
	if e.is(eitherExpr) {
		return l.typedAll(e.args)
	}
	return l.instances(l.eval(e))
}

func (l *linker) typedAll(exprs []*expr) value {
	var all value
	for _, e := range exprs {
		all = all.or(l.typed(e))
	}
	return all
}

func (l *linker) instances(types value) value {
	return types.each(func(t thing) value {
		switch {
		case t.kind == classThing:
			return value{{kind: instanceThing, class: t.class}}
		case t.kind == aliasThing:
			return memo(l.shared.calls, t.expr, func() value { return l.generic(t.expr) })
		case t.kind == externalThing && !vagueTypes[lastPart(t.text)]:
			return value{{kind: foreignThing, text: t.text}}
		}
		return unknown
	})
}

func (l *linker) generic(e *expr) value {
	switch name := e.name(); {
	case len(e.args) == 0:
	case name == "Optional" || name == "Union":
		return l.typedAll(e.args)
	case wrapperTypes[name]:
		return l.typed(e.args[0]).or(l.evalAll(e.args[1:]).only(instanceThing))
	case containerTypes[name]:
		return value{{kind: typedThing, expr: e.args[0]}}
	case name == "type" || name == "Type":
		return l.typed(e.args[0]).each(func(t thing) value {
			if t.kind == instanceThing {
				return value{{kind: classThing, class: t.class}}
			}
			return unknown
		})
	}
	return l.instances(l.eval(e.of))
}
