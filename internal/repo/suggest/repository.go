package suggest

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// These bound the work on a large repository. The shallowest files, which say the most, come first.
const (
	maxFiles        = 50_000
	maxSources      = 1500
	maxFileBytes    = 256 << 10
	maxProjectDepth = 3
	maxProjects     = 40
)

var (
	ignoredFolder = regexp.MustCompile(`^(\..+|_.*|node_modules|vendor|third[_-]?party|site-packages|venv|target|dist|build|tests?|testdata|e2e|fixtures?|mocks?)$`)
	// asideFolder holds projects that are not the repository's service. Inside a project it is an ordinary name.
	asideFolder = regexp.MustCompile(`(^|/)(examples?|samples?|docs?|bench|benchmarks?|tools|scripts|templates?)(/|$)`)
	testFile    = regexp.MustCompile(`^test_|^conftest\.|[._](test|spec)\.\w+$`)
	// plainName keeps out names that would need quoting in a command, or could break out of a comment.
	plainName = regexp.MustCompile(`^[\pL\pN_@.][\pL\pN_@.+ -]*$`)
)

type repository struct {
	fsys      fs.FS
	files     []string
	texts     map[string]string
	cancelled func() error
}

func openRepository(ctx context.Context, fsys fs.FS) *repository {
	repo := &repository{fsys: fsys, texts: map[string]string{}, cancelled: ctx.Err}
	for queue := []string{"."}; len(queue) > 0 && len(repo.files) < maxFiles && ctx.Err() == nil; queue = queue[1:] {
		entries, _ := fs.ReadDir(fsys, queue[0]) // a folder that cannot be read suggests nothing
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !plainName.MatchString(name):
			case entry.IsDir() && !ignoredFolder.MatchString(name):
				queue = append(queue, path.Join(queue[0], name))
			case entry.Type().IsRegular() && !testFile.MatchString(name):
				repo.files = append(repo.files, path.Join(queue[0], name))
			}
		}
	}
	return repo
}

// read gives the start of a file, or "" when it is missing or is not text.
func (r *repository) read(name string) string {
	text, known := r.texts[name]
	if known || r.cancelled() != nil {
		return text
	}
	if target, err := fs.ReadLink(r.fsys, name); err == nil && strings.HasPrefix(path.Base(target), ".env") {
		return ""
	}
	if file, err := r.fsys.Open(name); err == nil {
		data, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
		_ = file.Close()
		data, _ = textfile.Decode(data)
		text = string(data)
	}
	r.texts[name] = text
	return text
}

// project is a folder with a manifest. Its methods take and give paths relative to that folder.
type project struct {
	repo    *repository
	dir     string
	sources []string
	// text is all of the sources in lower case, once mentions has needed it.
	text *string
}

// part is the project in one of this one's folders.
func (p *project) part(folder string) *project {
	part := &project{repo: p.repo, dir: path.Join(p.dir, folder)}
	for _, file := range p.sources {
		if name, inside := strings.CutPrefix(file, folder+"/"); inside {
			part.sources = append(part.sources, name)
		}
	}
	return part
}

// whole is the repository as one project, in whatever language.
func (r *repository) whole() *project {
	p := &project{repo: r, dir: "."}
	for _, file := range r.files {
		if len(p.sources) < maxSources && anySource.MatchString(file) {
			p.sources = append(p.sources, file)
		}
	}
	return p
}

var anySource = regexp.MustCompile(`\.(go|py|[cm]?[jt]s|java|kt|scala|clj|rs|rb|php|cs|exs?|cc?|cpp|swift|dart|lua|pl|hs|zig|cr)$`)

// mentions reports whether a source holds the word, in any letter case.
func (p *project) mentions(word string) bool {
	if p.text == nil {
		var all strings.Builder
		for _, file := range p.sources {
			all.WriteString(strings.ToLower(p.read(file)))
		}
		p.text = new(all.String())
	}
	return strings.Contains(*p.text, strings.ToLower(word))
}

func (r *repository) projects(lang language) []*project {
	byDir := map[string]*project{}
	var projects []*project
	for _, file := range r.files {
		dir := path.Dir(file)
		if !slices.Contains(lang.manifests, path.Base(file)) || byDir[dir] != nil || (lang.ownsNested && owner(byDir, file) != nil) {
			continue
		}
		byDir[dir] = &project{repo: r, dir: dir}
		if strings.Count(file, "/") <= maxProjectDepth && !asideFolder.MatchString(dir) && len(projects) < maxProjects {
			projects = append(projects, byDir[dir])
		}
	}
	for _, file := range r.files {
		if p := owner(byDir, file); p != nil && len(p.sources) < maxSources && slices.Contains(lang.extensions, path.Ext(file)) {
			p.sources = append(p.sources, strings.TrimPrefix(file, p.dir+"/"))
		}
	}
	return projects
}

func owner(byDir map[string]*project, file string) *project {
	dir := path.Dir(file)
	for byDir[dir] == nil && dir != "." {
		dir = path.Dir(dir)
	}
	return byDir[dir]
}

func (p *project) read(name string) string { return p.repo.read(path.Join(p.dir, name)) }

func (p *project) has(name string) bool {
	_, err := fs.Stat(p.repo.fsys, path.Join(p.dir, name))
	return err == nil
}

// first gives the first of the files that exists.
func (p *project) first(names ...string) string {
	if i := slices.IndexFunc(names, p.has); i >= 0 {
		return names[i]
	}
	return ""
}

// hasHereOrAbove finds a lock file, which a workspace keeps at its top.
func (p *project) hasHereOrAbove(name string) bool {
	for range strings.Count(p.dir, "/") + 2 {
		if p.has(name) {
			return true
		}
		name = "../" + name
	}
	return false
}

// hit is a match in a source file. value is the pattern's first group that is not empty.
type hit struct{ file, value string }

func (p *project) searchAll(pattern *regexp.Regexp) []hit {
	var hits []hit
	for _, file := range p.sources {
		for _, match := range pattern.FindAllStringSubmatch(p.read(file), -1) {
			hits = append(hits, hit{file, cmp.Or(match[1:]...)})
		}
	}
	return hits
}

// search gives the shallowest hit, passing over examples and scripts.
func (p *project) search(pattern *regexp.Regexp) (hit, bool) {
	for _, file := range p.sources {
		if asideFolder.MatchString(file) && !strings.Contains(file, "src/main/") {
			continue
		}
		if match := pattern.FindStringSubmatch(p.read(file)); match != nil {
			return hit{file, cmp.Or(match[1:]...)}, true
		}
	}
	return hit{}, false
}

// capture gives the first group of pattern's first match in text, or "".
func capture(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

// shellWord quotes a path, in which plainName allows no special character but a space.
func shellWord(name string) string {
	if strings.Contains(name, " ") {
		return "'" + name + "'"
	}
	return name
}

func andThen(commands ...string) string {
	return strings.Join(slices.DeleteFunc(commands, func(c string) bool { return c == "" }), " && ")
}
