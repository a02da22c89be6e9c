package javascript

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// operationModel gathers the handlers that a library routes to by the spec's operationIds.
type operationModel struct {
	tables []handlerTable
}

// A handlerTable is an object whose members are handlers, or a folder of modules that export them.
type handlerTable struct {
	handlers value
	prefix   string
	from     *frame
}

var (
	specFirstPackages = set(`openapi-backend express-openapi express-openapi-validator oas3-tools swagger-tools oas-tools
		@oas-tools/core exegesis-express swagger-express-mw swagger-routes-express openapi-enforcer-middleware`)
	handlerOptions = []string{"handlers", "operations", "service", "serviceHandlers", "operationHandlers", "controllers"}
)

func operationCall(f *frame, callee value, s site) (value, bool) {
	if !specFirstPackages[callee.packageName()] {
		return value{}, false
	}
	switch name, named := s.arg(0).exact(); {
	case strings.HasPrefix(callee.lastName(), "register") && named:
		table := newObject()
		table.props.put(name, &slot{value: s.arg(1), unit: f.unit})
		f.claim(f.unit)
		f.noteHandlers(table, "")
	case strings.HasPrefix(callee.lastName(), "register"), callee.lastName() == "connector":
		f.noteHandlers(s.arg(0), "")
	default:
		if !slices.ContainsFunc(s.args, func(options value) bool { return f.noteOperations(options, "") }) {
			return value{}, false
		}
	}
	return value{kind: external, text: callee.packageName() + ".new"}, true
}

// noteOperations looks for handlers in a library's options.
func (f *frame) noteOperations(options value, prefix string) bool {
	found := false
	for _, key := range handlerOptions {
		for _, holder := range []value{options, options.prop("routing")} {
			if handlers := holder.prop(key); handlers.kind != missing {
				f.noteHandlers(handlers, prefix)
				found = true
			}
		}
	}
	return found
}

func (f *frame) noteHandlers(handlers value, prefix string) {
	if base := handlers.prop("basePath"); base.kind == isText {
		handlers = base
	}
	f.serve()
	if !f.quiet {
		from := *f
		f.operations.tables = append(f.operations.tables, handlerTable{handlers, strings.ReplaceAll(prefix, hole, ""), &from})
	}
}

func (m *machine) finishOperations() {
	if len(m.operations.tables) == 0 {
		return
	}
	ids := m.operationIDs()
	for _, table := range m.operations.tables {
		switch handlers := table.from.resolve(table.handlers); handlers.kind {
		case isObjectLit, isInstance, isClass:
			m.addOperations(table, handlers, ids, true)
		default:
			// A folder, which may be spelled relative to wherever the service starts.
			modules := m.modulesUnder(handlers.likelyText())
			if len(modules) == 0 {
				modules = m.modulesUnder(path.Dir(table.from.module.file.path))
			}
			for _, mod := range modules {
				m.addOperations(table, mod.exports().get(), ids, false)
			}
		}
	}
}

// addOperations makes routes of the members that the spec names. With no spec in the repository, a
// table that was handed over whole is trusted.
func (m *machine) addOperations(table handlerTable, handlers value, ids map[string]bool, handedOver bool) {
	if handlers.object == nil {
		return
	}
	names := slices.Clone(handlers.props.keys)
	for c := handlers.class; c != nil; c = c.base {
		for _, member := range c.syntax.members {
			if member.value.is(opFunction) && member.name != "constructor" && !slices.Contains(names, member.name) {
				names = append(names, member.name)
			}
		}
	}
	for _, name := range names {
		if !ids[plainID(name)] && (len(ids) > 0 || !handedOver) {
			if handedOver {
				table.from.escape(table.from.member(handlers, name, "")) // notFound, validationFail and the like
			}
			continue
		}
		reader := *table.from
		reader.unit = &unit{}
		route := graph.Route{OperationID: name, Handlers: []*graph.Def{&reader.unit.Def}, File: reader.module.file.path, Line: 1}
		handler := reader.member(handlers, name, "")
		if fn, ok := handler.as(isClosure); ok {
			route.Handlers = append(route.Handlers, &fn.closure.fn.unit.Def)
			route.File, route.Line = fn.closure.fn.unit.File, fn.closure.fn.unit.First
		}
		reader.escape(handler)
		m.b.Route(&graph.Router{Prefix: table.prefix}, route)
	}
}

var operationID = regexp.MustCompile(`(?:operationId|x-eov-operation-id)["']?\s*:\s*["']?([^"'\n,}#]+)`)

func (m *machine) operationIDs() map[string]bool {
	ids := map[string]bool{}
	for _, name := range m.b.Paths() {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" && ext != ".json" || strings.Contains(name, "lock") {
			continue
		}
		for _, match := range operationID.FindAllSubmatch(m.b.ReadFile(name), -1) {
			ids[plainID(string(match[1]))] = true
		}
	}
	return ids
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

func plainID(id string) string { return notAlphanumeric.ReplaceAllString(strings.ToLower(id), "") }
