package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// fileFacts is what a file's text shows without a parser.
type fileFacts struct {
	words []pathWord
	// callsByName and loadsByName say that the code may call a function, or load a module, whose name it
	// works out at run time.
	callsByName, loadsByName bool
}

// scanned keeps each file's facts for both commits.
type scanned struct {
	sync.Mutex
	byBlob map[string]*fileFacts
}

var (
	callsByName  = strings.Fields("getattr( globals()[ eval( MethodByName( .getMethod( .getDeclaredMethod( Object.entries( Object.values(")
	loadsByName  = strings.Fields("import_module( __import__( pkgutil. import_string( autodiscover autoload AutoLoad Class.forName( ServiceLoader.")
	computedLoad = regexp.MustCompile("\\b(require|import)\\(\\s*([^'\"\\s)]|['\"][^'\"]*['\"]\\s*\\+)")
)

func (c *commit) scan(file string) *fileFacts {
	c.scanned.Lock()
	defer c.scanned.Unlock()
	blob := c.blobs[file]
	if facts := c.scanned.byBlob[blob]; facts != nil {
		return facts
	}
	text := c.text(file)
	has := func(part string) bool { return strings.Contains(text, part) }
	facts := &fileFacts{
		words:       pathWordsIn(text),
		callsByName: slices.ContainsFunc(callsByName, has) || isScript(file) && has("]("),
		loadsByName: slices.ContainsFunc(loadsByName, has) || isScript(file) && (has("require(") || has("import(")) && computedLoad.MatchString(text),
	}
	c.scanned.byBlob[blob] = facts
	return facts
}

// site is a line that names a file.
type site struct {
	file string
	line int
	use  use
}

// namings indexes the lines of a commit's code and settings by the path that they may stand for.
type namings struct {
	dir   string
	sites map[string][]site
	globs []string
}

func (c *commit) indexNamings() *namings {
	n := &namings{dir: c.dir, sites: map[string][]site{}}
	for _, file := range c.paths {
		var words []pathWord
		switch role := c.role(file); {
		case role == source, role == otherLanguage:
			words = c.scan(file).words
		case role == settings && readAtRunTime.MatchString(path.Base(file)):
			for _, word := range pathWords(c.text(file)) {
				if strings.ContainsAny(word, "/.") && word[0] != '/' {
					words = append(words, pathWord{text: word})
				}
			}
		}
		for _, w := range words {
			name := w.asGlob()
			if strings.Trim(name, "*./") == "" {
				continue
			}
			if n.sites[name] == nil && strings.Contains(name, "*") && strings.ContainsAny(name, "/.") {
				n.globs = append(n.globs, name)
			}
			n.sites[name] = append(n.sites[name], site{file, w.line, w.use})
		}
	}
	return n
}

var readAtRunTime = regexp.MustCompile(`^(\.env|application|bootstrap|config|settings|appsettings)`)

// ofFile finds the lines that give the file's own name.
func (n *namings) ofFile(file string) (sites []site) {
	for _, name := range tails(file) {
		sites = append(sites, n.sites[name]...)
	}
	return slices.DeleteFunc(sites, func(s site) bool { return s.file == file })
}

// ofFolder finds the lines that name the file among others: by a glob, or by a folder that holds it.
func (n *namings) ofFolder(file string) (sites []site) {
	names := tails(file)
	for _, glob := range n.globs {
		if slices.ContainsFunc(names, func(name string) bool { ok, _ := path.Match(glob, name); return ok }) {
			sites = append(sites, n.sites[glob]...)
		}
	}
	for dir := path.Dir(file); !within(n.dir, dir); dir = path.Dir(dir) {
		for _, name := range tails(dir) {
			sites = slices.Concat(sites, n.sites[name], n.sites[name+"/*"], n.sites[name+"/**"])
		}
	}
	return slices.DeleteFunc(sites, func(s site) bool {
		if s.use == embedded {
			return !within(file, path.Dir(s.file))
		}
		return s.use == imported || isReadme(file)
	})
}

// of finds the lines that may read or run a file. Code is used by name, not by the folder that it is in.
func (n *namings) of(file string) []site {
	if sourceTypes[path.Ext(file)] && !isScript(file) || isUnitTest(file) || isTest(file) && isScript(file) {
		return n.ofFile(file)
	}
	return append(n.ofFile(file), n.ofFolder(file)...)
}
