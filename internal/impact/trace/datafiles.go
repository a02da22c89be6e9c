package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// mentions indexes one graph's string literals by the path that they may stand for.
type mentions struct {
	version *version
	defs    map[string][]*graph.Def
	// bare leaves out the literals that look like a URL's path.
	bare    map[string][]*graph.Def
	globs   []string
	changes []graph.Change
}

func indexMentions(v *version) *mentions {
	m := &mentions{version: v, defs: map[string][]*graph.Def{}, bare: map[string][]*graph.Def{}}
	for _, def := range v.graph.Defs() {
		for _, literal := range def.Strings {
			name := literal[strings.LastIndexByte(literal, ':')+1:] // classpath:, file:, all:
			if name = strings.TrimLeft(path.Clean(name), "./"); name == "" {
				continue
			}
			if m.defs[name] == nil && strings.Contains(name, "*") && strings.ContainsAny(name, "/.") && strings.Trim(name, "*/.") != "" {
				m.globs = append(m.globs, name)
			}
			m.defs[name] = append(m.defs[name], def)
			// Only Spring's view names start with a slash.
			if !strings.Contains(literal, ":/") && (literal[0] != '/' || path.Ext(def.File) == ".java") {
				m.bare[name] = append(m.bare[name], def)
			}
		}
	}
	return m
}

// tails lists the ways to name a path relative to one of its folders.
func tails(file string) []string {
	names := []string{file}
	for i, c := range file {
		if c == '/' {
			names = append(names, file[i+1:])
		}
	}
	return names
}

// Frameworks find these by name, and add the extension themselves.
var templateTypes = set(`.html .htm .tmpl .tpl .gohtml .jinja .jinja2 .j2 .ejs .pug .hbs .handlebars .njk .mustache .ftl .ftlh .jsp`)

func (m *mentions) ofFile(file string) (defs []*graph.Def) {
	var byStem []*graph.Def
	for _, name := range tails(file) {
		defs = append(defs, m.defs[name]...)
		// Where code says "api/github", a mere "github" is some other thing's name.
		if ext := path.Ext(name); byStem == nil && (templateTypes[ext] || ext == ".sql" && strings.Contains(name, "/")) {
			byStem = m.bare[strings.TrimSuffix(name, ext)]
		}
	}
	return append(defs, byStem...)
}

// ofFolder finds the code that reads the file among others: by a glob, or by a folder that holds it.
func (m *mentions) ofFolder(file string) (defs []*graph.Def) {
	names := tails(file)
	for _, glob := range m.globs {
		if slices.ContainsFunc(names, func(name string) bool { ok, _ := path.Match(glob, name); return ok }) {
			defs = append(defs, m.defs[glob]...)
		}
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		for _, name := range tails(dir) {
			for _, def := range m.defs[name] {
				// One word is more often a route or a key, unless the folder is right beside the code.
				if path.Join(path.Dir(def.File), name) == dir || name == dir && strings.Contains(name, "/") {
					defs = append(defs, def)
				}
			}
		}
	}
	return defs
}

// followData leads each changed data file to the code that names it.
func (a *analysis) followData() {
	if len(a.data) == 0 {
		return
	}
	var indexes []*mentions
	for _, m := range a.models {
		indexes = append(indexes, indexMentions(m.base), indexMentions(m.head))
	}
	included := sync.OnceValue(a.head.inclusions)
	for _, e := range a.data {
		named := mention(indexes, e, (*mentions).ofFile)
		inPage := templateTypes[path.Ext(e.file)] && mention(indexes, e, func(m *mentions, file string) (defs []*graph.Def) {
			for _, page := range included().around(file) {
				defs = append(defs, m.ofFile(page)...)
			}
			return defs
		})
		if !named && e.role == data && !a.compiledBySQLC(e.file) {
			named = mention(indexes, e, (*mentions).ofFolder)
			if !named && !inPage {
				a.broad = append(a.broad, Broad{e.file, "is a file that the service may read, though no code names it"})
			}
		}
	}
	for _, index := range indexes {
		a.walk(index.version, index.changes)
	}
}

func mention(indexes []*mentions, e edit, find func(*mentions, string) []*graph.Def) (named bool) {
	for _, index := range indexes {
		for _, def := range find(index, e.file) {
			named = true
			index.changes = append(index.changes, graph.Change{Def: def, File: e.file, Line: e.line})
		}
	}
	return named
}

var sqlcQuery = regexp.MustCompile(`(?m)^-- name: \w+ :\w+`)

// compiledBySQLC reports whether the file's queries run only as generated Go, which changed with it.
func (a *analysis) compiledBySQLC(file string) bool {
	if path.Ext(file) != ".sql" {
		return false
	}
	for edited := range a.head.edits {
		if path.Base(edited) == path.Base(file)+".go" {
			return sqlcQuery.MatchString(a.head.text(file))
		}
	}
	return false
}

// reader is a line of code that names a changed file which looks inert.
type reader struct {
	site
	changed edit
}

// followReaders treats each such file as a change to the definition that names it.
func (a *analysis) followReaders() {
	if len(a.readers) == 0 {
		return
	}
	placed := make([]bool, len(a.readers))
	for _, m := range a.models {
		byFile := map[string][]*graph.Def{}
		for _, def := range m.head.graph.Defs() {
			byFile[def.File] = append(byFile[def.File], def)
		}
		var changes []graph.Change
		for i, r := range a.readers {
			for _, def := range defsAt(byFile[r.file], r.site) {
				changes, placed[i] = append(changes, graph.Change{Def: def, File: r.changed.file, Line: r.changed.line}), true
			}
		}
		a.walk(m.head, changes)
	}
	for i, r := range a.readers {
		if !placed[i] && !a.foreign(r.file) {
			a.broad = append(a.broad, Broad{r.changed.file, "is named by " + r.file})
		}
	}
}

// defsAt returns the narrowest definitions around a line. A go:embed line is about the next one.
func defsAt(defs []*graph.Def, s site) (found []*graph.Def) {
	if s.use == embedded {
		s.line++
	}
	for _, def := range defs {
		switch size := def.Last - def.First; {
		case s.line < def.First || s.line > def.Last:
		case found == nil || size < found[0].Last-found[0].First:
			found = []*graph.Def{def}
		case size == found[0].Last-found[0].First:
			found = append(found, def)
		}
	}
	return found
}
