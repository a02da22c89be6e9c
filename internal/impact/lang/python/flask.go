package python

import "github.com/loadgate/loadgate/internal/impact/graph"

func flask() *adapter {
	app := (*linker).asApp
	blueprint := func(l *linker, r *router) { l.asGroup(r, r.option(-1, "url_prefix")) }
	return &adapter{
		packages: words("flask quart apiflask flask_openapi3 flask_restful flask_restx flask_restplus flask_smorest"),
		routers: map[string]func(*linker, *router){
			"Flask": app, "Quart": app, "APIFlask": app, "OpenAPI": app,
			"Blueprint": blueprint, "APIBlueprint": blueprint, "Api": flaskAPI, "Namespace": flaskNamespace,
		},
		verbs: verbTable(map[string]func(*linker, registration){
			"get post put patch delete": addVerb,
			"route resource":            flaskRoute,
			"add_url_rule": func(l *linker, r registration) {
				endpoints := l.endpoints(l.view(r, 2, "view_func"), l.methods(r.call.keyword("methods")), "get")
				l.addRoutes(r.router.inner, l.eval(r.call.arg(0, "rule")).strings(), endpoints, r.unit)
			},
			"add_resource": func(l *linker, r registration) { l.addResource(r, l.view(r, 0, "resource"), 1) },
			"register_blueprint register_api": func(l *linker, r registration) {
				prefix := r.call.keyword("url_prefix")
				l.mount(r, r.call.arg(0, "blueprint", "blp"), prefix, prefix != nil && !prefix.is(noneExpr))
			},
			"add_namespace": func(l *linker, r registration) {
				path := r.call.arg(1, "path")
				l.mount(r, r.call.arg(0, "ns"), path, path != nil)
			},
			"init_app": func(l *linker, r registration) {
				l.attach(r.router, r.call.arg(0, "app"))
				l.Use(r.router.inner, graph.Middleware{Def: &r.unit.def})
			},
			"before_request after_request teardown_request teardown_appcontext errorhandler register_error_handler error_processor " +
				"url_value_preprocessor url_defaults context_processor template_filter template_global representation": useAsMiddleware,
			"before_app_request after_app_request teardown_app_request app_errorhandler app_context_processor " +
				"app_template_filter app_template_global app_url_value_preprocessor": func(l *linker, r registration) {
				l.Everywhere(&r.unit.def, "a hook on every request")
			},
			"before_first_request before_app_first_request before_serving record record_once": useAtStartup,
		}),
	}
}

// flaskAPI sets up the Api of Flask-RESTful, Flask-RESTX or flask-smorest.
func flaskAPI(l *linker, r *router) {
	l.asGroup(r, r.option(-1, "prefix"))
	l.attach(r, r.option(0, "app"))
}

func (l *linker) attach(api *router, to *expr) {
	for _, t := range l.eval(to).only(routerThing) {
		l.Mount(t.router.inner, api.outer, graph.Mount{})
	}
}

// flaskNamespace sets up a namespace of Flask-RESTX, whose path defaults to its name.
func flaskNamespace(l *linker, r *router) {
	path := r.option(2, "path")
	if path == nil {
		path = r.option(0, "name")
	}
	l.asGroup(r, path)
	if r.call.of.is(attrExpr) && r.call.of.text == "namespace" {
		l.attach(r, r.call.of.of)
	}
}

// namespaceOf returns the router that `api.namespace("orders")` makes, or nil for any other call.
func (l *linker) namespaceOf(call *expr) *router {
	if call.of.is(attrExpr) && call.of.text == "namespace" && l.routers[call] == nil {
		for _, t := range l.eval(call.of.of).only(routerThing) {
			inner := &graph.Router{}
			l.routers[call] = &router{inner: inner, outer: inner, adapter: t.router.adapter, call: call, named: "Namespace"}
		}
	}
	return l.routers[call]
}

func flaskRoute(l *linker, r registration) {
	if r.subject.has(classThing) {
		l.addResource(r, r.subject, 0)
	} else {
		addVerb(l, r)
	}
}

// addResource serves a class at each path among the arguments from first on.
func (l *linker) addResource(r registration, resource value, first int) {
	var paths []string
	for i := first; r.call.arg(i) != nil; i++ {
		paths = append(paths, l.eval(r.call.arg(i)).strings()...)
	}
	l.addRoutes(r.router.inner, paths, l.endpoints(resource, l.methods(r.call.keyword("methods")), ""), r.unit)
}
