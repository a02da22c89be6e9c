package trace

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// setAside indexes the source files whose path suggests that the service does not run them.
type setAside struct {
	// byPath is keyed by a file's path with and without its extension, and by its folder.
	byPath map[string][]string
	// byTail is keyed by the ends of those paths that still hold the telling name: tests/exams, not exams.
	byTail map[string][]string
	// below lists what lies anywhere under a folder, unit tests apart.
	below map[string][]string
}

func (s setAside) add(file string) {
	ext := path.Ext(file)
	// Each key comes with what makes a file's path of it again.
	keys := map[string]string{file: "", strings.TrimSuffix(file, ext): ext}
	if !isUnitTest(file) {
		keys[path.Dir(file)] = "/file" + ext
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			s.below[dir] = append(s.below[dir], file)
		}
	}
	for key, rest := range keys {
		for _, tail := range tails(key) {
			if Inert(tail + rest) {
				s.byTail[tail] = append(s.byTail[tail], file)
			}
		}
		s.byPath[key] = append(s.byPath[key], file)
	}
}

// importedBy returns the files that a word of the importer stands for.
func (s setAside) importedBy(importer string, w pathWord) (files []string) {
	name := w.text
	if path.Ext(name) == ".js" { // TypeScript is imported under this extension too
		name = strings.TrimSuffix(name, ".js")
	}
	if !strings.Contains(name, "/") { // a.b, .a or ..a
		module := strings.TrimLeft(name, ".")
		name = strings.Repeat("../", max(len(name)-len(module)-1, 0)) + strings.ReplaceAll(module, ".", "/")
	}
	if w.use == imported || strings.HasPrefix(w.text, ".") {
		files = s.byPath[path.Join(path.Dir(importer), name)]
	}
	// A lone word, such as "test", is more often the name of an environment.
	if w.use != imported && !strings.Contains(name, "/") || strings.HasPrefix(name, "/") {
		return files
	}
	names := []string{strings.TrimLeft(name, "@~#/")}
	if path.Ext(importer) == ".go" { // the module's path comes first
		names = tails(name)
	} else if strings.Count(name, "/") > 1 { // the last part may be a function
		names = append(names, path.Dir(name))
	}
	for _, name := range names {
		files = slices.Concat(files, s.byTail[name])
	}
	return files
}

// admit makes source of the set-aside files that a command names or that the service's code imports,
// directly or through each other.
func (c *commit) admit(candidates []string) {
	if len(candidates) == 0 {
		return
	}
	aside := setAside{map[string][]string{}, map[string][]string{}, map[string][]string{}}
	var queue []string
	for files := range maps.Values(c.sources) {
		for _, file := range files {
			queue = append(queue, file.Path)
		}
	}
	admit := func(files ...string) {
		for _, file := range files {
			if !c.admitted[file] {
				c.admitted[file], queue = true, append(queue, file)
				c.admitted[path.Dir(file)] = !isUnitTest(file) || c.admitted[path.Dir(file)]
			}
		}
	}
	for _, file := range candidates {
		if aside.add(file); c.launch.files[file] {
			admit(file)
		}
	}
	for i := 0; i < len(queue); i++ {
		importer := queue[i]
		facts := c.scan(importer)
		for _, w := range facts.words {
			found := aside.importedBy(importer, w)
			// A loader that is handed routes/ takes routes/tests/ too.
			if facts.loadsByName && w.use == opened && strings.Trim(w.text, "./") != "" {
				found = slices.Concat(found, aside.below[path.Join(path.Dir(importer), w.text)])
			}
			for _, file := range found {
				if languageOf(file) == languageOf(importer) {
					admit(file)
				}
			}
		}
	}
}
