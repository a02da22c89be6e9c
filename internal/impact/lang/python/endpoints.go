package python

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

const unplaced = "a route whose path cannot be worked out"

// endpoint is what serves one method.
type endpoint struct {
	method  string
	handler *graph.Def
}

// addRoutes declares each endpoint at each path. in is the unit that registers them.
func (l *linker) addRoutes(to *graph.Router, paths []string, endpoints []endpoint, in *unit) {
	for _, e := range endpoints {
		if len(paths) == 0 {
			l.Everywhere(l.joiner(&in.def, e.handler), unplaced)
		}
		for _, path := range paths {
			l.Route(to, graph.Route{Method: e.method, Path: path, KeepSlash: true, Handlers: []*graph.Def{&in.def, e.handler}})
		}
	}
}

// methods evaluates a list of methods, in lower case. HEAD and OPTIONS count only when alone.
func (l *linker) methods(e *expr) []string {
	var all, main []string
	for _, method := range l.elements(l.eval(e)).strings() {
		method = strings.ToLower(method)
		if all = append(all, method); method != "head" && method != "options" {
			main = append(main, method)
		}
	}
	if main != nil {
		return main
	}
	return all
}

// endpoints pairs methods with a view. A class brings its own methods, which those given narrow.
func (l *linker) endpoints(view value, methods []string, fallback string) []endpoint {
	var found []endpoint
	handler := &graph.Def{}
	for _, t := range view {
		switch {
		case t.class != nil && (t.kind == classThing || t.kind == viewThing):
			found = append(found, slices.DeleteFunc(l.classEndpoints(t), func(e endpoint) bool {
				return methods != nil && !slices.Contains(methods, e.method)
			})...)
		case t.kind == functionThing && t.function.owner != nil:
			c := l.class(t.function.owner)
			l.Refer(handler, l.dispatched(c, t.function.name))
			l.Refer(handler, l.later(c))
		case t.kind == functionThing:
			l.Refer(handler, &t.function.unit.def)
		}
	}
	if found != nil {
		return found
	}
	if methods == nil {
		methods = []string{fallback}
	}
	for _, method := range methods {
		found = append(found, endpoint{method, handler})
	}
	return found
}

// later stands for the whole of a controller, which is known only once its routes are.
func (l *linker) later(c *class) *graph.Def {
	def := &graph.Def{}
	l.afterRoutes = append(l.afterRoutes, func() { l.Refer(def, l.whole(c)) })
	return def
}

// unwrapped evaluates a view, looking through calls such as login_required(view).
func (l *linker) unwrapped(e *expr) value {
	view := l.eval(e)
	if e.is(callExpr) && !view.has(viewThing) && len(e.args) > 0 {
		if inner := l.unwrapped(e.args[0]).only(viewThing, functionThing); len(inner) > 0 {
			return inner
		}
	}
	return view
}

// view gives what a registration serves: what it decorates, or else the argument.
func (l *linker) view(r registration, position int, keywords ...string) value {
	if r.subject != nil {
		return r.subject
	}
	return l.unwrapped(r.call.arg(position, keywords...))
}

// addVerb handles `get`, `post` and their like, and `route` with its list of methods.
func addVerb(l *linker, r registration) {
	methods := []string{r.verb}
	if !httpMethods[r.verb] {
		methods = l.methods(r.call.keyword("methods"))
	}
	paths := l.eval(r.call.arg(0, "path", "rule")).strings()
	l.addRoutes(r.router.inner, paths, l.endpoints(l.view(r, 1, "endpoint", "route"), methods, "get"), r.unit)
}
