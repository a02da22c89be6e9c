// Package runbook finds the pages of advice that match a regression: the repository's own, and a
// built-in one for each class.
package runbook

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/memory/okf"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	maxFiles     = 1000
	maxFileBytes = 512 << 10
	maxWarnings  = 3
	// searchDepth is how many folders down runbooks are looked for.
	searchDepth = 4
)

// Runbook is one Markdown file.
type Runbook struct {
	file string
	okf.Document
}

// Load reads the runbooks under dir, or with no dir those that it finds. Whatever it cannot read is a
// warning, in a sentence.
func Load(files fs.FS, dir string) (books []Runbook, warnings []string) {
	dirs := []string{path.Clean(dir)}
	if dir == "" {
		dirs = discover(files, ".", searchDepth)
	} else if _, err := fs.Stat(files, dirs[0]); err != nil {
		return nil, []string{fmt.Sprintf("`runbooks` names %s, which the target branch lacks.", format.Quote(dir))}
	}
	names := markdownFiles(files, dirs)
	if len(names) > maxFiles {
		names = names[:maxFiles]
		warnings = append(warnings, fmt.Sprintf("Only the first %s were read; name a smaller folder under `runbooks`.", format.Count(maxFiles, "runbook")))
	}
	broken := 0
	for _, file := range names {
		book, err := read(files, file)
		switch {
		case err != nil:
			if broken++; broken <= maxWarnings {
				warnings = append(warnings, fmt.Sprintf("The runbook %s was left out: %s.", format.Quote(file), format.Excerpt(err.Error())))
			}
		// An export of memory holds no advice, and its lessons are recalled as such.
		case book.Value("generated", "by") != okf.Producer && !strings.EqualFold(book.Value("status"), "deprecated"):
			books = append(books, book)
		}
	}
	if broken > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("%s could not be read in all.", format.Count(broken, "runbook")))
	}
	return books, warnings
}

var notOurs = []string{".git", "node_modules", "vendor", "third_party", "testdata", "fixtures", ".venv", "venv"}

// discover finds the folders that are called runbooks, and the roots of OKF bundles.
func discover(files fs.FS, dir string, depth int) (found []string) {
	entries, _ := fs.ReadDir(files, dir)
	for _, entry := range entries {
		name, folder := strings.ToLower(entry.Name()), path.Join(dir, entry.Name())
		switch {
		case !entry.IsDir() || slices.Contains(notOurs, name):
		case isRunbookFolder(name) || isBundle(files, folder):
			found = append(found, folder)
		case depth > 1:
			found = append(found, discover(files, folder, depth-1)...)
		}
	}
	return found
}

func isRunbookFolder(name string) bool {
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(name), "s"), ".") == "runbook"
}

func isMarkdown(file string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(path.Ext(file)))
}

func isBundle(files fs.FS, dir string) bool {
	index, err := read(files, path.Join(dir, "index.md"))
	return err == nil && index.Value("okf_version") != ""
}

func markdownFiles(files fs.FS, dirs []string) (names []string) {
	for _, dir := range dirs {
		_ = fs.WalkDir(files, dir, func(file string, entry fs.DirEntry, err error) error {
			listing := okf.Reserved(file) || strings.EqualFold(path.Base(file), "README.md") && path.Dir(file) == dir
			if err == nil && !entry.IsDir() && isMarkdown(file) && !listing {
				names = append(names, file)
			}
			return nil
		})
	}
	return names
}

func read(files fs.FS, file string) (Runbook, error) {
	if info, err := fs.Stat(files, file); err == nil && info.Size() > maxFileBytes {
		return Runbook{}, fmt.Errorf("it is over %s", format.Bytes(maxFileBytes))
	}
	data, err := fs.ReadFile(files, file)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return Runbook{}, err
	}
	document, err := okf.Parse(data)
	return Runbook{file, document}, err
}

var (
	firstHeading = regexp.MustCompile(`(?m)\A\s*(\S.*)\n=+ *$|^# +(.+?)[ #]*$`)
	notProse     = regexp.MustCompile("(?s:<!--.*?-->|```.*?```)|(?m:^#+ .*$|^.*\\n[=-]{3,} *$|^\\|.*$)")
	fencedCode   = regexp.MustCompile("(?s)```.*?```")
)

func (b Runbook) title() string {
	heading := ""
	if found := firstHeading.FindStringSubmatch(fencedCode.ReplaceAllString(b.Body, "")); found != nil {
		heading = found[1] + found[2]
	}
	return format.Excerpt(cmp.Or(b.Value("title"), heading, strings.TrimSuffix(path.Base(b.file), path.Ext(b.file))))
}

func (b Runbook) summary() string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(notProse.ReplaceAllString(b.Body, "")), "\n\n")
	return format.Excerpt(cmp.Or(b.Value("description"), paragraph))
}

//go:embed builtin/*.md
var builtin embed.FS

// builtIn gives the whole text as the summary, since there is no file to open.
func builtIn(class report.Class) (_ report.Runbook, ok bool) {
	book, err := read(builtin, "builtin/"+string(class)+".md")
	return report.Runbook{Title: book.title(), Summary: strings.Join(strings.Fields(book.Body), " ")}, err == nil
}
