package javascript

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// nestModel gathers decorated classes and applications, which are joined once all are known.
type nestModel struct {
	apps        []*nestApp
	controllers []*class
	modules     []*class
	// prefixes holds what RouterModule gives each module.
	prefixes map[*class]string
	scopes   []nestScope
}

// nestApp is the flavour of what NestFactory.create returns.
type nestApp struct {
	router *router
	root   value
	file   string
	prefix string
	// unprefixed are the routes that the global prefix leaves out.
	unprefixed []value
	versioning value
	// live is false for an application that was met only while reading for references.
	live    bool
	trial   *function
	listens bool
}

func nestCall(f *frame, callee value, s site) (value, bool) {
	switch callee.text {
	case "@nestjs/core.NestFactory.create":
		f.escapeAll(s.args)
		app := &nestApp{root: s.arg(0), file: f.module.file.path, versioning: value{kind: missing}}
		v := f.newRouter(app, true)
		app.router, app.live = v.router, !f.quiet
		f.nest.apps = append(f.nest.apps, app)
		app.trial = f.trial
		return v, true
	case "@nestjs/core.RouterModule.register", "nest-router.RouterModule.forRoutes":
		f.nest.notePrefixes("", s.arg(0), 0)
	}
	return value{}, false
}

func (n *nestModel) notePrefixes(prefix string, routes value, depth int) {
	if n.prefixes == nil {
		n.prefixes = map[*class]string{}
	}
	for _, route := range flatten(routes) {
		inner, module := prefix, route
		if route.kind == isObjectLit && depth < maxDepth {
			inner, module = graph.Join(prefix, route.prop("path").likelyText()), route.prop("module")
			n.notePrefixes(inner, route.prop("children"), depth+1)
		}
		if module.kind == isClass {
			n.prefixes[module.class] = inner
		}
	}
}

func (app *nestApp) call(f *frame, receiver value, method string, s site) (value, bool) {
	switch {
	case method == "setGlobalPrefix":
		app.prefix, app.unprefixed = s.arg(0).likelyText(), flatten(s.arg(1).prop("exclude"))
		f.escapeAll(s.args)
	case method == "enableVersioning":
		app.versioning = f.join(s.arg(0), newObject())
		f.escapeAll(s.args)
	case strings.HasPrefix(method, "useGlobal"):
		f.everywhere(f.declarers(s.args), "a global guard, pipe, interceptor or filter")
	case method == "use":
		if slices.ContainsFunc(s.args, func(v value) bool { return v.has(isRouter) }) {
			f.expressUse(app.router, s)
			break
		}
		paths, _ := mountPaths(s)
		for _, path := range paths {
			f.use(app.router, graph.Middleware{Path: path}, f.declarers(s.args))
		}
	case method == "listen", method == "init":
		app.listens = true
		f.serve()
		f.escapeAll(s.args)
	default:
		return value{}, false
	}
	return receiver, true
}

// findDecorator returns the arguments of a NestJS decorator, looking inside applyDecorators too.
func findDecorator(decorators []value, name string) ([]value, bool) {
	for _, d := range decorators {
		if d.kind != foreign || d.object == nil || !strings.HasPrefix(d.text, "@nestjs/") {
			continue
		}
		if d.lastName() == name {
			return d.items, true
		}
		if d.lastName() == "applyDecorators" {
			if args, ok := findDecorator(d.items, name); ok {
				return args, true
			}
		}
	}
	return nil, false
}

func (m *machine) noteNestClass(c *class) {
	if _, ok := findDecorator(c.decorators, "Controller"); ok {
		m.nest.controllers = append(m.nest.controllers, c)
	}
	if args, ok := findDecorator(c.decorators, "Module"); ok {
		m.nest.modules = append(m.nest.modules, c)
		m.noteProviders(argument(args, 0))
	}
	m.noteNestHandlers(c)
}

// noteProviders reads {provide, useClass}: a global enhancer, or a class that stands in for another.
func (m *machine) noteProviders(metadata value) {
	for _, provider := range flatten(metadata.prop("providers")) {
		token := provider.prop("provide")
		for _, used := range slices.Concat(provider.prop("useClass").options(), provider.prop("useExisting").options()) {
			switch {
			case used.kind != isClass:
			case token.kind == isClass:
				token.class.heirs = append(token.class.heirs, used.class)
			case token.kind == external && strings.HasPrefix(token.lastName(), "APP_"):
				m.b.Everywhere(&used.class.syntax.unit.Def, "a global guard, pipe, interceptor or filter")
			}
		}
	}
}

