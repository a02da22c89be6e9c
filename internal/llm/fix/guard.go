package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// ErrForbidden is the error of a patch that would change how it is judged, rather than the service.
var ErrForbidden = errors.New("a fix may not")

// Guard knows the files that judge a patch. Whatever the zero value lacks, it protects the config,
// tests, CI files, tools' settings and dependencies by their names.
type Guard struct {
	// Specs are the files of the OpenAPI documents.
	Specs []string
	// Harness holds the user's k6 functions, and the files that the seed and test commands name.
	Harness []string
	// Dir is the folder of the service that is measured, and OtherDirs those of the rest.
	Dir       string
	OtherDirs []string
}

var (
	// plainPath leaves out what git would quote, and what differs between file systems.
	plainPath          = regexp.MustCompile(`^[\w@+.,=()\[\]{}$/-]+$`)
	specName           = regexp.MustCompile(`(?i)(openapi|swagger)[^/]*\.(ya?ml|json)$`)
	deploymentSettings = regexp.MustCompile(`\.(tf|tfvars|ya?ml|json|toml|env|conf|ini|properties)$`)
	testOrTool         = regexp.MustCompile(`(?i)(^|/)(\.|(tests?|testdata|__\w+__|mocks|e2e|cypress|docs?|ci)/)|pipelines|cloudbuild|buildspec|appveyor|codecov|(tox|pytest)\.ini`)
	// specVersion is at the top level in YAML, where an application's own settings may have such a key deeper down.
	specVersion = regexp.MustCompile(`(?m)(^\x{feff}?(openapi|swagger)|"(openapi|swagger)")\s*:\s*["']?[23]\.\d`)
)

// Allows reports whether a patch may change the file.
func (g Guard) Allows(file string) bool { return g.protects(file) == "" }

// AllowsNumbers reports whether a patch may change the file's numbers and nothing else. That goes for what describes
// a deployment too, such as Helm values and Terraform variables, which a start script may render.
func (g Guard) AllowsNumbers(file string) bool {
	what := g.protects(file)
	return what == "" || what == notRun && deploymentSettings.MatchString(file) && !testOrTool.MatchString(file)
}

const notRun = "a test, a CI file or another file that the service does not run"

// protects names what the file is, if a patch may not change it. The file's own name is left out,
// since it is a model's text.
func (g Guard) protects(file string) string {
	lower := strings.ToLower(file)
	is := func(protected string) bool { return strings.EqualFold(path.Clean(protected), file) }
	switch {
	case !fs.ValidPath(file) || file == "." || !plainPath.MatchString(file) || slices.Contains(strings.Split(lower, "/"), ".git"):
		return "a path outside the repository's files"
	case strings.HasPrefix(path.Base(lower), ".loadgate") || strings.HasPrefix(lower, ".loadgate/"):
		return "`" + config.FileName + "`"
	case specName.MatchString(file) || slices.ContainsFunc(g.Specs, is):
		return "the OpenAPI document"
	case slices.ContainsFunc(g.Harness, is):
		return "a script that seeds, tests or loads the service"
	case g.inOtherService(file):
		return "another service than the one that is measured"
	case trace.Inert(file) || trace.Inert(lower):
		return notRun
	case trace.Dependency(file):
		return "the dependencies"
	default:
		return ""
	}
}

// inOtherService goes by the nearest folder, since one service's can lie inside another's.
func (g Guard) inOtherService(file string) bool {
	for dir := path.Dir(file); dir != "." && dir != path.Clean(g.Dir); dir = path.Dir(dir) {
		if slices.ContainsFunc(g.OtherDirs, func(other string) bool { return path.Clean(other) == dir }) {
			return true
		}
	}
	return false
}

// holdsSpec finds a document that the service serves, which the config does not name as a file.
func holdsSpec(head fs.FS, file string) bool {
	if !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(file))) {
		return false
	}
	content, err := fs.ReadFile(head, file)
	return err == nil && specVersion.Match(content)
}

func (g Guard) check(head fs.FS, file string) error {
	what := g.protects(file)
	// A link could lead to a protected file.
	for part := file; what == "" && part != "."; part = path.Dir(part) {
		if info, err := fs.Lstat(head, part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			what = "a symbolic link"
		}
	}
	if what == "" && holdsSpec(head, file) {
		what = "the OpenAPI document"
	}
	if what != "" {
		return fmt.Errorf("it changes %s, which %w", what, ErrForbidden)
	}
	return nil
}
