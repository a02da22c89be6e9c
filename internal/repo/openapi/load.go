package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

const maxWarnings = 20

// source is where a document's files come from.
type source interface {
	read(name string) ([]byte, error)
	// locate names the file that a reference in the file from points to. The error is errRemote or errOutside.
	locate(from, target string) (string, error)
}

var (
	errRemote  = errors.New("is on another host")
	errOutside = errors.New("is outside the repository")
	urlScheme  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+:|//)`)
	localRoot  = regexp.MustCompile(`^(?i:/|~/|file:|[a-z]:/)`)
)

// Read reads the document at name, and the files that it refers to, from fsys alone. For files on
// disk pass the FS of an os.Root, which keeps symbolic links from leading out.
func Read(ctx context.Context, fsys fs.FS, name string) (*Spec, error) {
	if name = path.Clean(name); !fs.ValidPath(name) {
		return nil, fmt.Errorf("%s: the OpenAPI document %w; give a path inside it", name, errOutside)
	}
	data, err := repository{fsys}.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: the OpenAPI %w; check the path, and that the file is committed", name, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	return load(ctx, repository{fsys}, name, data, "/")
}

type repository struct{ fsys fs.FS }

func (r repository) read(name string) ([]byte, error) {
	// Before Open, which may read the whole file.
	switch info, err := fs.Stat(r.fsys, name); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file in it", name)
	case info.Size() > maxBytes:
		return nil, tooLarge(name)
	case info.Mode().IsRegular():
		return fs.ReadFile(r.fsys, name)
	}
	// A pipe has no size.
	pipe, err := r.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	return io.ReadAll(io.LimitReader(pipe, maxBytes+1))
}

func (repository) locate(from, target string) (string, error) {
	name := path.Join(path.Dir(from), target)
	switch {
	case urlScheme.MatchString(target) && !strings.HasPrefix(strings.ToLower(target), "file:"):
		return "", errRemote
	case localRoot.MatchString(target), !fs.ValidPath(name):
		return "", errOutside
	}
	return name, nil
}

// loader builds kin-openapi's model from parsed files. The library's own loader gives up on a whole
// document for one wrong keyword or dangling reference, and cannot say on which line it was.
type loader struct {
	source source
	used   budget
	root   *file
	// files holds nil for a file that could not be read.
	files map[string]*file
	spec  *Spec
	// fatal is the first fault that refuses the whole document.
	fatal  error
	warned map[string]bool

	// Each is built once, however many references lead to it. That also ends recursion.
	schemas    map[*node]*openapi3.Schema
	parameters map[*node]*openapi3.Parameter
	bodies     map[*node]*openapi3.RequestBody
	responses  map[*node]*openapi3.Response
	examples   map[*node]*openapi3.Example
	pathItems  map[*node]*openapi3.PathItem
}

// load reads a document whose relative server URLs are relative to folder.
func load(ctx context.Context, from source, name string, data []byte, folder string) (*Spec, error) {
	l := &loader{
		source:     from,
		used:       budget{ctx: ctx},
		spec:       &Spec{Source: name, Files: []string{name}},
		warned:     map[string]bool{},
		schemas:    map[*node]*openapi3.Schema{},
		parameters: map[*node]*openapi3.Parameter{},
		bodies:     map[*node]*openapi3.RequestBody{},
		responses:  map[*node]*openapi3.Response{},
		examples:   map[*node]*openapi3.Example{},
		pathItems:  map[*node]*openapi3.PathItem{},
	}
	if err := recognise(name, data); err != nil {
		return nil, err
	}
	var err error
	if l.root, err = parse(name, data, &l.used); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	l.files = map[string]*file{name: l.root}
	if err := l.checkVersion(); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if l.spec.Doc = l.document(l.root.root); l.used.overVisited() {
		l.refuse(&problem{name, 0, fmt.Sprintf("references expand past the limit of %d repeated values; %s", maxRepeated, splitRemedy)})
	}
	if err := cmp.Or(ctx.Err(), l.fatal); err != nil {
		return nil, err
	}
	if more := len(l.warned) - maxWarnings; more > 0 {
		l.spec.Warnings = append(l.spec.Warnings, fmt.Sprintf("%s: and %d more warnings", name, more))
	}
	l.spec.listOperations(folder)
	return l.spec, nil
}

// recognise names the things that are most often mistaken for a document.
func recognise(name string, data []byte) error {
	start := strings.TrimSpace(string(data[:min(len(data), 100)]))
	switch {
	case strings.HasPrefix(start, "version https://git-lfs"):
		return &problem{name, 1, "this is a Git LFS pointer; commit the document itself, or set `openapi:` to the route that serves it"}
	case strings.HasPrefix(start, "<") && !strings.HasPrefix(start, "<<"):
		return fmt.Errorf("%s: %w but a web page; name the JSON or YAML that the page displays", name, errNotDocument)
	}
	return nil
}

func (l *loader) checkVersion() error {
	root := l.root.root
	version := declaredVersion(root)
	switch major, _, _ := strings.Cut(version.word(), "."); {
	case root.absent():
		return fmt.Errorf("%s: %w: it is empty; generate or commit it again", l.root.name, errNotDocument)
	case !version.scalar() && !root.get("paths").is(kindMapping):
		return fmt.Errorf("%s:%d: %w: it has no `openapi` or `swagger` version at the top; name the main file of the service's document",
			l.root.name, root.line, errNotDocument)
	case !version.scalar():
		l.warn(root, "there is no `openapi` or `swagger` version; add one, such as `openapi: 3.0.3`")
	case major != "2" && major != "3":
		return version.problem("version %q is not supported; convert the document to OpenAPI 3 or Swagger 2", version.word())
	}
	return nil
}

func declaredVersion(root *node) *node {
	for _, key := range []string{"openapi", "swagger", "swaggerVersion"} {
		if version := root.get(key); version.scalar() {
			return version
		}
	}
	return nil
}

func (l *loader) warn(at *node, format string, args ...any) {
	warning := at.problem(format, args...).Error()
	if !l.warned[warning] && len(l.warned) < maxWarnings {
		l.spec.Warnings = append(l.spec.Warnings, warning)
	}
	l.warned[warning] = true
}

func (l *loader) refuse(err error) {
	if l.fatal == nil {
		l.fatal = err
	}
}

// mapping follows references to a mapping. Anything else is a warning, and nil.
func (l *loader) mapping(n *node, what string) *node {
	n = l.follow(n)
	if !n.absent() && !n.is(kindMapping) {
		l.warn(n, "%s is ignored, because it is not a mapping of keys to values", what)
	}
	if !n.is(kindMapping) {
		return nil
	}
	return n
}
