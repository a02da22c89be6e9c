// Package manual checks that the manual's links, and the source's pointers to it, lead somewhere.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("../..")

	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // without a colon, so relative
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	manualPage  = regexp.MustCompile(`\bdocs/[\w-]+\.md(#[\w-]+)?`)
	sourcePath  = regexp.MustCompile("`([\\w/]+/(?:\\w+\\.go)?)`")
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func exists(file string) bool {
	_, err := fs.Stat(repository, path.Clean(file))
	return err == nil
}

// resolves reports whether FILE or FILE#ANCHOR exists. Anchors are spelled as GitHub spells them.
func resolves(t *testing.T, target string) bool {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if !exists(file) || anchor == "" {
		return exists(file)
	}
	headings := heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, file), ""), -1)
	return slices.ContainsFunc(headings, func(h []string) bool {
		return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
	})
}

// files lists the repository's files, without fixtures and what tools leave there.
func files(t *testing.T) []string {
	t.Helper()
	var found []string
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			found = append(found, file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, file := range files(t) {
		var targets []string
		if path.Ext(file) == ".md" {
			for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, file), ""), -1) {
				if strings.HasPrefix(match[1], "#") {
					targets = append(targets, file+match[1])
				} else {
					targets = append(targets, path.Join(path.Dir(file), match[1]))
				}
			}
		}
		// Tests name the docs of the repositories that they make up.
		if !strings.HasSuffix(file, "_test.go") {
			targets = append(targets, manualPage.FindAllString(read(t, file), -1)...)
		}
		for _, target := range targets {
			checked++
			if !resolves(t, target) {
				t.Errorf("%s points to %s, which does not exist", file, target)
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}

func TestInternalsNamesRealFiles(t *testing.T) {
	t.Parallel()
	paths := sourcePath.FindAllStringSubmatch(read(t, "docs/internals.md"), -1)
	if len(paths) == 0 {
		t.Error("no path was found")
	}
	for _, match := range paths {
		if !exists(match[1]) && !exists("internal/"+match[1]) {
			t.Errorf("docs/internals.md names %s, which does not exist", match[1])
		}
	}
}
