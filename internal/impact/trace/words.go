package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// pathWord is a word of a file that may name another file, a folder or a module.
type pathWord struct {
	text string
	line int
	use  use
}

// use is what a word's line appears to do with it.
type use uint8

const (
	mentioned use = iota
	// opened: the line deals with files or runs a program.
	opened
	embedded
	imported
)

var (
	commentStarts = []string{"//", "#", "*", "/*", "--"}
	importStarts  = []string{"import ", "from ", "export * ", "} from ", "export {"}
	openingWords  = strings.Fields("path dir join open read fs glob static folder resource file load include")
	runningWords  = strings.Fields("exec run spawn system popen fork")
	placeholder   = regexp.MustCompile(`[$#]?\{[^{}]*\}|%[sdv]`)
)

// pathWordsIn reads code of any language line by line, for its imports and string literals.
func pathWordsIn(code string) (words []pathWord) {
	number := 0
	for line := range strings.Lines(code) {
		number++
		texts, use := readLine(strings.TrimSpace(line))
		for _, text := range texts {
			if len(text) < 200 && !strings.Contains(text, "://") && (use != mentioned || strings.ContainsAny(text, "/.")) {
				words = append(words, pathWord{strings.Clone(text), number, use})
			}
		}
	}
	return words
}

func readLine(line string) ([]string, use) {
	starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	if patterns, ok := strings.CutPrefix(line, "//go:embed "); ok {
		return strings.Fields(strings.NewReplacer("all:", "", `"`, "").Replace(patterns)), embedded
	}
	if slices.ContainsFunc(commentStarts, starts) {
		return nil, mentioned
	}
	literals := literalsIn(line)
	switch imports := slices.ContainsFunc(importStarts, starts); {
	case imports && literals == nil:
		return modulesIn(line), imported
	case literals == nil:
		return nil, mentioned
	case imports, strings.Contains(line, "require("), strings.Contains(line, "import("):
		return literals, imported
	}
	lower := strings.ToLower(line)
	has := func(word string) bool { return strings.Contains(lower, word) }
	if slices.ContainsFunc(runningWords, has) {
		return strings.Fields(strings.Join(literals, " ")), opened
	}
	// What starts with a slash is a route, unless it is put after a folder.
	literals = slices.DeleteFunc(literals, func(s string) bool { return strings.Contains(s, " ") || s[0] == '/' && !has("dir") && !has("resource") })
	if slices.ContainsFunc(openingWords, has) {
		return literals, opened
	}
	return literals, mentioned
}

func literalsIn(line string) (literals []string) {
	for {
		start := strings.IndexAny(line, "\"'`")
		if start < 0 {
			return literals
		}
		literal, rest, closed := strings.Cut(line[start+1:], line[start:start+1])
		if closed && literal != "" {
			literals = append(literals, literal)
		}
		line = rest
	}
}

// modulesIn reads `import a.b, c` and `from a import b`, where b may be a module too.
func modulesIn(line string) []string {
	names := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ,;()", r) })
	if names[0] == "from" && len(names) > 3 {
		for i := 3; i < len(names); i++ {
			names[i] = strings.TrimSuffix(names[1], ".") + "." + names[i]
		}
		names = slices.Delete(names, 2, 3)
	}
	return names[1:]
}

// asGlob writes the word as a path from some folder, with * for what is filled in at run time.
func (w pathWord) asGlob() string {
	name := w.text[strings.LastIndexByte(w.text, ':')+1:] // classpath:, file:
	if strings.ContainsAny(name, "{%") {
		name = placeholder.ReplaceAllString(name, "*")
	}
	return strings.TrimPrefix(strings.TrimPrefix(path.Clean("/"+name), "/*/"), "/")
}
