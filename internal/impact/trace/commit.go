package trace

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// commit is one side of the diff.
type commit struct {
	tree *git.Tree
	// paths leaves out tests and vendored code.
	paths   []string
	sources map[*graph.Language][]git.File
	// projects maps each folder that has a manifest to the manifests' names.
	projects map[string][]string
	// edits holds the changed lines of each changed source file.
	edits     map[string][]git.LineRange
	specFiles map[string]bool
	// dir is the service's folder.
	dir    string
	launch *launch
	// admitted holds the source files that look inert but that the service uses, and their folders.
	admitted map[string]bool
	// blobs gives the id of each file's content, vendored code apart.
	blobs     map[string]string
	scanned   *scanned
	cancelled func() error
}

func (a *analysis) openCommit(ctx context.Context, repo *git.Repo, revision string, commands []string) (*commit, error) {
	tree, err := repo.Tree(ctx, revision)
	if err != nil {
		return nil, err
	}
	c := &commit{
		tree: tree, sources: map[*graph.Language][]git.File{}, projects: map[string][]string{}, edits: map[string][]git.LineRange{},
		dir: a.dir, admitted: map[string]bool{}, blobs: map[string]string{}, scanned: a.scanned, cancelled: ctx.Err,
	}
	files := slices.DeleteFunc(tree.Files(), func(file git.File) bool { return c.vendors(file.Path) })
	for _, file := range files {
		c.blobs[file.Path] = file.Blob
	}
	c.launch = followCommands(c, commands)
	var setAside []string
	for _, file := range files {
		switch language := languageOf(file.Path); {
		case language == nil, file.Symlink, strings.HasSuffix(file.Path, "_test.go"):
		case c.role(file.Path) == source:
			c.sources[language] = append(c.sources[language], file)
		case c.role(file.Path) == inert:
			setAside = append(setAside, file.Path)
		}
	}
	c.admit(setAside)
	for _, file := range files {
		if language := languageOf(file.Path); c.admitted[file.Path] {
			c.sources[language] = append(c.sources[language], file)
		}
		if isTest(file.Path) && c.role(file.Path) == inert {
			continue
		}
		c.paths = append(c.paths, file.Path)
		if dir, name := path.Dir(file.Path), path.Base(file.Path); isManifest(name) {
			c.projects[dir] = append(c.projects[dir], name)
		}
	}
	for _, files := range c.sources {
		slices.SortFunc(files, func(a, b git.File) int { return strings.Compare(a.Path, b.Path) })
	}
	slices.Sort(c.paths)
	return c, nil
}

// role is roleOf, less the hints that the commit itself disproves.
func (c *commit) role(file string) role {
	role := roleOf(file)
	switch {
	case role != inert:
		return role
	case c.admitted[file]:
		return source
	case c.admitted[path.Dir(file)] && languageOf(file) == nil:
		return roleOf(path.Base(file))
	}
	// The service may itself lie in a folder such as docs or e2e.
	return roleOf(strings.TrimPrefix(file, c.dir+"/"))
}

// isNestedCode finds code in a language with no tracer whose only hint is a folder deep in its project,
// such as app/controllers/tests.
func (c *commit) isNestedCode(file string) bool {
	inProject := strings.TrimPrefix(file, c.project(file)+"/")
	top, _, _ := strings.Cut(strings.TrimPrefix(inProject, "src/"), "/")
	return sourceTypes[path.Ext(file)] && languageOf(file) == nil && !isUnitTest(file) && isTest(file) && !Inert(top+"/"+path.Base(file))
}

func (c *commit) close() {
	if c != nil {
		_ = c.tree.Close() // it was only read
	}
}

func (c *commit) hasEdits(language *graph.Language) bool {
	for file := range c.edits {
		if language.Owns(file) {
			return true
		}
	}
	return false
}

func (c *commit) has(file string) bool {
	_, err := c.tree.Stat(file)
	return err == nil
}

// text returns a file's clean text, or nothing if it is missing or too large to be hand-written.
func (c *commit) text(file string) string {
	if info, err := c.tree.Stat(file); err != nil || info.Size() > 4*maxSourceSize {
		return ""
	}
	data, err := c.tree.ReadFile(file)
	if err != nil {
		return ""
	}
	return string(graph.Clean(data))
}

// vendors reports whether the file is a copy of a dependency. A folder named vendor may just as well
// be the service's own code about vendors, so it needs a package manager's mark.
func (c *commit) vendors(file string) bool {
	if inFolder(file, "node_modules", "site-packages", "bower_components", ".venv", ".yarn", "_vendor") {
		return true
	}
	at := strings.Index("/"+file, "/vendor/")
	if at < 0 {
		return false
	}
	folder := file[:at] + "vendor/"
	return c.has(folder+"modules.txt") || c.has(folder+"autoload.php") || c.has(folder+"github.com") || c.has(folder+"bundle")
}

// project returns the nearest folder above the file that has a manifest.
func (c *commit) project(file string) string {
	dir := path.Dir(file)
	for dir != "." && c.projects[dir] == nil {
		dir = path.Dir(dir)
	}
	return dir
}

func within(file, dir string) bool {
	return dir == "" || dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// foreign reports whether the file belongs to a project beside the one in Request.Dir.
func (a *analysis) foreign(file string) bool {
	return !within(file, a.dir) && !within(a.dir, a.head.project(file))
}

// withoutBrowserCode drops the changes that lie in a package.json project of their own with no route
// in it, when the routes are in another language: that is a web client or a docs site.
func (a *analysis) withoutBrowserCode(broad []Broad, routes []Route) []Broad {
	if len(routes) == 0 || slices.ContainsFunc(routes, func(r Route) bool { return isScript(r.File) }) {
		return broad
	}
	serving := map[string]bool{".": true}
	for _, route := range routes {
		for dir := path.Dir(route.File); !serving[dir]; dir = path.Dir(dir) {
			serving[dir] = true
		}
	}
	return slices.DeleteFunc(broad, func(b Broad) bool {
		dir := a.head.project(b.File)
		// Reaching something means a front end saw a server there.
		return !serving[dir] && slices.Equal(a.head.projects[dir], []string{"package.json"}) && !strings.HasPrefix(b.Why, "reaches")
	})
}
