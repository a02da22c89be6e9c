package javascript

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

func fastifyCall(f *frame, callee value, s site) (value, bool) {
	switch callee.text {
	case "fastify", "fastify.fastify", "fastify.Fastify":
		f.escapeAll(s.args)
		return f.newRouter(fastifyFlavour{}, true), true
	case "fastify-plugin", "fastify-plugin.fastifyPlugin":
		if plugin, ok := s.arg(0).as(isClosure); ok {
			plugin.closure.shared = s.arg(1).prop("encapsulate").text != "true"
		}
		return s.arg(0), true
	}
	return value{}, false
}

type fastifyFlavour struct{}

var (
	serverHooks  = set("onReady onListen onClose preClose onRegister")
	fastifyChain = set("withTypeProvider setValidatorCompiler setSerializerCompiler addContentTypeParser setNotFoundHandler")
)

func (fastifyFlavour) call(f *frame, receiver value, method string, s site) (value, bool) {
	r := receiver.router
	switch {
	case verbs[method], method == hole:
		f.addRoute(r, textValue(method), s.arg(0), f.declarers(s.args))
	case method == "route":
		options := s.arg(0)
		url := f.join(options.prop("url"), options.prop("path"))
		if url.kind == missing {
			url = value{}
		}
		f.addRoute(r, options.prop("method"), url, f.declarers([]value{options, options.prop("handler")}))
	case method == "register":
		f.fastifyRegister(receiver, s)
	case method == "addHook" && !serverHooks[s.arg(0).text], method == "setErrorHandler", method == "use":
		f.use(r, graph.Middleware{}, f.declarers(s.args))
	case strings.HasPrefix(method, "decorate"):
		f.fastifyDecorate(s)
	case method == "addSchema":
		f.fastifyAddSchema(s)
	case (method == "after" || method == "ready") && s.arg(0).kind == isClosure:
		f.invoke(s.args[0].closure, nil, false)
	case method == "listen":
		f.serve()
		f.escapeAll(s.args)
	case method == "addHook", fastifyChain[method]:
		f.escapeAll(s.args)
	default:
		return value{}, false
	}
	return receiver, true
}

func (f *frame) fastifyDecorate(s site) {
	name, exact := s.arg(0).exact()
	if !exact || f.unit == nil {
		f.escapeAll(s.args)
		return
	}
	v := s.arg(1)
	if v.object != nil {
		v.escaped = true
	}
	f.claim(f.unit)
	f.offer(name, offer{unit: f.unit, model: v.kind == isClosure})
	if s.expr.kid(2).hasEffect() {
		f.b.Load(&f.unit.parent.Def, &f.unit.Def)
	}
	if old := f.decorations.get(name); old != nil && old.unit != f.unit {
		f.depend(f.unit, old.unit)
		v = f.join(old.value, v)
	}
	f.decorations.put(name, &slot{value: v, unit: f.unit})
}

// fastifyAddSchema ties a shared schema to the code that names it in a $ref.
func (f *frame) fastifyAddSchema(s site) {
	f.escapeAll(s.args)
	if id, exact := s.arg(0).prop("$id").exact(); exact {
		f.depend(f.channel("schema "+id), f.unit)
	}
}

func (f *frame) fastifyRegister(parent value, s site) {
	plugin, options := s.arg(0), s.arg(1)
	if exported := plugin.prop("default"); exported.kind != missing {
		plugin = f.member(plugin, "default", "")
	}
	switch name := plugin.packageName(); {
	case plugin.has(isClosure):
		f.escapeData(options.prop("prefix"))
		f.runPlugin(parent, plugin, options, prefixOf(options), f.pluginDeclarers(s))
	case plugin.kind == external && strings.HasSuffix(name, "autoload"):
		f.claim(f.unit)
		f.autoload(parent, options, f.pluginDeclarers(s))
	case plugin.kind == external && strings.HasSuffix(name, "openapi-glue"):
		f.noteOperations(options, prefixOf(options))
	case plugin.kind == external:
		// A package's plugin may add hooks, or a pool that handlers reach through the instance.
		f.escapeAll(s.args)
		f.use(parent.router, graph.Middleware{}, f.pluginDeclarers(s))
	default:
		f.everywhere(f.declarers(s.args), "a plugin whose routes cannot be worked out")
	}
}

// pluginDeclarers leaves the options unescaped, since the plugin's own code is followed.
func (f *frame) pluginDeclarers(s site) []*graph.Def {
	return f.declarers([]value{{row: s.arg(0).row}, {row: s.arg(1).row}})
}

func prefixOf(options value) string {
	if prefix := options.prop("prefix"); prefix.kind != missing {
		return prefix.likelyText()
	}
	return ""
}

