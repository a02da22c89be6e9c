package openapi

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// These bound the search in a repository full of JSON data.
const (
	maxOpened = 2000
	// maxSearchedBytes is how much is read, in all, of files that lack the usual name.
	maxSearchedBytes = 32 << 20
)

var (
	skippedFolders = regexp.MustCompile(`(?i)^(\..+|node_modules|bower_components|vendor|third[_-]?party|site-packages|venv|` +
		`tests?|testdata|test[_-]\w+|__\w+__|fixtures?|mocks?|e2e|examples?|samples?|target|dist|locales?|i18n)$`)
	usualName    = regexp.MustCompile(`(?i)^(openapi|swagger)\.(ya?ml|json)$`)
	likelyName   = regexp.MustCompile(`(?i)api|swagger|spec|schema|oas`)
	testName     = regexp.MustCompile(`(?i)(^|[._-])(test|fixture|mock)s?[._-]`)
	usualFolders = []string{".", "api", "openapi", "docs", "doc", "spec", "swagger", "api-docs", "src/main/resources"}
	keyStart     = regexp.MustCompile(`(^\s*|\n|[{,]\s*|\n\s*")["']?$`)
	anyValue     = regexp.MustCompile(`^["']?\s*:`)
	versionValue = regexp.MustCompile(`^["']?\s*:\s*["']?[23](\.\d|["'\s,])`)
)

// Find looks under dir for the service's document: in the usual places, then by content. Tests,
// examples, vendored code and the folders in except are passed over. Paths are from the root of fsys.
func Find(fsys fs.FS, dir string, except ...string) (string, bool) {
	dir = path.Clean(cmp.Or(dir, "."))
	candidates := listCandidates(fsys, dir, except)
	budget := int64(maxSearchedBytes)
	for _, c := range candidates[:min(len(candidates), maxOpened)] {
		info, err := fs.Stat(fsys, c.path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if c.likelihood > usuallyNamed {
			if info.Size() > budget {
				continue
			}
			budget -= info.Size()
		}
		// One that is too large is found unread, so that Read can say so.
		if info.Size() > maxBytes || c.holdsDocument(fsys) {
			return c.path, true
		}
	}
	return "", false
}

type likelihood int

const (
	usualPlace likelihood = iota
	usuallyNamed
	suggestive
	unlikely
)

type candidate struct {
	path       string
	likelihood likelihood
}

func listCandidates(fsys fs.FS, dir string, except []string) []candidate {
	var found []candidate
	// A folder that cannot be read holds no document that could be.
	_ = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && name != dir && (skippedFolders.MatchString(entry.Name()) || slices.Contains(except, name)):
			return fs.SkipDir
		case !entry.IsDir() && hasDocumentExtension(name) && !testName.MatchString(entry.Name()):
			found = append(found, candidate{name, rate(strings.TrimPrefix(name, dir+"/"))})
		}
		return nil
	})
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(
			cmp.Compare(a.likelihood, b.likelihood),
			cmp.Compare(strings.Count(a.path, "/"), strings.Count(b.path, "/")),
			cmp.Compare(path.Dir(a.path), path.Dir(b.path)),
			cmp.Compare(stem(a.path), stem(b.path)),
			// Where there are both, the YAML is the source and the JSON is made from it.
			cmp.Compare(path.Ext(b.path), path.Ext(a.path)),
		)
	})
	return found
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func hasDocumentExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func rate(name string) likelihood {
	usual := usualName.MatchString(path.Base(name))
	switch {
	case usual && slices.Contains(usualFolders, path.Dir(name)):
		return usualPlace
	case usual:
		return usuallyNamed
	case likelyName.MatchString(name):
		return suggestive
	}
	return unlikely
}

func (c candidate) holdsDocument(fsys fs.FS) bool {
	data, err := fs.ReadFile(fsys, c.path)
	if err != nil {
		return false
	}
	if data, err = textfile.Decode(data); err != nil {
		return false
	}
	return declaresVersion(data) && (c.likelihood == usualPlace || hasKey(data, "paths", anyValue))
}

func declaresVersion(data []byte) bool {
	return hasKey(data, "openapi", versionValue) || hasKey(data, "swagger", versionValue)
}

// hasKey looks for a key at the start of a line or in braces, without parsing, so that a broken
// document is still found and can be reported.
func hasKey(data []byte, key string, value *regexp.Regexp) bool {
	for rest := data; ; {
		before, after, found := bytes.Cut(rest, []byte(key))
		if !found {
			return false
		}
		rest = after
		const near = 80
		if keyStart.Match(before[max(0, len(before)-near):]) && value.Match(after[:min(len(after), near)]) {
			return true
		}
	}
}
