package python

import "github.com/loadgate/loadgate/internal/impact/graph"

func fastAPI() *adapter {
	group := func(l *linker, r *router) {
		l.asGroup(r, r.option(-1, "prefix"))
		l.addRouteList(r.inner, r.option(-1, "routes"))
	}
	return &adapter{
		packages: words("fastapi starlette fastapi_utils fastapi_restful fastapi_offline"),
		routers: map[string]func(*linker, *router){
			"FastAPI": starletteApp, "FastAPIOffline": starletteApp, "Starlette": starletteApp,
			"APIRouter": group, "InferringRouter": group, "Router": group,
		},
		verbs: verbTable(map[string]func(*linker, registration){
			"get post put patch delete head options trace api_route route add_api_route add_route": addVerb,
			"middleware add_middleware exception_handler add_exception_handler":                    useAsMiddleware,
			"on_event add_event_handler": useAtStartup,
			// A socket is not load-tested, and is no callback either.
			"websocket websocket_route add_websocket_route add_api_websocket_route": func(*linker, registration) {},
			"include_router": func(l *linker, r registration) {
				l.mount(r, r.call.arg(0, "router"), r.call.keyword("prefix"), false)
			},
			"mount": func(l *linker, r registration) {
				app := r.call.arg(1, "app")
				if !l.eval(app).has(routerThing) {
					app = app.arg(0) // WSGIMiddleware(flask_app)
				}
				l.mount(r, app, r.call.arg(0, "path"), false)
			},
		}),
	}
}

func starletteApp(l *linker, r *router) {
	l.asApp(r)
	l.addRouteList(r.inner, r.option(-1, "routes"))
	for _, keyword := range []string{"dependencies", "middleware", "exception_handlers", "default_response_class"} {
		if given := r.option(-1, keyword); given != nil {
			def := &graph.Def{}
			l.Use(r.inner, graph.Middleware{Def: def})
			l.afterRoutes = append(l.afterRoutes, func() { l.Refer(def, l.using(given)) })
		}
	}
}

// addRouteList reads Starlette's `routes=[Route(...), Mount(...)]`.
func (l *linker) addRouteList(to *graph.Router, list *expr) {
	if list == nil {
		return
	}
	for _, t := range l.elements(l.eval(list)).only(foreignThing) {
		call := t.expr
		if call == nil || l.patterns[call] != nil {
			l.Mount(to, l.patterns[call], graph.Mount{})
			continue
		}
		own := &graph.Router{}
		l.patterns[call] = own
		l.Mount(to, own, graph.Mount{})
		l.registered[call.at.unit] = true
		switch lastPart(t.text) {
		case "Route", "APIRoute":
			endpoints := l.endpoints(l.unwrapped(call.arg(1, "endpoint")), l.methods(call.keyword("methods")), "get")
			l.addRoutes(own, l.eval(call.arg(0, "path")).strings(), endpoints, call.at.unit)
		case "Mount":
			own.Prefix = l.prefixes(call.arg(0, "path"))[0]
			l.Use(own, graph.Middleware{Def: &call.at.unit.def})
			l.addRouteList(own, call.keyword("routes"))
			for _, app := range l.eval(call.arg(1, "app")).only(routerThing) {
				l.Mount(own, app.router.outer, graph.Mount{})
			}
		}
	}
}