func (f *frame) runPlugin(parent, plugin, options value, prefix string, with []*graph.Def) {
	plugin, _ = plugin.as(isClosure)
	instance, c := parent, plugin.closure
	if c.shared {
		f.b.Serve(&f.module.file.top.Def)
		f.b.Load(&f.module.file.top.Def, &c.fn.unit.Def)
		for _, def := range with {
			f.b.Load(&f.module.file.top.Def, def)
		}
	} else {
		instance = f.newRouter(fastifyFlavour{}, false)
		f.mount(parent.router, instance.router, prefix, append(slices.Clip(with), &c.fn.unit.Def))
	}
	if options.kind == missing {
		options = newObject()
	}
	callers := f.callers
	f.callers, f.running = nil, true
	f.invoke(c, []value{instance, options, {}}, false)
	f.callers = callers
}

var autoHooks = regexp.MustCompile(`(?i)^[_.]?auto_?hooks$`)

// autoloader registers a folder of plugins as @fastify/autoload does.
type autoloader struct {
	*frame
	options value
	with    []*graph.Def
}

func (f *frame) autoload(parent, options value, with []*graph.Def) {
	dir := options.prop("dir")
	folder := dir.likelyText()
	if dir.kind == foreign && dir.object != nil {
		// Some package's way to name a folder beside this file.
		folder = locate(f.module.file.path, argument(dir.items, len(dir.items)-1).likelyText())
	}
	if len(f.modulesUnder(folder)) == 0 {
		f.everywhere(with, "a folder of plugins that cannot be found")
		return
	}
	a := autoloader{f, options, with}
	a.folder(parent, folderPrefix(folder), prefixOf(options.prop("options")), nil)
}

func (a autoloader) enabled(option string) bool { return a.options.prop(option).text == "true" }

func (a autoloader) folder(parent value, folder, prefix string, hooks []*module) {
	var plugins []*module
	var folders []string
	for _, mod := range a.modulesUnder(folder) {
		name, _, nested := strings.Cut(mod.file.path[len(folder):], "/")
		switch {
		case nested && !slices.Contains(folders, name):
			folders = append(folders, name)
		case nested, strings.HasSuffix(name, ".d.ts"):
		case autoHooks.MatchString(strings.TrimSuffix(name, path.Ext(name))) && a.enabled("autoHooks"):
			hooks = append(slices.Clip(hooks), mod)
		default:
			plugins = append(plugins, mod)
		}
	}
	// An index file stands for all the files beside it.
	if i := slices.IndexFunc(plugins, func(mod *module) bool { return strings.HasPrefix(path.Base(mod.file.path), "index.") }); i >= 0 &&
		a.options.prop("indexPattern").kind == missing {
		plugins = plugins[i : i+1]
	}
	a.plugins(parent, plugins, prefix, hooks)
	if !a.enabled("cascadeHooks") {
		hooks = nil
	}
	for _, name := range folders {
		a.folder(parent, folder+name+"/", prefix+a.segment(name), hooks)
	}
}

func (a autoloader) segment(folder string) string {
	switch {
	case a.options.prop("dirNameRoutePrefix").text == "false":
		return ""
	case a.enabled("routeParams"):
		return "/" + strings.ReplaceAll(strings.ReplaceAll(folder, "__", ":"), "_", ":")
	}
	return "/" + folder
}

func (a autoloader) plugins(parent value, plugins []*module, prefix string, hooks []*module) {
	if len(plugins) == 0 {
		return
	}
	if len(hooks) > 0 {
		scoped := a.newRouter(fastifyFlavour{}, false)
		a.mount(parent.router, scoped.router, "", a.with)
		parent = scoped
	}
	for _, mod := range slices.Concat(hooks, plugins) {
		a.b.Load(&a.module.file.top.Def, &mod.file.top.Def)
		// Reading it here would tie every plugin to every route of the folder.
		loader := *a.frame
		loader.unit = &unit{}
		exports, plugin := loader.importFrom(mod, wholeModule), loader.importFrom(mod, "default")
		with := append(slices.Clip(a.with), &loader.unit.Def)
		switch {
		case plugin.kind == isClosure:
			options := a.options.prop("options")
			if exports.object != nil && exports.props.get("autoConfig") != nil {
				options = loader.member(exports, "autoConfig", "")
				loader.escape(options)
			}
			plugin.closure.shared = plugin.closure.shared || slices.Contains(hooks, mod)
			loader.runPlugin(parent, plugin, options, loader.autoPrefix(exports, prefix), with)
		case plugin.prop("method").kind != missing:
			loader.escape(plugin)
			scoped := a.newRouter(fastifyFlavour{}, false)
			a.mount(parent.router, scoped.router, prefix, a.with)
			a.addRoute(scoped.router, plugin.prop("method"), plugin.prop("url"), []*graph.Def{&mod.file.top.Def, &loader.unit.Def})
		case plugin.kind != isObjectLit:
			// A package's plugin, exported with its settings.
			loader.escape(exports)
			a.use(parent.router, graph.Middleware{}, with)
		}
	}
}

func (f *frame) autoPrefix(exports value, prefix string) string {
	if exports.object == nil {
		return prefix
	}
	if s := exports.props.get("prefixOverride"); s != nil {
		return f.get(s).likelyText()
	}
	if s := exports.props.get("autoPrefix"); s != nil {
		return graph.Join(prefix, f.get(s).likelyText())
	}
	return prefix
}
