package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	operationID = regexp.MustCompile(`operationId["']?\s*:\s*["']?([\w.:\-]+)`)
	controller  = regexp.MustCompile(`x-(?:openapi|swagger)-router-controller["']?\s*:\s*["']?([\w.]+)`)
	// securityFunction finds the functions that check credentials, such as x-bearerInfoFunc.
	securityFunction = regexp.MustCompile(`x-\w+Func["']?\s*:\s*["']?([\w.]+)`)
)

func connexion() *adapter {
	app := (*linker).asApp
	verbs := flask().verbs
	verbs["add_api"] = addSpecification
	verbs["add_middleware"], verbs["add_error_handler"] = useAsMiddleware, useAsMiddleware
	return &adapter{
		packages: words("connexion"),
		routers:  map[string]func(*linker, *router){"App": app, "FlaskApp": app, "AsyncApp": app, "AioHttpApp": app},
		verbs:    verbs,
	}
}

// addSpecification declares the functions that a document's operationIds name.
func addSpecification(l *linker, r registration) {
	from := r.call.at.scope.file
	api := &graph.Router{Prefix: l.prefixes(r.call.keyword("base_path"))[0]}
	l.Mount(r.router.inner, api, graph.Mount{With: []*graph.Def{&r.unit.def}})
	l.Serve(&r.unit.def)
	resolver := r.call.keyword("resolver")
	packages := l.eval(resolver.arg(0)).strings()
	for _, document := range l.specifications(r.call.arg(0, "specification")) {
		modules := slices.Concat([]string{""}, packages, captures(controller, document))
		for _, id := range captures(operationID, document) {
			for _, module := range modules {
				dotted := strings.TrimPrefix(module+"."+id, ".")
				if t := l.byDottedName(from, dotted); t.bindings != nil {
					l.Route(api, graph.Route{OperationID: id, Handlers: l.defsOf(t)})
				}
			}
		}
		for _, dotted := range captures(securityFunction, document) {
			for _, def := range l.defsOf(l.byDottedName(from, dotted)) {
				l.Use(api, graph.Middleware{Def: def})
			}
		}
	}
	// These resolvers pick a function from the path, which only the document knows.
	if hasAnySuffix(resolver.name(), "RestyResolver", "MethodResolver", "MethodViewResolver") && packages != nil {
		if m := l.locate(from, packages[0], ""); m != nil {
			l.unplaceUnder(m.path)
		}
	}
}

func (l *linker) unplaceUnder(dir string) {
	for _, f := range l.files {
		for _, function := range f.functions {
			if (httpMethods[function.name] || function.name == "search") && strings.HasPrefix(f.module+"/", dir+"/") {
				l.Everywhere(&function.unit.def, unplaced)
			}
		}
	}
}

func (l *linker) defsOf(t target) []*graph.Def {
	var defs []*graph.Def
	for _, b := range l.origins(t, 0) {
		defs = append(defs, &b.unit.def)
	}
	return defs
}

// specifications reads the documents with the file name given, or all that may be one.
func (l *linker) specifications(given *expr) []string {
	var names, documents []string
	given.walk(func(e *expr) {
		for _, name := range l.eval(e).strings() {
			names = append(names, path.Base(name))
		}
	})
	for _, file := range l.Paths() {
		if hasAnySuffix(file, ".yaml", ".yml", ".json") && (names == nil || slices.Contains(names, path.Base(file))) {
			documents = append(documents, string(l.ReadFile(file)))
		}
	}
	return documents
}

// captures lists the distinct texts of a pattern's group.
func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}
