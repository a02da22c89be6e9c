package python_test

import (
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

// archive splits text into files at lines such as "-- app/main.py --".
func archive(text string) tracetest.Files {
	files := tracetest.Files{}
	for _, part := range strings.Split(text, "\n-- ")[1:] {
		name, content, _ := strings.Cut(part+"\n", " --\n")
		files[name] = content
	}
	return files
}

// edit is a case that replaces text in one file. want is a list of routes, or "broad", or both.
func edit(name, file, from, to, want string) tracetest.Case {
	c := tracetest.Case{Name: name, Edits: []tracetest.Edit{{File: file, Old: from, New: to}}}
	for _, item := range list(want) {
		if item == "broad" {
			c.Broad = true
		} else {
			c.Want = append(c.Want, item)
		}
	}
	return c
}

func list(text string) []string {
	var items []string
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
