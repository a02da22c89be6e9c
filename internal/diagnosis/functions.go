package diagnosis

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
)

// functions finds out by name whether a function of the repository runs a query. It serves where the
// queries could not be counted, so it reads one call deep and only so much source.
type functions struct {
	files fs.FS
	paths []string
	// texts are read when first needed, and put in lower case.
	texts   []string
	queries map[string]bool
}

const mostSourceFiles, mostSourceBytes, mostNames = 150, 2 << 20, 40

// functionsBeside covers the files of the same language, the nearest first.
func (c Change) functionsBeside(file string) *functions {
	extension := path.Ext(file)
	if c.functions[extension] == nil {
		var near, far []string
		for _, other := range c.Paths {
			switch {
			case path.Ext(other) != extension:
			case path.Dir(other) == path.Dir(file):
				near = append(near, other)
			default:
				far = append(far, other)
			}
		}
		c.functions[extension] = &functions{files: c.Head, paths: append(near, far...), queries: map[string]bool{}}
	}
	return c.functions[extension]
}

// call leaves out short names, which are mostly those of a standard library.
var call = regexp.MustCompile(`(\w{5,})\(`)

// runsQuery reports whether the code runs a query, or calls a function that does.
func (s *sourceFile) runsQuery(code string) bool {
	return code != "" && (queryCall.MatchString(code) ||
		slices.ContainsFunc(call.FindAllStringSubmatch(code, -1), func(match []string) bool { return s.functions.query(match[1]) }))
}

func (f *functions) query(name string) bool {
	queries, known := f.queries[name]
	if known || len(f.queries) >= mostNames {
		return queries
	}
	declares := regexp.MustCompile(`^(export |async )*((func (\(.*\) )?|def |function )` + name + `\(|const ` + name + ` = .*=>|` +
		`((public|private|protected|static) [^=(]*)?` + name + `\([^)]*\)[^()]*\{$)`)
	for _, text := range f.read() {
		queries = queries || strings.Contains(text, name) && bodyQueries(&sourceFile{lines: strings.Split(text, "\n")}, name, declares)
	}
	f.queries[name] = queries
	return queries
}

func bodyQueries(file *sourceFile, name string, declares *regexp.Regexp) bool {
	for start, text := range file.lines {
		if !strings.Contains(text, name) {
			continue
		}
		at := declares.FindStringIndex(file.lower(start))
		if at == nil {
			continue
		}
		if queryCall.MatchString(file.lower(start)[at[1]:]) {
			return true
		}
		for i := start + 1; i < min(len(file.lines), start+reach) && (file.depth(i) < 0 || file.depth(i) > file.depth(start)); i++ {
			if queryCall.MatchString(file.lower(i)) {
				return true
			}
		}
	}
	return false
}

func (f *functions) read() []string {
	for size := 0; len(f.paths) > 0 && len(f.texts) < mostSourceFiles && size < mostSourceBytes; f.paths = f.paths[1:] {
		if info, err := fs.Stat(f.files, f.paths[0]); err == nil && info.Size() < largestFile && !trace.Inert(f.paths[0]) {
			data, _ := fs.ReadFile(f.files, f.paths[0]) // A file that cannot be read declares nothing.
			f.texts, size = append(f.texts, strings.ToLower(string(data))), size+len(data)
		}
	}
	f.paths = nil
	return f.texts
}
