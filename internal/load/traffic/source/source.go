// Package source reads the body that a handler takes from its code and the types that it names. It goes by
// the look of the text, in any language. What it gets wrong, validation repairs from the service's errors.
package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
)

const (
	// maxFileBytes passes over bundles, and maxBytes bounds the source that is searched for types.
	maxFileBytes = 1 << 20
	maxBytes     = 32 << 20
	// longestDeclaration bounds the text that is read as one type or one handler.
	longestDeclaration = 32 << 10
)

// language is a family of files that may name each other's types.
type language int

const (
	unknown language = iota
	golang
	python
	script
	java
)

var languages = map[string]language{
	".go": golang, ".py": python, ".java": java,
	".js": script, ".mjs": script, ".cjs": script, ".ts": script, ".mts": script, ".cts": script,
}

func languageOf(file string) language { return languages[path.Ext(file)] }

// Reader reads one commit.
type Reader struct {
	read func(file string) string
	// files are those in which types are looked for.
	files map[language][]string
	found map[typeName][]declaration
}

type typeName struct {
	language language
	name     string
}

// declaration is what follows a type's name where it is declared.
type declaration struct{ file, keyword, rest string }

var foreign = regexp.MustCompile(`(^|/)(vendor|node_modules|migrations|dist)/`)

// NewReader takes a commit's files, and a function that gives the text of one.
func NewReader(files []git.File, read func(file string) string) *Reader {
	r := &Reader{read: read, files: map[language][]string{}, found: map[typeName][]declaration{}}
	sizes := map[language]int64{}
	for _, file := range files {
		l := languageOf(file.Path)
		if l == unknown || file.Size > maxFileBytes || foreign.MatchString(file.Path) || trace.Inert(file.Path) {
			continue
		}
		if sizes[l] += file.Size; sizes[l] <= maxBytes {
			r.files[l] = append(r.files[l], file.Path)
		}
	}
	return r
}

var (
	declares    = regexp.MustCompile(`\b(class|record|interface|type|enum|const|function)\s+$`)
	groupedType = regexp.MustCompile(`^\s+struct\s*\{`)
	assigned    = regexp.MustCompile(`^ *= *\w`)
)

// lookUp finds the declaration of a name, such as model.Feed, that is nearest to the file which uses it.
func (r *Reader) lookUp(from, name string) (declaration, bool) {
	qualifier, name := path.Split(strings.ReplaceAll(name, ".", "/"))
	key := typeName{languageOf(from), name}
	if _, known := r.found[key]; !known {
		r.found[key] = nil
		for _, file := range r.files[key.language] {
			if d, ok := declarationIn(file, r.read(file), name); ok {
				r.found[key] = append(r.found[key], d)
			}
		}
	}
	if len(r.found[key]) == 0 {
		return declaration{}, false
	}
	nearness := func(d declaration) (shared int) {
		if qualifier != "" && strings.Contains("/"+strings.TrimSuffix(d.file, path.Ext(d.file))+"/", "/"+qualifier) {
			return maxFileBytes
		}
		for shared < min(len(from), len(d.file)) && from[shared] == d.file[shared] {
			shared++
		}
		return shared
	}
	return slices.MaxFunc(r.found[key], func(a, b declaration) int { return nearness(a) - nearness(b) }), true
}

func declarationIn(file, text, name string) (declaration, bool) {
	for at := 0; name != ""; at += len(name) {
		found := strings.Index(text[at:], name)
		if found < 0 {
			break
		}
		at += found
		before, rest := text[max(0, at-len("interface  ")):at], text[at+len(name):min(len(text), at+longestDeclaration)]
		if rest == "" || isWordByte(rest[0]) {
			continue
		}
		if keyword := declares.FindStringSubmatch(before); keyword != nil {
			return declaration{file, keyword[1], rest}, true
		}
		if strings.HasSuffix(before, "\t") && groupedType.MatchString(rest) || (at == 0 || text[at-1] == '\n') && assigned.MatchString(rest) {
			return declaration{file, "", rest}, true
		}
	}
	return declaration{}, false
}