// noteNestHandlers follows the calls that go through a bus, an emitter or Passport.
func (m *machine) noteNestHandlers(c *class) {
	for _, kind := range []string{"CommandHandler", "QueryHandler", "EventsHandler"} {
		messages, _ := findDecorator(c.decorators, kind)
		for _, message := range messages {
			if handler := cmp.Or(c.methods["execute"], c.methods["handle"]); handler != nil && message.kind == isClass {
				m.depend(message.class.syntax.unit, handler.unit)
			}
		}
	}
	for i, member := range c.syntax.members {
		events, _ := findDecorator(c.memberDecorators[i], "OnEvent")
		for _, event := range flatten(argument(events, 0)) {
			m.depend(m.channel("event "+event.likelyText()), member.unit)
		}
	}
	if base := c.foreignBase; base.kind == foreign && base.object != nil && base.lastName() == "PassportStrategy" {
		name, named := argument(base.items, 1).exact()
		if !named {
			name = strings.TrimPrefix(argument(base.items, 0).packageName(), "passport-")
		}
		m.depend(m.channel("strategy "+name), c.syntax.unit)
	}
}

// moduleLists only say what exists. Adding to them changes no request that is not itself new.
var moduleLists = set("controllers providers exports imports")

// withoutModuleLists drops the plain names in a @Module's lists, for hashing.
func withoutModuleLists(decorator *expr) *expr {
	if decorator.name() != "Module" || !decorator.kid(1).is(opObject) {
		return decorator
	}
	kept := node(opObject, "")
	for _, property := range decorator.kids[1].kids {
		list := property.kid(0)
		if !moduleLists[property.text] || !list.is(opArray) {
			kept.kids = append(kept.kids, property)
			continue
		}
		for _, item := range list.kids {
			if !item.is(opName) && item.name() != "forFeature" && item.name() != "forwardRef" {
				kept.kids = append(kept.kids, item)
			}
		}
	}
	return kept
}

func (m *machine) finishNest() {
	m.nest.apps = slices.DeleteFunc(m.nest.apps, func(app *nestApp) bool { return !app.live || app.trial != nil && m.effortOn(app.trial).ran })
	// An application that is made only to read the config has the same modules as the real one.
	listening := slices.DeleteFunc(slices.Clone(m.nest.apps), func(app *nestApp) bool { return !app.listens })
	m.nest.apps = slices.DeleteFunc(m.nest.apps, func(app *nestApp) bool {
		return !app.listens && slices.ContainsFunc(listening, func(other *nestApp) bool { return other.root.object == app.root.object })
	})
	owners := map[*class]*class{}
	for _, module := range m.nest.modules {
		m.configureMiddleware(module)
		args, _ := findDecorator(module.decorators, "Module")
		for _, controller := range flatten(argument(args, 0).prop("controllers")) {
			if controller.kind == isClass {
				owners[controller.class] = module
			}
		}
	}
	served := map[*class]bool{}
	for _, app := range m.nest.apps {
		for _, controller := range m.controllersOf(app.root, map[*object]bool{}) {
			if _, ok := findDecorator(controller.decorators, "Controller"); ok {
				served[controller] = true
				m.addController(app, controller, m.nest.prefixes[owners[controller]])
			}
		}
	}
	for _, controller := range m.nest.controllers {
		if !served[controller] && (owners[controller] != nil || len(controller.heirs) == 0) {
			m.addController(m.nearestApp(controller), controller, m.nest.prefixes[owners[controller]])
		}
	}
}

// controllersOf walks a module, static or dynamic, and those that it imports.
func (m *machine) controllersOf(module value, seen map[*object]bool) []*class {
	if module.object == nil || seen[module.object] {
		return nil
	}
	seen[module.object] = true
	metadata, inner := module, []value{module.prop("module")}
	switch module.kind {
	case isClass:
		args, _ := findDecorator(module.class.decorators, "Module")
		metadata = argument(args, 0)
	case either, foreign: // a choice of modules, or forwardRef(() => module)
		inner = module.items
	case isClosure:
		inner = []value{m.probe(module.closure)}
	}
	var out []*class
	for _, controller := range flatten(metadata.prop("controllers")) {
		if controller.kind == isClass && !seen[controller.object] {
			seen[controller.object] = true
			out = append(out, controller.class)
		}
	}
	for _, imported := range slices.Concat(inner, flatten(metadata.prop("imports"))) {
		out = append(out, m.controllersOf(imported, seen)...)
	}
	return out
}

// nearestApp places a controller that no module was seen to lead to.
func (m *machine) nearestApp(c *class) *nestApp {
	for folder := path.Dir(c.module.file.path); len(m.nest.apps) > 0; folder = path.Dir(folder) {
		for _, app := range m.nest.apps {
			if strings.HasPrefix(app.file, folderPrefix(folder)) {
				return app
			}
		}
	}
	return &nestApp{router: &router{node: &graph.Router{}, app: true}, versioning: value{kind: missing}}
}
