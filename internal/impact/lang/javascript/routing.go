package javascript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// A flavour is a framework's adapter: it interprets the methods of that framework's routers.
type flavour interface {
	call(f *frame, receiver value, method string, s site) (result value, handled bool)
}

type router struct {
	node    *graph.Router
	flavour flavour
	// app is true for an application, which needs no mount, and assumed when it is only a parameter
	// that was taken for one.
	app, assumed bool
	parents      []*router
	// doubtful is true when a prefix above it could not be worked out.
	doubtful bool
	// placed counts the routes and mounts so far.
	placed int
	// parameters holds the handlers of Express's router.param.
	parameters map[string][]*graph.Def
}

// routing collects what the adapters find.
type routing struct {
	registrations []registration
	routes        []placedRoute
	// touched grows whenever code makes or changes a router.
	touched int
	apps    int
	// claimed are the units that routes depend on directly, and registers the units around them.
	claimed, registers map[*unit]bool
	// untraced holds what to do about a call that looks like a route, if no router ever receives it.
	untraced map[*unit]func()
	listed   []listing
	// decorations are what plugins added to Fastify's instances, requests and replies.
	decorations table
}

type registration struct {
	trial *function
	apply func()
}

type placedRoute struct {
	router   *router
	handlers []*graph.Def
}

// A listing is a member that code met by going through all of an object.
type listing struct{ by, member *unit }

func (f *frame) newRouter(kind flavour, app bool) value {
	f.touched++
	// Whatever makes a router is start-up code, however it came to be called.
	f.running = true
	r := &router{node: &graph.Router{}, flavour: kind, app: app}
	if app {
		f.serve()
		f.register(func() {
			if !r.assumed {
				f.apps++
			}
		})
	}
	return value{kind: isRouter, object: &object{router: r}}
}

// serve marks the module at hand as part of the server.
func (f *frame) serve() {
	modules, trial := []*module{f.module, f.loading}, f.trial
	f.register(func() {
		for _, mod := range modules {
			if mod != nil {
				f.b.Serve(&mod.file.top.Def)
			}
		}
		if trial != nil && trial.urgency() > 0 {
			f.b.Load(&trial.unit.file.top.Def, &trial.unit.Def)
		}
	})
}

func (f *frame) register(apply func()) {
	f.touched++
	if !f.quiet {
		f.registrations = append(f.registrations, registration{f.trial, apply})
	}
}

func (m *machine) claim(u *unit) {
	if u != nil && u.role == part {
		m.claimed[u], m.registers[u.parent] = true, true
	}
}

// declarers lists the definitions that make a registration what it is: the call, the calls of helpers
// that led to it, the rows of a table, and the functions given.
func (f *frame) declarers(args []value) []*graph.Def {
	units := slices.Clone(f.callers)
	slices.Reverse(units)
	for _, arg := range slices.Concat(args, flatten(args...)) {
		if arg.row != nil {
			units = slices.Insert(units, 0, arg.row)
		} else if len(f.callers) == 0 && arg.kind != isArray {
			f.escape(arg)
		}
	}
	units = append(units, f.unit)
	for _, u := range units {
		f.claim(u)
	}
	for _, arg := range flatten(args...) {
		if fn, ok := arg.as(isClosure); ok {
			f.want(fn.closure)
			units = append(units, fn.closure.fn.unit)
		}
	}
	var defs []*graph.Def
	for _, u := range units {
		if u != nil && !slices.Contains(defs, &u.Def) {
			defs = append(defs, &u.Def)
		}
	}
	return defs
}

func (f *frame) everywhere(defs []*graph.Def, what string) {
	f.register(func() {
		for _, def := range defs {
			f.b.Everywhere(def, what)
		}
	})
}

// addRoute registers a route for each of the methods and paths.
func (f *frame) addRoute(r *router, methods, paths value, handlers []*graph.Def) {
	f.serve()
	r.placed++
	for _, method := range likelyTexts(flatten(methods)) {
		for _, path := range flatten(paths) {
			text := path.likelyText()
			if !path.has(isText) || strings.Contains(method+text, hole) {
				f.everywhere(handlers, "a route whose path cannot be worked out")
				continue
			}
			f.register(func() { f.placeRoute(r, method, text, handlers) })
		}
	}
}

// optionalGroup matches the /users{/:id} of Express 5.
var optionalGroup = regexp.MustCompile(`\{([/.:*][^{}]*)\}`)

func (m *machine) placeRoute(r *router, method, path string, handlers []*graph.Def) {
	if strings.EqualFold(method, "all") {
		method = ""
	}
	path = optionalGroup.ReplaceAllString(path, "$1")
	handlers = slices.Concat(handlers, r.parameterHandlers(path))
	m.b.Route(r.node, graph.Route{Method: method, Path: graph.Join("", path), Handlers: handlers})
	m.routes = append(m.routes, placedRoute{r, handlers})
}

func (f *frame) mount(parent, child *router, prefix string, with []*graph.Def) {
	f.serve()
	parent.placed++
	f.register(func() {
		child.parents = append(child.parents, parent)
		child.doubtful = child.doubtful || strings.Contains(prefix, hole)
		f.b.Mount(parent.node, child.node, graph.Mount{Prefix: strings.ReplaceAll(prefix, hole, ""), With: slices.Concat(with, parent.parameterHandlers(prefix))})
	})
}

func (f *frame) use(r *router, middleware graph.Middleware, defs []*graph.Def) {
	f.serve()
	middleware.Path, _, _ = strings.Cut(middleware.Path, hole)
	if middleware.Path == "/" || middleware.Path == "*" {
		middleware.Path = ""
	}
	f.register(func() {
		for _, middleware.Def = range defs {
			f.b.Use(r.node, middleware)
		}
	})
}

// noteUntraced remembers a call like app.get("/x", handler) on a value that is not known to be a router.
func (f *frame) noteUntraced(method, on string, s site) {
	path, exact := s.arg(0).exact()
	if !s.declares || !verbs[method] || !exact || !strings.HasPrefix(path, "/") || len(s.args) < 2 {
		return
	}
	if !routerName.MatchString(on) && !fastifyName.MatchString(on) {
		return
	}
	handlers := []*graph.Def{&f.unit.Def}
	f.untraced[f.unit] = func() { f.placeRoute(&router{node: &graph.Router{}, doubtful: true}, method, path, handlers) }
}

func (m *machine) finishRouting() {
	for _, r := range m.registrations {
		if r.trial == nil || !m.effortOn(r.trial).ran {
			r.apply()
		}
	}
	for _, f := range m.files {
		for _, u := range f.units {
			if place := m.untraced[u]; place != nil && !m.claimed[u] && unsupportedFramework(f) == "" {
				place()
			}
		}
	}
	placed := map[*graph.Def]bool{}
	for _, route := range m.routes {
		for _, def := range route.handlers {
			placed[def] = true
		}
		if m.inDoubt(route.router, 0) {
			m.b.Everywhere(route.handlers[0], "a route whose prefix cannot be worked out")
		}
	}
	for _, l := range m.listed {
		if l.member != nil && !placed[&l.member.Def] {
			m.depend(l.by, l.member)
		}
	}
}

// inDoubt is true when a prefix above the router is unknown, or nothing was seen to mount it.
func (m *machine) inDoubt(r *router, depth int) bool {
	const maxMounts = 8
	if len(r.parents) == 0 || depth > maxMounts {
		return r.doubtful || m.apps > 0 && (!r.app || r.assumed)
	}
	return r.doubtful || m.inDoubt(r.parents[0], depth+1)
}
