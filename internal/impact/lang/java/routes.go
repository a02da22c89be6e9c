package java

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// mappings are the annotations that make a route. All but the first two name their method.
var mappings = []string{
	"RequestMapping", "HttpExchange", "GetMapping", "PostMapping", "PutMapping", "PatchMapping", "DeleteMapping",
	"GetExchange", "PostExchange", "PutExchange", "PatchExchange", "DeleteExchange",
}

// generatedAPI matches the interfaces that OpenAPI Generator writes.
var generatedAPI = regexp.MustCompile(`Api(Delegate)?$`)

type routes struct {
	*program
	settings settings
}

func (p *program) isController(c *class) bool {
	if c.abstract {
		return false
	}
	return c.annotations.has("RestController", "Controller", "RequestMapping") || slices.ContainsFunc(c.annotations, func(a annotation) bool {
		composed := p.class(c, a.name)
		return composed != nil && composed.annotations.has("RestController", "Controller")
	})
}

// implementsSpec reports whether the class implements an interface that is generated during the build.
func (p *program) implementsSpec(c *class) bool {
	return p.isController(c) && len(p.facts[c].foreign) > 0 || c.isBean() && slices.ContainsFunc(p.facts[c].foreign, func(super foreignSuper) bool {
		return strings.HasSuffix(super.name, "ApiDelegate")
	})
}

func (r routes) declare(c *class) {
	if !r.isController(c) && !r.implementsSpec(c) {
		return
	}
	root, controller := &graph.Router{Prefix: r.settings.basePath(c.file.path)}, &graph.Router{}
	prefixes, known := r.prefixes(c)
	for _, prefix := range prefixes {
		r.b.Mount(root, controller, graph.Mount{Prefix: prefix})
	}
	var seen []*member
	for _, owner := range r.facts[c].lineage {
		for _, m := range owner.members {
			if m.kind == method && !slices.Contains(seen, m) {
				overridden := r.overridden(c, m)
				seen = append(seen, overridden...)
				r.declareMethod(c, controller, append([]*member{m}, overridden...), known)
			}
		}
	}
}

// prefixes come from the nearest class that has a mapping.
func (r routes) prefixes(c *class) (paths []string, known bool) {
	for _, owner := range r.facts[c].lineage {
		if mapping, in := r.mapping(owner, owner.annotations); mapping != nil {
			return r.paths(c, in, mapping)
		}
	}
	return []string{""}, true
}

// mapping also looks inside the service's own annotations, and returns the class that it is written in.
func (r routes) mapping(in *class, on annotations) (*annotation, *class) {
	if a := on.find(mappings...); a != nil {
		return a, in
	}
	for _, a := range on {
		if composed := r.class(in, a.name); composed != nil && composed.annotations.has(mappings...) {
			inner := composed.annotations.find(mappings...)
			if a.arguments["value"] == nil && a.arguments["path"] == nil {
				return inner, composed
			}
			return &annotation{inner.name, map[string][]*expr{
				"value": a.arguments["value"], "path": a.arguments["path"], "method": inner.arguments["method"],
			}}, in
		}
	}
	return nil, nil
}

// declareMethod takes a method and those that it overrides, any of which may hold the mapping.
func (r routes) declareMethod(c *class, router *graph.Router, versions []*member, prefixKnown bool) {
	m := versions[0]
	if m.annotations.has("ExceptionHandler", "InitBinder", "ModelAttribute") && !m.annotations.has(mappings...) {
		r.b.Use(router, graph.Middleware{Def: m.def})
		return
	}
	route := graph.Route{KeepSlash: true, Handlers: []*graph.Def{m.def, c.def}}
	for _, version := range versions {
		mapping, in := r.mapping(version.class, version.annotations)
		if mapping == nil {
			continue
		}
		paths, known := r.paths(c, in, mapping)
		if !known || !prefixKnown {
			r.b.Everywhere(version.def, "a route whose path is not known until the service runs")
			return
		}
		route.Handlers = append(route.Handlers, version.def)
		for _, route.Path = range paths {
			for _, route.Method = range httpMethods(mapping) {
				r.b.Route(router, route)
			}
		}
		return
	}
	if r.implementsSpec(c) && m.public && !m.static && len(versions) == 1 && (m.annotations.has("Override") || r.extends(c, generatedAPI)) && !isPlumbing(m) {
		route.OperationID = m.name
		r.b.Route(router, route)
	}
}

func isPlumbing(m *member) bool {
	return slices.Contains([]string{"getRequest", "getDelegate", "getObjectMapper", "toString", "afterPropertiesSet", "getErrorPath"}, m.name) ||
		m.annotations.has("Autowired", "PostConstruct")
}

func (r routes) paths(controller, in *class, mapping *annotation) (paths []string, known bool) {
	for _, e := range slices.Concat(mapping.arguments["value"], mapping.arguments["path"], mapping.arguments["url"]) {
		text, known := r.constant(in, e, new(int))
		if known {
			text, known = r.settings.expand(controller.file.path, text, 0)
		}
		if !known {
			return nil, false
		}
		paths = append(paths, text)
	}
	if paths == nil {
		paths = []string{""}
	}
	return paths, true
}

func httpMethods(mapping *annotation) (methods []string) {
	if slices.Index(mappings, mapping.name) > 1 {
		return []string{strings.TrimSuffix(strings.TrimSuffix(mapping.name, "Mapping"), "Exchange")}
	}
	for _, e := range mapping.arguments["method"] {
		if e != nil {
			methods = append(methods, e.text)
		}
	}
	if methods == nil {
		return []string{""}
	}
	return methods
}
