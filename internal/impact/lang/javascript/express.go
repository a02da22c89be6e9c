package javascript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

func expressCall(f *frame, callee value, _ site) (value, bool) {
	switch callee.text {
	case "express":
		return f.newRouter(expressFlavour{}, true), true
	case "express.Router", "express-promise-router", "router":
		return f.newRouter(expressFlavour{}, false), true
	}
	return value{}, false
}

type expressFlavour struct{}

// expressChain are the methods that return the application and route nothing.
var expressChain = set("enable disable engine on once")

func (expressFlavour) call(f *frame, receiver value, method string, s site) (value, bool) {
	r := receiver.router
	switch {
	case method == "get" && len(s.args) == 1:
		return f.member(receiver, "setting "+s.arg(0).likelyText(), ""), true
	case method == "set":
		receiver.props.put("setting "+s.arg(0).likelyText(), &slot{value: s.arg(1)})
		f.escapeData(s.arg(1))
	case method == "all" && strings.Contains(s.arg(0).likelyText(), "*"):
		f.expressUse(r, s)
	case verbs[method], method == hole:
		f.addRoute(r, textValue(method), s.arg(0), f.declarers(s.args))
	case method == "route" && !s.arg(0).has(isObjectLit):
		return f.newRouter(&expressRoute{r, s.arg(0), f.declarers(s.args)}, false), true
	case method == "use":
		f.expressUse(r, s)
	case method == "param":
		f.expressParam(r, s)
	case method == "listen":
		f.serve()
		f.escapeAll(s.args)
		return value{kind: foreign}, true
	case expressChain[method]:
		f.escapeAll(s.args)
	case r.assumed:
		return fastifyFlavour{}.call(f, receiver, method, s)
	default:
		return value{}, false
	}
	return receiver, true
}

// expressRoute is what router.route(path) returns.
type expressRoute struct {
	router *router
	path   value
	// shared are the call to route and those to all, which come before every method.
	shared []*graph.Def
}

func (route *expressRoute) call(f *frame, receiver value, method string, s site) (value, bool) {
	switch {
	case method == "all":
		route.shared = slices.Concat(route.shared, f.declarers(s.args))
		if f.unit == nil || !f.unit.continued {
			f.addRoute(route.router, textValue(method), route.path, route.shared)
		}
	case verbs[method], method == hole:
		f.addRoute(route.router, textValue(method), route.path, slices.Concat(f.declarers(s.args), route.shared))
	default:
		return value{}, false
	}
	return receiver, true
}

var pathLike = regexp.MustCompile(`(?i)(prefix|path|url|uri|root|base)$`)

// mountPaths separates the path of use(path, …) from its handlers.
func mountPaths(s site) (paths []string, handlers []value) {
	first := argument(flatten(s.arg(0)), 0)
	written := s.expr.kid(1).bare()
	switch {
	case first.has(isText):
		return likelyTexts(flatten(s.arg(0))), s.args[1:]
	case len(s.args) < 2, first.has(isClosure), first.has(isRouter):
	case first.likelyText() == "", first.kind == missing:
		return []string{""}, s.args[1:]
	case !written.is(opCall) && pathLike.MatchString(written.name()), written.is(opCall) && isConfig(written.root()):
		return []string{hole}, s.args[1:]
	}
	return []string{""}, s.args
}

func (f *frame) expressUse(r *router, s site) {
	paths, handlers := mountPaths(s)
	handlers = flatten(handlers...)
	defs := f.declarers(s.args)
	var mounted []*router
	for _, handler := range handlers {
		for _, option := range f.resolve(handler).options() {
			if option.kind == isRouter {
				mounted = append(mounted, option.router)
			}
		}
	}
	for _, path := range paths {
		for _, child := range mounted {
			f.mount(r, child, path, defs)
		}
		if len(mounted) < len(handlers) {
			f.use(r, graph.Middleware{Path: path, OnlyLater: true}, defs)
		}
	}
	if len(mounted) == 0 && len(handlers) > 0 {
		f.noteErrorHandler(r, handlers[len(handlers)-1], defs)
	}
}

// noteErrorHandler covers middleware that comes after the routes and still runs for them, or that
// holds routes which were not seen.
func (f *frame) noteErrorHandler(r *router, handler value, defs []*graph.Def) {
	const errorHandlerParameters = 4
	if fn, ok := handler.as(isClosure); ok {
		if len(fn.closure.fn.params) == errorHandlerParameters {
			f.use(r, graph.Middleware{}, defs)
		}
		return
	}
	placed := r.placed
	f.register(func() {
		if r.placed == placed || handler.kind == unknown {
			f.b.Everywhere(defs[0], "middleware whose routes cannot be worked out")
		}
	})
}

// expressParam applies a parameter's handler to the router's own routes that have the parameter.
func (f *frame) expressParam(r *router, s site) {
	defs := f.declarers(s.args)
	for _, name := range likelyTexts(flatten(s.arg(0))) {
		if r.parameters == nil {
			r.parameters = map[string][]*graph.Def{}
		}
		r.parameters[name] = append(r.parameters[name], defs...)
	}
}

// parameterHandlers returns the handlers that router.param set for a path.
func (r *router) parameterHandlers(path string) []*graph.Def {
	if r.parameters == nil {
		return nil
	}
	defs := slices.Clone(r.parameters[hole])
	for segment := range strings.SplitSeq(graph.Template(path), "{") {
		if name, _, ok := strings.Cut(segment, "}"); ok {
			defs = append(defs, r.parameters[name]...)
		}
	}
	return defs
}
