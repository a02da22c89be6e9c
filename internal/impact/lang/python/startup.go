package python

import (
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	// serverFiles are read by the server that runs the application.
	serverFiles = words("wsgi.py asgi.py gunicorn.conf.py gunicorn_conf.py gunicorn_config.py gunicorn.py")
	servers     = words("uvicorn.run uvicorn.Config waitress.serve hypercorn.asyncio.serve granian.Granian")

	// unsupported maps the modules of web frameworks that have no adapter to their names.
	unsupported = map[string]string{
		"aiohttp.web": "aiohttp", "tornado.web": "Tornado", "sanic": "Sanic", "falcon": "Falcon", "bottle": "Bottle",
		"pyramid": "Pyramid", "litestar": "Litestar", "cherrypy": "CherryPy", "blacksheep": "BlackSheep", "robyn": "Robyn",
		"http.server": "http.server", "twisted.web": "Twisted", "chalice": "Chalice", "hug": "hug",
		"graphene": "Graphene", "graphene_django": "Graphene", "strawberry": "Strawberry", "ariadne": "Ariadne", "tastypie": "Tastypie",
	}
)

// findStartup marks what runs when a server starts, and the code that no adapter can place.
func (l *linker) findStartup() {
	for _, f := range l.files {
		if framework := unsupportedFramework(f); framework != "" {
			l.fileEverywhere(f, framework+", which loadgate cannot analyse")
		}
		if isAlembicRevision(f) {
			l.fileEverywhere(f, "a database migration")
		}
		if serverFiles[path.Base(f.path)] {
			l.serveFile(f)
		}
		for _, call := range f.calls {
			if name := call.name(); name == "run" || name == "serve" || name == "Config" || name == "Granian" {
				if slices.ContainsFunc(l.eval(call.of), func(t thing) bool { return servers[t.text] }) {
					l.serve(call.at)
				}
			}
		}
	}
}

func (l *linker) fileEverywhere(f *file, what string) {
	for _, u := range f.units {
		if u.def.Kind != graph.Import {
			l.Everywhere(&u.def, what)
		}
	}
}

// isAlembicRevision recognises a migration by its contents, since its folder may have any name.
func isAlembicRevision(f *file) bool { return f.top.names["down_revision"] != nil }

func unsupportedFramework(f *file) string {
	for _, i := range f.imports {
		for dotted := i.module + "." + i.name; i.level == 0 && strings.Contains(dotted, "."); {
			if name := unsupported[dotted]; name != "" {
				return name
			}
			if dotted = dotted[:strings.LastIndexByte(dotted, '.')]; unsupported[dotted] != "" {
				return unsupported[dotted]
			}
		}
	}
	return ""
}

// serve marks a place that makes or runs an application. The function around it, and whatever its
// module imports, are start-up code too; that function's callers, often scripts, are not.
func (l *linker) serve(at *site) {
	if at.unit.def.File == "" {
		return
	}
	l.Serve(&at.unit.def)
	if f := at.scope.enclosing(); f != nil {
		l.Load(&at.unit.def, &f.unit.def)
	}
	l.Load(&at.unit.def, l.loaded(l.moduleOf(at.scope.file)))
}

// serveFile marks a file that is start-up code, but for its commands and jobs.
func (l *linker) serveFile(f *file) {
	commands := map[*unit]bool{}
	for _, function := range f.functions {
		commands[function.unit] = function.runsOffRequest()
	}
	for _, u := range f.units {
		if u.def.Kind != graph.Import && !commands[u] {
			l.serve(&site{u, f.top})
		}
	}
}

// loaded stands for the statements that run when a module is imported.
func (l *linker) loaded(m *module) *graph.Def {
	if m == nil || m.file == nil {
		return nil
	}
	if m.loaded != nil {
		return m.loaded
	}
	m.loaded = &graph.Def{}
	l.Loads(m.loaded, m.file.path)
	for _, u := range m.file.units {
		if u.runs && !l.registered[u] {
			l.Load(m.loaded, &u.def)
		}
	}
	l.Load(m.loaded, l.loaded(l.modules[path.Dir(m.path)]))
	for _, i := range m.file.imports {
		if source := l.source(i); source != nil {
			l.Load(m.loaded, l.loaded(source))
			l.Load(m.loaded, l.loaded(l.modules[path.Join(source.path, i.name)]))
		}
	}
	return m.loaded
}
