package python

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	viewMethods = []string{"get", "post", "put", "patch", "delete"}

	// actionMembers lists the members that a library's view uses for one action alone.
	actionMembers = map[string][]string{
		"list":           {"pagination_class", "paginate_queryset", "get_paginated_response", "search_fields", "ordering_fields"},
		"retrieve":       nil,
		"create":         {"perform_create", "get_success_headers"},
		"update":         {"perform_update"},
		"partial_update": {"update", "perform_update"},
		"destroy":        {"perform_destroy"},
		"post":           {"form_valid", "form_invalid", "get_success_url", "success_url"},
	}
	// sharedHooks are called by the library for any action, even where the view also calls them.
	sharedHooks = words("get_queryset get_object get_serializer get_serializer_class get_serializer_context get_permissions " +
		"filter_queryset check_permissions check_object_permissions get_context_data get_form get_form_kwargs dispatch dispatch_request initial setup")

	// genericActions maps a word in the name of a REST framework view or mixin to what it provides.
	genericActions = []struct{ word, method, action string }{
		{"List", "get", "list"}, {"Create", "post", "create"}, {"Retrieve", "get", "retrieve"},
		{"Update", "put", "update"}, {"Update", "patch", "partial_update"}, {"Destroy", "delete", "destroy"},
	}
)

// provides reports whether a library's view or mixin among the bases has the word in its name.
func (c *class) provides(word string, suffixes ...string) bool {
	return slices.ContainsFunc(c.foreign, func(name string) bool {
		name = lastPart(name)
		if strings.HasSuffix(name, "ModelViewSet") && slices.Contains(suffixes, "ModelMixin") {
			return !strings.Contains(name, "ReadOnly") || word == "List" || word == "Retrieve"
		}
		return strings.Contains(name, word) && hasAnySuffix(name, suffixes...)
	})
}

// classEndpoints lists what a class-based view serves.
func (l *linker) classEndpoints(view thing) []endpoint {
	c := view.class
	var found []endpoint
	add := func(method string, entries ...string) {
		if l.allows(c, method) {
			found = append(found, endpoint{method, l.action(c, method, entries...)})
		}
	}
	// ViewSet.as_view({"get": "list"}) names the actions.
	if mappings := l.eval(view.expr.arg(0, "actions")).only(listThing); mappings != nil {
		for _, entry := range mappings[0].expr.args {
			add(entry.text, l.eval(entry).strings()...)
		}
		return found
	}
	for _, method := range viewMethods {
		entries, served := []string{method}, c.lookup(method) != nil || c.servesByDefault(method)
		for _, generic := range genericActions {
			if generic.method == method && c.provides(generic.word, "APIView", "ModelMixin") {
				entries = append(entries, generic.action)
				served = served || c.provides(generic.word, "APIView")
			}
		}
		if served {
			add(method, entries...)
		}
	}
	if found != nil {
		return found
	}
	// Flask's View lists its methods. Otherwise they come from a library's class that is not known.
	for _, method := range l.elements(l.setting(c, "methods")).strings() {
		add(strings.ToLower(method))
	}
	if found == nil {
		found = []endpoint{{"", l.action(c, "", slices.Concat(viewMethods, []string{"create"})...)}}
	}
	return found
}

// servesByDefault knows the methods of Django's generic views.
func (c *class) servesByDefault(method string) bool {
	return slices.ContainsFunc(c.foreign, func(name string) bool {
		if !strings.HasPrefix(name, "django.") || !strings.HasSuffix(name, "View") || lastPart(name) == "View" {
			return false
		}
		readOnly := hasAnySuffix(name, "TemplateView", "ListView", "DetailView", "RedirectView", "ArchiveView", "IndexView", "DoneView", "CompleteView")
		return method == "get" || method == "post" && !readOnly
	})
}

func (l *linker) allows(c *class, method string) bool {
	allowed := l.elements(l.setting(c, "http_method_names")).strings()
	return allowed == nil || slices.Contains(allowed, method)
}

// action stands for one thing that a view class does: the members named by entries, and those that
// the library uses whatever the action.
func (l *linker) action(c *class, method string, entries ...string) *graph.Def {
	for _, ancestor := range c.lineage {
		if ancestor == c || ancestor.kind == drivenClass {
			ancestor.kind = viewClass
		}
	}
	def := l.joiner(&c.unit.def)
	l.afterRoutes = append(l.afterRoutes, func() {
		l.Refer(def, l.common(c))
		for _, entry := range entries {
			l.Refer(def, l.resolved(c, entry))
			for _, name := range actionMembers[entry] {
				l.Refer(def, l.resolved(c, name))
			}
		}
		if method != "get" {
			l.Refer(def, l.writes(c))
		}
	})
	return def
}

// common stands for the members of a view that take part in every action.
func (l *linker) common(c *class) *graph.Def {
	if c.shared != nil {
		return c.shared
	}
	c.shared = &graph.Def{}
	called := set{}
	for _, name := range c.names {
		if f := c.method(name); f != nil {
			for _, used := range f.selfUses {
				called[used] = true
			}
		}
	}
	for _, name := range c.names {
		if c.shares(name, called[name]) {
			l.Refer(c.shared, l.resolved(c, name))
		}
	}
	return c.shared
}

// findUnplacedViews covers the views that are registered in a way that no adapter follows.
func (l *linker) findUnplacedViews() {
	for _, c := range l.classList {
		if c.kind == drivenClass && len(c.subclasses) == 0 && c.extends("View", "ViewSet", "Resource") && slices.ContainsFunc(c.foreign, isViewLibrary) {
			l.Everywhere(l.action(c, "", c.names...), unplaced)
		}
	}
}

func isViewLibrary(name string) bool {
	return hasAnyPrefix(name, "django.views", "rest_framework", "flask.views", "flask_rest")
}

// shares reports whether a view's member may take part in every action.
func (c *class) shares(name string, calledByView bool) bool {
	for action, members := range actionMembers {
		if name == action || slices.Contains(members, name) {
			return false
		}
	}
	f := c.method(name)
	if f == nil {
		return !httpMethods[name]
	}
	isAction := httpMethods[name] || f.decorator(actionDecorators...) != nil || mappedAction(f) != ""
	return !isAction && (!calledByView || sharedHooks[name])
}
