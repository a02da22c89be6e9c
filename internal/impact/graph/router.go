package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Router is anything that holds routes. Make them in link: a Router belongs to one Builder.
type Router struct {
	// Prefix goes before every path of the router. It may be set at any time during link.
	Prefix     string
	mounts     []placedMount
	middleware []placedMiddleware
}

// Route is one method of one path.
type Route struct {
	// Method may be in any case. Empty means any method.
	Method, Path string
	// KeepSlash keeps the slash when Path is just "/" under a prefix, as Flask, FastAPI and gin do.
	KeepSlash bool
	// OperationID, with no Method and no Path, leaves it to the spec to say which endpoint this is.
	OperationID string
	// Handlers are the Defs that serve this route and its own middleware: often just the registering
	// statement, which refers to the rest.
	Handlers []*Def
	// File and Line default to the first handler's.
	File string
	Line int
}

// Mount places one router inside another. A router may be mounted many times.
type Mount struct {
	Prefix string
	// ReplacesPrefix makes Prefix stand instead of the child's own, as Flask's url_prefix does.
	ReplacesPrefix bool
	// With wraps the child's routes: the mounting statement, or middleware given in it.
	With []*Def
}

// Middleware runs for a router's routes and for those of the routers mounted in it.
type Middleware struct {
	Def *Def
	// Path, relative to the router, limits it to the routes at or below that path.
	Path string
	// OnlyLater limits it to what is given to Route or Mount, for this router, after this call.
	OnlyLater bool
}

type placedRoute struct {
	Route
	router   *Router
	sequence int
}

type placedMount struct {
	Mount
	parent   *Router
	sequence int
}

type placedMiddleware struct {
	Middleware
	sequence int
}

// Route adds a route. A nil router stands for a root with no prefix.
func (b *Builder) Route(router *Router, route Route) {
	b.Add(route.Handlers...)
	route.Handlers = withoutNil(route.Handlers)
	if route.File == "" && len(route.Handlers) > 0 {
		route.File, route.Line = route.Handlers[0].File, route.Handlers[0].First
	}
	b.sequence++
	b.routes = append(b.routes, placedRoute{route, cmp.Or(router, &Router{}), b.sequence})
}

// Mount places child inside parent.
func (b *Builder) Mount(parent, child *Router, mount Mount) {
	b.Add(mount.With...)
	if parent == nil || child == nil || parent == child {
		return
	}
	mount.With = withoutNil(mount.With)
	b.sequence++
	child.mounts = append(child.mounts, placedMount{mount, parent, b.sequence})
}

// Use adds middleware to a router. Order matters: reordering middleware is a change.
func (b *Builder) Use(router *Router, middleware Middleware) {
	b.Add(middleware.Def)
	if router == nil || middleware.Def == nil {
		return
	}
	b.sequence++
	router.middleware = append(router.middleware, placedMiddleware{middleware, b.sequence})
}

func withoutNil(defs []*Def) []*Def {
	return slices.DeleteFunc(slices.Clone(defs), func(def *Def) bool { return def == nil })
}

// Served is a route with its whole path.
type Served struct {
	endpoint.Endpoint
	OperationID string
	// Prefix is the routers' prefix, for a route that has only an OperationID.
	Prefix   string
	File     string
	Line     int
	Handlers []*Def
	// Middleware is ordered from the innermost router outwards.
	Middleware []*Def
}

// Key identifies the route across commits.
func (s *Served) Key() string {
	if s.Path == "" {
		return s.OperationID + " " + s.Prefix
	}
	return s.Endpoint.Key()
}

// maxPlacements bounds the paths of one route, which grow exponentially if mounts form a lattice.
const maxPlacements = 64

// placement follows one route outwards through its routers.
type placement struct {
	route    placedRoute
	within   []*Router
	served   []*Served
	cutShort bool
	// outermost collects the middleware that a root router applies to all of its routes.
	outermost map[*Def]bool
}

func (p *placement) climb(router *Router, path string, sequence int, wraps []*Def) {
	if len(p.served) >= maxPlacements {
		p.cutShort = true
		return
	}
	p.within = append(p.within, router)
	defer func() { p.within = p.within[:len(p.within)-1] }()
	wraps = slices.Clip(wraps)
	for _, m := range router.middleware {
		if (!m.OnlyLater || m.sequence < sequence) && (m.Path == "" || under(path, Template(m.Path))) {
			wraps = append(wraps, m.Def)
		}
	}
	prefixed, root := p.join(router.Prefix, path), true
	for _, mount := range router.mounts {
		if slices.Contains(p.within, mount.parent) {
			continue
		}
		root = false
		inner := prefixed
		if mount.ReplacesPrefix {
			inner = path
		}
		p.climb(mount.parent, p.join(mount.Prefix, inner), mount.sequence, slices.Concat(wraps, mount.With))
	}
	if root {
		p.finish(router, prefixed, wraps)
	}
}

func (p *placement) join(prefix, path string) string {
	if prefix == "" {
		return path
	}
	if path == "/" && !p.route.KeepSlash {
		return Join(strings.TrimRight(Template(prefix), "/"), "")
	}
	return Join(Template(prefix), path)
}

func (p *placement) finish(root *Router, path string, wraps []*Def) {
	for _, m := range root.middleware {
		if m.Path == "" {
			p.outermost[m.Def] = true
		}
	}
	route := p.route
	served := &Served{OperationID: route.OperationID, File: route.File, Line: route.Line, Handlers: route.Handlers, Middleware: wraps}
	if route.OperationID != "" && route.Method == "" && route.Path == "" {
		served.Prefix = strings.TrimRight(path, "/")
	} else {
		served.Endpoint = endpoint.Endpoint{Method: cmp.Or(strings.ToUpper(route.Method), endpoint.Any), Path: Join("", path)}
	}
	p.served = append(p.served, served)
}
