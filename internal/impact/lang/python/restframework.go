package python

import (
	"cmp"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var actionDecorators = []string{"action", "detail_route", "list_route"}

func restFramework() *adapter {
	routers := map[string]func(*linker, *router){}
	for name := range words("DefaultRouter SimpleRouter ExtendedDefaultRouter ExtendedSimpleRouter NestedDefaultRouter NestedSimpleRouter") {
		routers[name] = func(l *linker, r *router) { l.asGroup(r, nil) }
	}
	return &adapter{
		packages: words("rest_framework rest_framework_nested rest_framework_extensions"),
		routers:  routers,
		verbs:    map[string]func(*linker, registration){"register": registerViewSet},
	}
}

// viewSet is a class registered at a prefix.
type viewSet struct {
	registration
	class        *class
	list, detail string
	slash        string
}

func registerViewSet(l *linker, r registration) {
	slash := "/"
	if given := r.router.option(-1, "trailing_slash"); given.is(falseExpr) || given.is(stringExpr) && given.text == "" {
		slash = ""
	}
	prefixes := l.eval(r.call.arg(0, "prefix")).strings()
	for _, t := range l.eval(r.call.arg(1, "viewset")).only(classThing) {
		if prefixes == nil {
			l.addRoutes(nil, nil, []endpoint{{"", l.everyMember(t.class)}}, r.unit)
		}
		for _, prefix := range prefixes {
			list := graph.Join(l.nesting(r.router, 0), pathOfRegexp(prefix))
			set := viewSet{r, t.class, list, graph.Join(list, "{"+l.lookupName(t.class)+"}"), slash}
			l.addStandardActions(set)
			l.addExtraActions(set)
		}
	}
}

// nesting gives the path under which a router of drf-nested-routers puts its routes.
func (l *linker) nesting(r *router, depth int) string {
	parents := l.eval(r.call.arg(0, "parent_router")).only(routerThing)
	if !strings.HasPrefix(r.named, "Nested") || len(parents) == 0 || depth > maxImportDepth {
		return ""
	}
	parent := graph.Join(l.nesting(parents[0].router, depth+1), pathOfRegexp(l.prefixes(r.call.arg(1, "parent_prefix"))[0]))
	return graph.Join(parent, "{"+cmp.Or(l.prefixes(r.call.keyword("lookup"))[0], "nested_1")+"_pk}")
}

func (l *linker) lookupName(c *class) string {
	names := l.setting(c, "lookup_url_kwarg").or(l.setting(c, "lookup_field")).strings()
	return append(names, "pk")[0]
}

func (l *linker) addAction(set viewSet, path, method, action string) {
	if l.allows(set.class, method) {
		endpoints := []endpoint{{method, l.action(set.class, method, action)}}
		l.addRoutes(set.router.inner, []string{strings.TrimSuffix(path, "/") + set.slash}, endpoints, set.unit)
	}
}

func (l *linker) addStandardActions(set viewSet) {
	for _, generic := range genericActions {
		if set.class.lookup(generic.action) == nil && !set.class.provides(generic.word, "ModelMixin", "APIView") {
			continue
		}
		path := set.detail
		if generic.action == "list" || generic.action == "create" {
			path = set.list
		}
		l.addAction(set, path, generic.method, generic.action)
	}
}

func (l *linker) addExtraActions(set viewSet) {
	for _, name := range set.class.names {
		f := set.class.method(name)
		if f == nil {
			continue
		}
		// `@password.mapping.delete` serves another method at the path of the action `password`.
		declaring, methods := f, []string(nil)
		if mapped := mappedAction(f); mapped != "" {
			declaring, methods = set.class.method(mapped), []string{f.decorator(viewMethods...).name()}
		}
		if declaring == nil || declaring.decorator(actionDecorators...) == nil {
			continue
		}
		decorator := declaring.decorator(actionDecorators...)
		if methods == nil {
			methods = l.methods(decorator.arg(0, "methods"))
		}
		if methods == nil {
			methods = []string{"get"}
		}
		path := set.detail
		if decorator.name() == "list_route" || decorator.arg(1, "detail").is(falseExpr) {
			path = set.list
		}
		path = graph.Join(path, pathOfRegexp(cmp.Or(l.prefixes(decorator.keyword("url_path"))[0], declaring.name)))
		for _, method := range methods {
			l.addAction(set, path, method, name)
		}
	}
}

// mappedAction gives the `action` of a method decorated with `@action.mapping.post`, or nothing.
func mappedAction(f *function) string {
	if decorator := f.decorator(viewMethods...); decorator.is(attrExpr) && decorator.of.name() == "mapping" {
		return decorator.of.of.name()
	}
	return ""
}
