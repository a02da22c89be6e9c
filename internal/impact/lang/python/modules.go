package python

import (
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// module is a file or a folder that can be imported.
type module struct {
	// path has no extension. file is nil for a folder with no __init__.py.
	path string
	file *file
	// all stands for every definition, and loaded for what runs on import.
	all, loaded *graph.Def
	starred     map[string]target
}

type location struct{ from, dotted, name string }

// target is what an import or a module's member leads to.
type target struct {
	bindings []*binding
	module   *module
	external string
}

func (t target) found() bool { return t.bindings != nil || t.module != nil }

// neverLocal are packages that a file of the same name, somewhere in the repository, does not hide.
var neverLocal = words("fastapi starlette flask django rest_framework pydantic sqlalchemy typing os json logging datetime time enum abc")

func modulePath(file string) string {
	if path.Base(file) == "__init__.py" {
		return path.Dir(file)
	}
	return strings.TrimSuffix(file, ".py")
}

func (l *linker) indexModules() {
	for _, f := range l.files {
		for name := f.module; l.modules[name] == nil; name = path.Dir(name) {
			l.modules[name] = &module{path: name}
			l.roots[path.Base(name)] = append(l.roots[path.Base(name)], path.Dir(name))
		}
		l.moduleOf(f).file = f
		for _, i := range f.imports {
			if i.level == 0 {
				l.packages[firstPart(i.module)] = true
			}
		}
		for name := range f.attributes {
			l.mentioned[name] = true
		}
	}
}

func (l *linker) moduleOf(f *file) *module { return l.modules[f.module] }

func (l *linker) isPackage(dir string) bool {
	return l.modules[dir] != nil && l.modules[dir].file != nil
}

// locate finds an absolute import with no knowledge of sys.path. It tries the folders above the
// importing file, nearest first, and then any other folder that could be a source root. name, which
// may be empty, is what is wanted from the module.
func (l *linker) locate(from *file, dotted, name string) *module {
	first := firstPart(dotted)
	if l.roots[first] == nil || neverLocal[first] {
		return nil
	}
	key := location{from.path, dotted, name}
	m, known := l.located[key]
	if !known {
		m = l.search(from, dotted, name)
		l.located[key] = m
	}
	return m
}

func (l *linker) search(from *file, dotted, name string) *module {
	relative := strings.ReplaceAll(dotted, ".", "/")
	var fallback *module
	var doubtful []string
	for dir := path.Dir(from.path); ; dir = path.Dir(dir) {
		if m := l.modules[path.Join(dir, relative)]; m != nil && (m.file != from || l.isPackage(m.path) && m.path == path.Dir(from.path)) {
			switch {
			case l.isPackage(dir) && dir != ".":
				doubtful = append(doubtful, dir)
			case name == "" || l.declares(m, name):
				return m
			case fallback == nil && m.file != nil && len(m.file.stars) > 0:
				fallback = m
			}
		}
		if dir == "." {
			break
		}
	}
	if fallback != nil {
		return fallback
	}
	// Elsewhere a bare name is more likely a library's, so it takes more to believe a match.
	for _, dir := range slices.Concat(doubtful, l.roots[firstPart(dotted)]) {
		m := l.modules[path.Join(dir, relative)]
		if m == nil || m.file == from {
			continue
		}
		if relative != dotted && (name == "" || !l.isPackage(dir)) || hasAnySuffix("/"+dir, "/src", "/lib") || name != "" && l.defines(m, name) {
			return m
		}
	}
	return nil
}

func (l *linker) declares(m *module, name string) bool {
	return l.modules[path.Join(m.path, name)] != nil || m.file != nil && (m.file.top.names[name] != nil || m.file.top.names["__getattr__"] != nil)
}

// defines is like declares, but does not count what a module takes from a library: a file named
// celery.py that imports Celery is not that library.
func (l *linker) defines(m *module, name string) bool {
	return l.declares(m, name) && (m.file == nil || !slices.ContainsFunc(m.file.top.names[name], func(b *binding) bool {
		return b.imported != nil && b.imported.level == 0 && firstPart(b.imported.module) == path.Base(m.path) && m.path != path.Dir(m.file.path)
	}))
}

// source finds the module that an import names, or nil for a library.
func (l *linker) source(i *imported) *module {
	if i.level == 0 {
		return l.locate(i.file, i.module, i.name)
	}
	dir := i.file.path
	for range i.level {
		dir = path.Dir(dir)
	}
	return l.modules[path.Join(dir, strings.ReplaceAll(i.module, ".", "/"))]
}

// follow resolves one step of an import.
func (l *linker) follow(b *binding) target {
	if t, known := l.targets[b]; known {
		return t
	}
	i := b.imported
	var t target
	switch m := l.source(i); {
	case m == nil && i.first:
		t.external = firstPart(i.module)
	case m == nil:
		t.external = strings.Trim(i.module+"."+i.name, ".")
	case i.first:
		dir := m.path
		for range strings.Count(i.module, ".") {
			dir = path.Dir(dir)
		}
		t.module = l.modules[dir]
	case i.name == "":
		t.module = m
	default:
		// `from . import views` in __init__.py means the file, not the name that it is about to bind.
		if t = l.member(m, i.name); slices.Contains(t.bindings, b) {
			t = target{module: l.modules[path.Join(m.path, i.name)]}
		}
	}
	l.targets[b] = t
	return t
}

// member finds a name in a module: its own, one that it imports with a star, or a file within it.
func (l *linker) member(m *module, name string) target {
	if m.file != nil && m.file.top.names[name] != nil {
		return target{bindings: latest(m.file.top.names[name])}
	}
	if inner := l.modules[m.path+"/"+name]; inner != nil {
		return target{module: inner}
	}
	if inner := l.modules[name]; m.path == "." && inner != nil {
		return target{module: inner}
	}
	return l.fromStars(m, name)
}

func (l *linker) fromStars(m *module, name string) target {
	if m.file == nil || len(m.file.stars) == 0 {
		return target{}
	}
	if t, known := m.starred[name]; known {
		return t
	}
	if m.starred == nil {
		m.starred = map[string]target{}
	}
	m.starred[name] = target{}
	var found target
	for _, star := range m.file.stars {
		source := l.source(star)
		if source == nil {
			if capitalized(name) || routeBuilders[name] || name == "include" {
				found.external = star.module + "." + name
			}
		} else if t := l.member(source, name); t.found() || !found.found() && t.external != "" {
			found = target{slices.Concat(found.bindings, t.bindings), t.module, t.external}
		}
	}
	if found.found() {
		found.external = ""
	}
	m.starred[name] = found
	return found
}

// byDottedName resolves a string such as "shop.middleware.Timing".
func (l *linker) byDottedName(from *file, dotted string) target {
	dotted = strings.ReplaceAll(dotted, ":", ".")
	if split := strings.LastIndexByte(dotted, '.'); split > 0 && !strings.ContainsAny(dotted, "/ \n") {
		if m := l.locate(from, dotted[:split], dotted[split+1:]); m != nil {
			return l.member(m, dotted[split+1:])
		}
	}
	return target{}
}

// latest drops the bindings that a later one is sure to replace.
func latest(bindings []*binding) []*binding {
	for i := len(bindings) - 1; i > 0; i-- {
		if bindings[i].always {
			return bindings[i:]
		}
	}
	return bindings
}

// lookup finds what a name means where it stands.
func (l *linker) lookup(e *expr) target {
	// Outside a function's body, code runs in order and sees only what was bound before it.
	inOrder := true
	for s := e.at.scope; s != nil; s = s.parent {
		if all := s.names[e.text]; all != nil && (s.class == nil || inOrder) {
			earlier := len(all)
			for inOrder && earlier > 0 && all[earlier-1].order >= e.order {
				earlier--
			}
			switch {
			case earlier > 0 && (inOrder || s.parent == nil):
				return target{bindings: latest(all[:earlier])}
			case s.parent == nil:
				if t := l.fromStars(l.moduleOf(s.file), e.text); t.found() {
					return t
				}
				fallthrough
			case s.class == nil:
				return target{bindings: all}
			}
		}
		inOrder = inOrder && s.function == nil
	}
	if f := e.at.scope.file; len(f.stars) > 0 {
		return l.fromStars(l.moduleOf(f), e.text)
	}
	return target{}
}
