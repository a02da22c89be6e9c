package trace

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/git"
)

// edit is a changed file that is not source.
type edit struct {
	file string
	line int
	role role
}

// triage decides how each side of a change will be followed. A rename has two sides, and they may
// differ in kind.
func (a *analysis) triage(change git.Change, ignore func(string) bool) {
	counts := func(file string) bool { return file != "" && (ignore == nil || !ignore(file)) }
	if counts(change.OldPath) && !a.editSource(a.base, change, change.OldPath, change.Removed) && change.OldPath != change.NewPath {
		a.editOther(a.base, change, change.OldPath)
	}
	if counts(change.NewPath) && !a.editSource(a.head, change, change.NewPath, change.Added) {
		a.editOther(a.head, change, change.NewPath)
	}
}

func (a *analysis) editSource(c *commit, change git.Change, file string, lines []git.LineRange) bool {
	if change.Submodule || change.Symlink || c.role(file) != source || c.vendors(file) {
		return false
	}
	c.edits[file] = lines
	return true
}

func (a *analysis) editOther(c *commit, change git.Change, file string) {
	role := c.role(file)
	a.migrates = a.migrates || role == migration && !a.foreign(file)
	switch {
	case role != dependencies && !isTest(file) && !change.Symlink && !change.Submodule && !c.vendors(file) && c.describesAPI(file):
		a.documents = append(a.documents, file)
	case c.launch.reaches(file):
		a.launched = append(a.launched, Broad{file, "is used by one of the service's commands"})
	case change.Submodule:
		if !a.foreign(file) && (!isTest(file+"/") && !isDocumentation(file+"/") || len(a.namings().ofFolder(file+"/file")) > 0) {
			a.broad = append(a.broad, Broad{file, "is a submodule, whose code cannot be read"})
		}
	case a.deployed && (role == inert || role == asset) && deploys(file):
		a.broad = append(a.broad, Broad{file, "may change how the service is deployed"})
	case role == inert && c.isNestedCode(file) && !a.foreign(file):
		a.broad = append(a.broad, Broad{file, describe(otherLanguage, file)})
	case role == inert:
		a.findReaders(change, file)
	case a.onlyCommentsDiffer(change):
	case a.foreign(file):
		if role == data || role == asset {
			a.data = append(a.data, edit{file, firstLine(change), asset})
		}
	case c.vendors(file):
		a.broad = append(a.broad, Broad{file, "is vendored code"})
	case change.Symlink && role != asset:
		a.broad = append(a.broad, Broad{file, "is a symbolic link"})
	case role == asset:
		a.findReaders(change, file)
	case role == data:
		a.data = append(a.data, edit{file, firstLine(change), role})
	default:
		a.broad = append(a.broad, Broad{file, describe(role, file)})
	}
}

// findReaders looks for code that names a file which would otherwise not count.
func (a *analysis) findReaders(change git.Change, file string) {
	// Go never builds these, so there is no need to read the code.
	if strings.HasSuffix(file, "_test.go") {
		return
	}
	for _, s := range a.namings().of(file) {
		a.readers = append(a.readers, reader{s, edit{file: file, line: firstLine(change)}})
	}
	if a.runByScripts()[file] {
		a.broad = append(a.broad, Broad{file, "is used by a script that the service's code names"})
	}
}

// followNamedScripts returns the files that are reached from the shell scripts which code names.
func (a *analysis) followNamedScripts() map[string]bool {
	var scripts []string
	for _, file := range a.head.paths {
		if path.Ext(file) == ".sh" && len(a.namings().ofFile(file)) > 0 {
			scripts = append(scripts, "cd "+path.Dir(file)+"\n"+a.head.text(file))
		}
	}
	return followCommands(a.head, scripts).files
}

// deploys reports whether a pipeline that builds and deploys the service may use the file.
func deploys(file string) bool {
	return !isTest(file) && !isDocumentation(file) && !proseTypes[path.Ext(file)] && (isDeployment(file) || deploymentFiles.MatchString(file))
}

var deploymentFiles = regexp.MustCompile(`(?i)makefile$|compose[^/]*\.ya?ml$|\.(tf|tfvars|mk|sh)$|skaffold|cloudbuild|buildspec|deploy`)

func describe(role role, file string) string {
	switch {
	case role == dependencies:
		return "changes the service's dependencies"
	case role == migration:
		return "is a database migration"
	case strings.HasPrefix(path.Base(file), ".loadgate."):
		return "changes how loadgate runs the service"
	case role == settings:
		return "configures the whole service"
	}
	return "is in a language that loadgate cannot analyse"
}

func firstLine(change git.Change) int {
	for _, lines := range slices.Concat(change.Added, change.Removed) {
		return lines.First
	}
	return 0
}

// commentMarks gives the start of a whole-line comment, by extension or name.
var commentMarks = map[string]string{
	".yml": "#", ".yaml": "#", ".toml": "#", ".properties": "#", ".env": "#", ".ini": "#", ".conf": "#", ".cfg": "#",
	".rb": "#", ".ex": "#", ".exs": "#", ".graphql": "#", "Dockerfile": "#", "requirements.txt": "#",
	".sql": "--", ".lua": "--", ".hs": "--",
	"go.mod": "//", ".gradle": "//", ".proto": "//", ".prisma": "//", ".rs": "//", ".kt": "//", ".kts": "//",
	".scala": "//", ".cs": "//", ".php": "//", ".swift": "//", ".c": "//", ".h": "//", ".cpp": "//",
}

// directive finds comments that tools obey: those of goose, dbmate, sqlc and the like.
var directive = regexp.MustCompile(`^--\s*(\+|name:|migrate:|changeset)`)

// onlyCommentsDiffer compares a file that no front end reads, less its blank lines, line ends and
// whole-line comments.
func (a *analysis) onlyCommentsDiffer(change git.Change) bool {
	if change.OldPath != change.NewPath || change.Binary || change.Symlink {
		return false
	}
	mark := cmp.Or(commentMarks[path.Base(change.NewPath)], commentMarks[path.Ext(change.NewPath)])
	meaning := func(text string) (lines []string) {
		for line := range strings.Lines(text) {
			trimmed := strings.TrimSpace(line)
			if comment := mark != "" && strings.HasPrefix(trimmed, mark) && !directive.MatchString(trimmed); trimmed != "" && !comment {
				lines = append(lines, strings.TrimRight(line, " \t\n"))
			}
		}
		return lines
	}
	before := a.base.text(change.OldPath)
	return before != "" && slices.Equal(meaning(before), meaning(a.head.text(change.NewPath)))
}
