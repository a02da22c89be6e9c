package python

import (
	"regexp"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

func ninja() *adapter {
	group := func(l *linker, r *router) { l.asGroup(r, nil) }
	return &adapter{
		packages: words("ninja ninja_extra"),
		routers:  map[string]func(*linker, *router){"NinjaAPI": group, "NinjaExtraAPI": group, "Router": group},
		verbs: verbTable(map[string]func(*linker, registration){
			"get post put patch delete": func(l *linker, r registration) {
				l.addRoutes(r.router.inner, l.ninjaPaths(r.call.arg(0, "path")), l.endpoints(r.subject, nil, r.verb), r.unit)
			},
			"exception_handler add_exception_handler": useAsMiddleware,
			"api_operation": func(l *linker, r registration) {
				endpoints := l.endpoints(r.subject, l.methods(r.call.arg(0, "methods")), "")
				l.addRoutes(r.router.inner, l.ninjaPaths(r.call.arg(1, "path")), endpoints, r.unit)
			},
			"add_router": func(l *linker, r registration) {
				child := l.eval(r.call.arg(1, "router"))
				for _, dotted := range child.strings() {
					child = child.or(l.valueOf(l.byDottedName(r.call.at.scope.file, dotted)))
				}
				mount := graph.Mount{Prefix: l.prefixes(r.call.arg(0, "prefix"))[0], With: []*graph.Def{&r.unit.def}}
				l.include(r.router.inner, r.call.at.scope.file, child.only(routerThing), mount)
			},
		}),
	}
}

var converter = regexp.MustCompile(`\{\w+:`)

// ninjaPaths drops the converter from {int:id}, which other frameworks write after the name.
func (l *linker) ninjaPaths(e *expr) []string {
	paths := l.eval(e).strings()
	for i, path := range paths {
		paths[i] = converter.ReplaceAllString(path, "{")
	}
	return paths
}
