package python

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// requestSettings name code that Django runs for requests, or the resources that they all use.
var requestSettings = words("MIDDLEWARE MIDDLEWARE_CLASSES REST_FRAMEWORK AUTHENTICATION_BACKENDS TEMPLATES DATABASES DATABASE_ROUTERS CACHES")

// findURLPatterns reads every `urlpatterns`. Those that nothing includes are roots.
func (l *linker) findURLPatterns() {
	if !l.packages["django"] && !l.packages["rest_framework"] {
		return
	}
	for _, f := range l.files {
		l.include(nil, f, l.valueOf(target{bindings: f.top.names["urlpatterns"]}), graph.Mount{})
		for _, name := range []string{"handler400", "handler403", "handler404", "handler500"} {
			for _, b := range f.top.names[name] {
				l.Everywhere(&b.unit.def, "an error handler")
			}
		}
		if l.isSettingsFile(f) {
			l.serveSettings(f)
		}
	}
	for _, b := range l.settings["ROOT_URLCONF"] {
		if !slices.ContainsFunc(l.bound(b).strings(), func(name string) bool { return l.rooted[name] }) {
			l.include(&graph.Router{}, b.scope.file, l.bound(b), graph.Mount{})
		}
		for _, name := range l.bound(b).strings() {
			l.rooted[name] = true
		}
	}
	for _, c := range l.classList {
		if c.extends("AppConfig") {
			l.Serve(&c.unit.def)
			l.afterRoutes = append(l.afterRoutes, func() { l.Refer(&c.unit.def, l.everyMember(c)) })
		}
	}
}

// serveSettings makes the settings start-up code without making their readers so.
func (l *linker) serveSettings(f *file) {
	if len(f.units) == 0 {
		return
	}
	anchor := &graph.Def{File: f.path}
	l.Serve(anchor)
	for _, u := range f.units {
		if u.def.Kind != graph.Import && (u.runs || upperCase(lastPart(u.def.Name))) {
			l.Load(anchor, &u.def)
		}
		if requestSettings[lastPart(u.def.Name)] || requestSettings[u.changes.name()] {
			l.Everywhere(&u.def, "settings that apply to every request")
		}
	}
}

// include mounts patterns in parent, and reports whether it found any. They may be a list, a module
// or its name, a router, or a call that wraps any of those.
func (l *linker) include(parent *graph.Router, from *file, patterns value, mount graph.Mount) (found bool) {
	for _, t := range patterns {
		var child *graph.Router
		switch t.kind {
		case stringThing:
			if m := l.locate(from, t.text, "urlpatterns"); m != nil {
				found = l.include(parent, from, l.valueOf(l.member(m, "urlpatterns")), mount) || found
			}
		case moduleThing:
			found = l.include(parent, from, l.valueOf(l.member(t.module, "urlpatterns")).only(listThing, routerThing, foreignThing), mount) || found
		case routerThing:
			child = t.router.outer
		case listThing, foreignThing:
			child = l.patternRouter(from, t)
		}
		if child != nil {
			l.Mount(parent, child, mount)
			found = true
		}
	}
	return found
}

// patternRouter gives a list of patterns, or a call that makes some, a router of its own.
func (l *linker) patternRouter(from *file, t thing) *graph.Router {
	if t.expr == nil || l.patterns[t.expr] != nil {
		return l.patterns[t.expr]
	}
	own := &graph.Router{}
	l.patterns[t.expr] = own
	args := t.expr.args
	switch name := lastPart(t.text); name {
	case "path", "re_path", "url":
		l.addPattern(own, t.expr, name != "path")
		return own
	case "include":
		args = args[:min(1, len(args))]
		// include((patterns, "app_name"))
		if len(args) == 1 && args[0].is(listExpr) && len(args[0].args) > 1 && args[0].args[1].is(stringExpr) {
			args = args[0].args[:1]
		}
	case "i18n_patterns":
		if !t.expr.keyword("prefix_default_language").is(falseExpr) {
			own.Prefix = l.defaultLanguage()
		}
	}
	if t.expr.at != nil {
		from = t.expr.at.scope.file
	}
	for _, arg := range args {
		if arg.is(elementExpr) {
			arg = arg.of
		}
		l.include(own, from, l.eval(arg), graph.Mount{})
	}
	return own
}

func (l *linker) defaultLanguage() string {
	if codes := l.valueOf(target{bindings: l.settings["LANGUAGE_CODE"]}).strings(); len(codes) > 0 {
		return codes[0]
	}
	return "en-us"
}

func (l *linker) addPattern(to *graph.Router, call *expr, isRegexp bool) {
	in, route, view := call.at.unit, call.arg(0, "route", "regex"), call.arg(1, "view")
	l.registered[in] = true
	paths := l.eval(route).strings()
	served := l.unwrapped(view)
	includes := view.name() == "include" || view.name() == "urls" || served.has(routerThing) || served.has(listThing)
	if includes {
		paths = l.prefixes(route)
	}
	if isRegexp {
		for i, path := range paths {
			paths[i] = pathOfRegexp(path)
		}
	}
	if includes {
		for _, path := range paths {
			l.include(to, call.at.scope.file, l.eval(view), graph.Mount{Prefix: path, With: []*graph.Def{&in.def}})
		}
		return
	}
	l.addRoutes(to, paths, l.endpoints(served, l.allowedMethods(served), ""), in)
}

// allowedMethods reads the decorators that limit a function to some methods.
func (l *linker) allowedMethods(view value) []string {
	for _, t := range view.only(functionThing) {
		for _, decorator := range t.function.decorators {
			switch name := decorator.name(); name {
			case "require_GET", "require_POST":
				return []string{strings.TrimPrefix(name, "require_")}
			case "api_view", "require_http_methods", "require_safe":
				if list := decorator.arg(0, "http_method_names", "request_method_list"); list != nil {
					return l.methods(list)
				}
				return []string{"get"}
			}
		}
	}
	return nil
}
