package python

import (
	"maps"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// adapter describes a framework whose routes are registered on objects.
type adapter struct {
	// packages are where its classes come from.
	packages set
	// routers maps the name of each class that holds routes to what sets one up.
	routers map[string]func(*linker, *router)
	// verbs maps each method of those classes to what it does, called or as a decorator.
	verbs map[string]func(*linker, registration)
}

// adapters is filled by init, because the adapters lead back to it.
var adapters []*adapter

// The parser gives a call a unit of its own when its name is one of these, before it can know what
// the name means.
var (
	registeringCalls = set{}
	routeBuilders    = words("path re_path url Route Mount WebSocketRoute")
	routerSuffixes   = []string{"Router", "Blueprint", "Namespace", "Api", "API", "Flask", "App", "Starlette", "Quart"}
)

func init() {
	adapters = []*adapter{fastAPI(), flask(), restFramework(), ninja(), connexion()}
	for _, a := range adapters {
		for verb := range maps.Keys(a.verbs) {
			registeringCalls[verb] = !httpMethods[verb]
		}
	}
}

var httpMethods = words("get post put patch delete head options trace")

// router is an application, a router, a blueprint or the like.
type router struct {
	// inner holds the routes and outer is what gets mounted. They differ when there are several prefixes.
	inner, outer *graph.Router
	adapter      *adapter
	// call makes the router. class is set when that is a class of the repository.
	call  *expr
	class *class
	isApp bool
	// named is the name of the library's class.
	named string
}

// registration is one use of a router's method.
type registration struct {
	router *router
	verb   string
	// call has the arguments. It is not a call for a bare decorator.
	call *expr
	unit *unit
	// subject is what a decorator is applied to.
	subject value
}

// newRouter returns the router that a call makes, or nil.
func (l *linker) newRouter(call *expr, callee thing) *router {
	names := []string{callee.text}
	if callee.kind == classThing {
		names = callee.class.foreign
	} else if callee.kind != externalThing {
		return nil
	}
	for _, name := range names {
		for _, a := range adapters {
			if a.routers[lastPart(name)] != nil && a.packages[firstPart(name)] {
				if l.routers[call] == nil {
					inner := &graph.Router{}
					l.routers[call] = &router{inner: inner, outer: inner, adapter: a, call: call, class: callee.class, named: lastPart(name)}
				}
				return l.routers[call]
			}
		}
	}
	return nil
}

func (l *linker) findRoutes() {
	for _, f := range l.files {
		for _, call := range f.calls {
			if name := call.name(); capitalized(name) || name == "namespace" {
				l.eval(call)
			}
			if r := l.routers[call]; r != nil {
				l.registered[call.at.unit] = call.at.unit.detached || call.at.scope.parent == nil
				r.adapter.routers[r.named](l, r)
			}
		}
	}
	for _, f := range l.files {
		for _, function := range f.functions {
			l.registerDecorated(&function.declaration, value{{kind: functionThing, function: function}})
		}
		for _, c := range f.classes {
			l.registerDecorated(&c.declaration, value{{kind: classThing, class: l.class(c)}})
		}
		l.registerCalls(f)
		l.adoptFactories(f)
	}
	l.findURLPatterns()
	l.findUnplacedViews()
}

func (l *linker) registerDecorated(d *declaration, subject value) {
	for _, decorator := range d.decorators {
		if l.register(decorator, d.unit, subject) || !decorator.callee().is(attrExpr) {
			continue
		}
		// The receiver was not traced to a router, but this is what a route looks like.
		path := decorator.arg(0)
		if verb := decorator.name(); (httpMethods[verb] || verb == "route") && path.is(stringExpr) && strings.HasPrefix(path.text, "/") {
			l.registered[d.unit] = true
			l.Everywhere(&d.unit.def, unplaced)
		}
	}
}

// routeCalls add a route. In a helper, they are read once for each call of the helper.
var routeCalls = words("add_url_rule add_resource add_api_route add_route register")

func (l *linker) registerCalls(f *file) {
	for _, call := range f.calls {
		var read func()
		switch {
		case call.of.is(callExpr) && len(call.args) == 1:
			read = func() { l.register(call.of, call.at.unit, l.eval(call.args[0])) }
		case call.of.is(attrExpr) && registeringCalls[call.of.text] && !call.decorates:
			read = func() { l.register(call, call.at.unit, nil) }
		default:
			continue
		}
		var callers []*expr
		helper := call.at.scope.enclosing()
		if helper != nil && len(helper.parameters) > 1 && helper.name != "__init__" && (routeCalls[call.name()] || httpMethods[call.name()] || call.name() == "route") {
			callers = l.callers(helper)
		}
		for _, caller := range callers {
			l.during(helper, caller, read)
		}
		if len(callers) == 0 {
			read()
		}
	}
}

// register hands a call or a decorator to the adapter of its receiver, and reports whether it had one.
func (l *linker) register(e *expr, in *unit, subject value) (handled bool) {
	callee := e.callee()
	if _, known := registeringCalls[callee.name()]; !known || !callee.is(attrExpr) {
		return false
	}
	for _, t := range l.eval(callee.of).only(routerThing) {
		if act := t.router.adapter.verbs[callee.text]; act != nil {
			l.registered[in], handled = true, true
			act(l, registration{t.router, callee.text, e, in, subject})
		}
	}
	return handled
}

// adoptFactories ties `router = make_router(Order)` and `app = create_app()` to what they return.
func (l *linker) adoptFactories(f *file) {
	for _, call := range f.calls {
		if call.at.scope != f.top || call.at.unit.def.Name == "" || l.routers[call] != nil || !slices.Contains(call.at.unit.exprs, call) {
			continue
		}
		for _, t := range l.eval(call).only(routerThing) {
			if t.router.isApp && len(f.top.names[call.at.unit.def.Name]) > 0 {
				l.serve(call.at)
			} else if !t.router.isApp {
				l.Use(t.router.inner, graph.Middleware{Def: &call.at.unit.def})
			}
		}
	}
}

// option finds an argument of the call that makes a router, or of its class's call to super().__init__.
func (r *router) option(position int, keywords ...string) *expr {
	if r.class == nil || r.class.method("__init__") == nil {
		return r.call.arg(position, keywords...)
	}
	if given := r.call.keyword(keywords...); given != nil {
		return given
	}
	var found *expr
	for _, e := range r.class.method("__init__").unit.exprs {
		if e.is(callExpr) && e.name() == "__init__" && !e.keyword(keywords...).is(nameExpr) {
			found = e.keyword(keywords...)
		}
	}
	return found
}

// asApp sets up a router that is a whole application, whose making is start-up code.
func (l *linker) asApp(r *router) {
	r.isApp = true
	l.serve(r.call.at)
}

// asGroup sets up a router whose making affects its own routes.
func (l *linker) asGroup(r *router, prefix *expr) {
	l.Use(r.inner, graph.Middleware{Def: &r.call.at.unit.def})
	if f := r.call.at.scope.enclosing(); f != nil && !l.makesApp(f) {
		l.Use(r.inner, graph.Middleware{Def: &f.unit.def})
	}
	prefixes := l.prefixes(prefix)
	if len(prefixes) == 1 {
		r.inner.Prefix = prefixes[0]
		return
	}
	r.outer = &graph.Router{}
	for _, prefix := range prefixes {
		l.Mount(r.outer, r.inner, graph.Mount{Prefix: prefix})
	}
}

// makesApp reports whether a function does more than build one router and return it.
func (l *linker) makesApp(f *function) bool {
	return !slices.ContainsFunc(l.result(f), func(t thing) bool {
		return t.router != nil && hasAnySuffix(t.router.named, "Router", "Blueprint", "Namespace")
	})
}

// prefixes gives the values of a prefix. One that cannot be worked out is taken to be empty.
func (l *linker) prefixes(e *expr) []string {
	if known := l.eval(e).strings(); len(known) > 0 {
		return known
	}
	if e.is(joinExpr) {
		var text strings.Builder
		for _, part := range e.args {
			text.WriteString(l.prefixes(part)[0])
		}
		return []string{text.String()}
	}
	return []string{""}
}

// mount places the routers that child may be inside the registration's.
func (l *linker) mount(r registration, child, prefix *expr, replaces bool) {
	for _, t := range l.eval(child).only(routerThing) {
		for _, text := range l.prefixes(prefix) {
			l.Mount(r.router.inner, t.router.outer, graph.Mount{Prefix: text, ReplacesPrefix: replaces, With: []*graph.Def{&r.unit.def}})
		}
	}
}

func useAsMiddleware(l *linker, r registration) {
	def := &r.unit.def
	l.Use(r.router.inner, graph.Middleware{Def: def})
	for _, t := range l.eval(r.call.arg(0)).only(classThing) {
		if r.verb == "add_middleware" {
			l.Refer(def, l.everyMember(t.class))
		}
	}
}

func useAtStartup(l *linker, r registration) { l.Serve(&r.unit.def) }

// verbTable maps each of the words in its keys to the key's action.
func verbTable(actions map[string]func(*linker, registration)) map[string]func(*linker, registration) {
	table := map[string]func(*linker, registration){}
	for names, action := range actions {
		for name := range words(names) {
			table[name] = action
		}
	}
	return table
}
