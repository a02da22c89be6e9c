package javascript

import (
	"path"
	"slices"
	"strings"
)

type module struct {
	file *file
	// self is CommonJS's `module`, whose `exports` the code may replace. It is nil until loading starts.
	self *object
	// named is the original `exports`, which also holds an ES module's exports.
	named value
}

func (mod *module) exports() *slot { return mod.self.props.get("exports") }

// entriesFirst lists the modules so that those which nothing imports start the loading, as at run time.
func (m *machine) entriesFirst() []*module {
	imported := map[*module]bool{}
	for _, f := range m.files {
		for _, name := range f.imports {
			if target := m.paths.resolve(f.path, name); target != nil {
				imported[target] = true
				m.b.Load(&f.top.Def, &target.file.top.Def)
			}
		}
	}
	var entries, rest []*module
	for _, f := range m.files {
		switch mod := m.modules[f.path]; {
		case f.drawsPages(), m.isBuilt(f):
		case imported[mod]:
			rest = append(rest, mod)
		default:
			entries = append(entries, mod)
		}
	}
	return append(entries, rest...)
}

var pagePackages = set("react react-dom/client vue svelte preact @angular/core")

// drawsPages is true of a user interface's file, which matters only if other code imports it.
func (f *file) drawsPages() bool {
	if slices.Contains(f.imports, "express") || slices.Contains(f.imports, "fastify") {
		return false
	}
	return strings.HasSuffix(f.path, "sx") || slices.ContainsFunc(f.imports, func(name string) bool { return pagePackages[name] })
}

// isBuilt is true of a compiler's output that was committed beside its source.
func (m *machine) isBuilt(f *file) bool {
	for _, folder := range []string{"/dist/", "/build/"} {
		if before, after, ok := strings.Cut("/"+f.path, folder); ok {
			return m.paths.at(strings.TrimPrefix(before+"/src/"+after, "/")) != nil
		}
	}
	return false
}

func (m *machine) load(mod *module) {
	if mod.self != nil {
		return
	}
	mod.self, mod.named = &object{}, newObject()
	mod.self.props.put("exports", &slot{value: mod.named})
	f := &frame{machine: m, module: mod, scope: &scope{}, this: mod.named, running: true}
	outer := m.loading
	m.loading = mod
	f.hoist(mod.file.body)
	for _, statement := range mod.file.body {
		f.export(statement)
	}
	f.sequence(mod.file.body)
	// An import is loaded when it is first read, which keeps cycles of types from mattering.
	for _, name := range mod.file.imports {
		if target := m.paths.resolve(mod.file.path, name); target != nil {
			m.load(target)
		}
	}
	m.loading = outer
	m.offerExports(mod)
}

func (f *frame) export(e *expr) {
	switch named := f.module.named; {
	case e.is(opExport):
		if s := f.scope.get(e.kids[0].text); s != nil {
			named.props.put(e.text, s)
		}
	case e.is(opExportAll):
		top := &frame{machine: f.machine, module: f.module}
		named.inherits = append(named.inherits, &slot{lazy: func() value { return top.importName(e.text, wholeModule) }})
	}
}

func (f *frame) importName(specifier, name string) value {
	mod := f.paths.resolve(f.module.file.path, specifier)
	if mod == nil {
		return f.importOther(specifier, name)
	}
	return f.importFrom(mod, name)
}

func (f *frame) importFrom(mod *module, name string) value {
	f.load(mod)
	exports := f.get(mod.exports())
	if name == wholeModule || name == "default" && (exports.object == nil || exports.props.get(name) == nil) {
		return exports
	}
	return f.member(exports, name, path.Base(mod.file.path))
}

func (f *frame) importOther(specifier, name string) value {
	var whole value
	switch {
	case strings.HasSuffix(specifier, ".json"):
		whole = f.readJSON(path.Join(path.Dir(f.module.file.path), specifier))
	case strings.HasPrefix(specifier, "."):
		return value{} // generated, or not committed
	default:
		whole = value{kind: external, text: strings.ReplaceAll(strings.TrimPrefix(specifier, "node:"), ".", "_")}
	}
	if name == wholeModule || name == "default" {
		return whole
	}
	return f.member(whole, name, "")
}

// importComputed loads a module by a name that was put together at run time. With a hole in the name,
// it may be any module of the folder.
func (f *frame) importComputed(specifier string) value {
	known, _, incomplete := strings.Cut(specifier, hole)
	if !incomplete {
		if mod := f.paths.resolve(f.module.file.path, specifier); mod != nil {
			f.b.Load(&f.module.file.top.Def, &mod.file.top.Def)
		}
		return f.importName(specifier, wholeModule)
	}
	if folder, _ := path.Split(known); strings.HasPrefix(folder, ".") || strings.HasPrefix(folder, "/") {
		for _, mod := range f.modulesUnder(locate(f.module.file.path, folder)) {
			f.escape(f.importFrom(mod, wholeModule))
		}
	}
	return value{}
}

func (m *machine) modulesUnder(folder string) []*module {
	prefix := folderPrefix(folder)
	first, _ := slices.BinarySearchFunc(m.files, prefix, func(f *file, prefix string) int { return strings.Compare(f.path, prefix) })
	var out []*module
	for _, f := range m.files[first:] {
		if !strings.HasPrefix(f.path, prefix) {
			break
		}
		out = append(out, m.modules[f.path])
	}
	return out
}

func folderPrefix(folder string) string {
	return strings.TrimPrefix(strings.TrimSuffix(path.Clean("/"+folder), "/")+"/", "/")
}

// locate turns a relative name, or an absolute one built on __dirname, into a path in the repository.
func locate(from, name string) string {
	if strings.HasPrefix(name, "/") {
		return path.Clean(name[1:])
	}
	return path.Join(path.Dir(from), name)
}

var unsupportedPackages = map[string]string{
	"koa": "Koa", "koa-router": "Koa", "@koa/router": "Koa", "@hapi/hapi": "hapi", "hapi": "hapi", "hono": "Hono",
	"restify": "restify", "polka": "Polka", "elysia": "Elysia", "h3": "h3", "next/server": "Next.js", "tsoa": "tsoa",
	"routing-controllers": "routing-controllers", "inversify-express-utils": "inversify-express-utils",
	"@tsed/schema": "Ts.ED", "@loopback/rest": "LoopBack", "@trpc/server": "tRPC", "@feathersjs/feathers": "Feathers",
	"@nestjs/graphql": "GraphQL", "@apollo/server": "GraphQL", "type-graphql": "GraphQL",
}

func unsupportedFramework(f *file) string {
	for _, name := range f.imports {
		if framework := unsupportedPackages[name]; framework != "" {
			return framework
		}
	}
	if strings.Contains("/"+f.path, "/pages/api/") {
		return "Next.js"
	}
	return ""
}
