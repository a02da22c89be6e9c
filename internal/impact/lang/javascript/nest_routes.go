package javascript

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var nestVerbs = []struct{ decorator, method string }{
	{"Get", "GET"}, {"Post", "POST"}, {"Put", "PUT"}, {"Patch", "PATCH"}, {"Delete", "DELETE"},
	{"Head", "HEAD"}, {"Options", "OPTIONS"}, {"All", "ALL"}, {"Sse", "GET"},
}

// nestRoute is a route before the application's prefix and version are put in front.
type nestRoute struct {
	controller   *class
	method, path string
	versions     value
	handlers     []*graph.Def
}

func pathsOf(v value) []string {
	if paths := likelyTexts(flatten(v)); len(paths) > 0 {
		return paths
	}
	return []string{""}
}

func (m *machine) addController(app *nestApp, c *class, modulePrefix string) {
	args, _ := findDecorator(c.decorators, "Controller")
	prefixes, versions := argument(args, 0), value{kind: missing}
	if prefixes.has(isObjectLit) {
		prefixes, versions = prefixes.prop("path"), prefixes.prop("version")
	}
	m.b.Serve(&c.module.file.top.Def)
	defined := map[string]bool{}
	for owner := c; owner != nil; owner = owner.base {
		for i, member := range owner.syntax.members {
			if defined[member.name] || i >= len(owner.memberDecorators) {
				continue
			}
			defined[member.name] = true
			route := nestRoute{controller: c, versions: versions, handlers: m.nestHandlers(c, member)}
			if own, ok := findDecorator(owner.memberDecorators[i], "Version"); ok {
				route.versions = argument(own, 0)
			}
			for _, prefix := range pathsOf(prefixes) {
				m.addMethod(app, route, graph.Join(modulePrefix, prefix), member, owner.memberDecorators[i])
			}
		}
	}
}

// nestHandlers also sees to it that an inherited handler is read with its heir's providers.
func (m *machine) nestHandlers(c *class, handler *member) []*graph.Def {
	if c.methods[handler.name] == nil {
		f := &frame{machine: m, module: c.module, scope: c.scope}
		f.member(f.anyInstance(c, false), handler.name, "")
	}
	return []*graph.Def{&handler.unit.Def, &c.syntax.unit.Def}
}

func (m *machine) addMethod(app *nestApp, route nestRoute, prefix string, handler *member, decorators []value) {
	for _, verb := range nestVerbs {
		args, ok := findDecorator(decorators, verb.decorator)
		if !ok {
			continue
		}
		m.claimed[handler.unit] = handler.unit != route.controller.syntax.unit
		for _, path := range pathsOf(argument(args, 0)) {
			route.method, route.path = verb.method, trimSlash(graph.Join(prefix, path))
			m.addNestRoute(app, route)
		}
	}
}

func trimSlash(path string) string { return graph.Join("", strings.TrimRight(path, "/")) }

func (m *machine) addNestRoute(app *nestApp, route nestRoute) {
	if strings.Contains(route.path, hole) {
		m.b.Everywhere(route.handlers[0], "a route whose path cannot be worked out")
		return
	}
	prefix := app.prefix
	if slices.ContainsFunc(app.unprefixed, func(pattern value) bool { return route.matches(pattern, false) }) {
		prefix = ""
	}
	for _, version := range app.versionSegments(route.versions) {
		whole := trimSlash(graph.Join(graph.Join(prefix, version), route.path))
		if strings.Contains(whole, hole) {
			m.b.Everywhere(route.handlers[0], "a route whose prefix cannot be worked out")
			whole = trimSlash(strings.ReplaceAll(strings.ReplaceAll(whole, "/"+hole, ""), hole, ""))
		}
		// Its own router lets middleware wrap this route alone.
		own := &router{node: &graph.Router{}, parents: []*router{app.router}}
		m.b.Mount(app.router.node, own.node, graph.Mount{With: m.nest.middlewareOf(route)})
		m.placeRoute(own, route.method, whole, route.handlers)
	}
}

// versionSegments returns what URI versioning puts after the global prefix.
func (app *nestApp) versionSegments(versions value) []string {
	if kind := app.versioning.prop("type"); app.versioning.kind == missing || kind.kind == external && kind.lastName() != "URI" {
		return []string{""}
	}
	if versions.kind == missing {
		versions = app.versioning.prop("defaultVersion")
	}
	prefix := "v"
	if custom, exact := app.versioning.prop("prefix").exact(); exact {
		prefix = strings.TrimPrefix(custom, "false")
	}
	var segments []string
	for _, version := range flatten(versions) {
		if version.kind == external && version.lastName() == "VERSION_NEUTRAL" {
			segments = append(segments, "")
		} else {
			segments = append(segments, prefix+version.likelyText())
		}
	}
	if len(segments) == 0 {
		return []string{""}
	}
	return segments
}

// matches reports whether a controller, a path or a {path, method} names the route. With below, a
// bare path also names the routes under it.
func (r nestRoute) matches(pattern value, below bool) bool {
	if pattern.kind == isClass {
		return pattern.class == r.controller
	}
	if pattern.has(isObjectLit) {
		if method := pattern.prop("method"); method.kind == external && method.lastName() != "ALL" {
			if method.lastName() != r.method && r.method != "ALL" {
				return false
			}
			below = false
		}
		pattern = pattern.prop("path")
	}
	text := pattern.likelyText()
	if strings.Contains(text, hole) {
		return below
	}
	want, have := segments(text), segments(r.path)
	for i, segment := range want {
		if strings.Contains(segment, "*") {
			return true
		}
		if i >= len(have) || segment != have[i] && !strings.HasPrefix(segment, ":") {
			return false
		}
	}
	return below || len(want) == len(have)
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// nestScope is one consumer.apply(…).exclude(…).forRoutes(…), and the flavour of the consumer.
type nestScope struct {
	unit             *unit
	routes, excluded []value
}

func (scope nestScope) call(f *frame, _ value, method string, s site) (value, bool) {
	f.escapeAll(s.args)
	switch method {
	case "apply":
		scope = nestScope{}
	case "exclude":
		scope.excluded = slices.Concat(scope.excluded, flatten(s.args...))
	case "forRoutes":
		scope.unit, scope.routes = f.unit, flatten(s.args...)
		f.claim(f.unit)
		for _, route := range scope.routes {
			f.claim(route.row)
		}
		f.nest.scopes = append(f.nest.scopes, scope)
	default:
		return value{}, false
	}
	return f.newRouter(scope, false), true
}

func (m *machine) configureMiddleware(module *class) {
	f := &frame{machine: m, module: module.module, scope: module.scope, running: true}
	if configure := f.method(module, f.anyInstance(module, false), "configure"); configure != nil {
		m.b.Load(&module.syntax.unit.Def, &configure.unit.Def)
		f.follow(configure.value.closure, []value{f.newRouter(nestScope{}, false)}, false)
	}
}

func (n *nestModel) middlewareOf(route nestRoute) []*graph.Def {
	var defs []*graph.Def
	for _, scope := range n.scopes {
		if slices.ContainsFunc(scope.excluded, func(pattern value) bool { return route.matches(pattern, false) }) {
			continue
		}
		for _, pattern := range scope.routes {
			if !route.matches(pattern, true) {
				continue
			}
			defs = append(defs, &scope.unit.Def)
			if pattern.row != nil {
				defs = append(defs, &pattern.row.Def)
			}
		}
	}
	return defs
}
