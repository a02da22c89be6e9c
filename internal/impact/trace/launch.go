package trace

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// launch is the files of one commit that the service's commands reach: those that a command names, and
// those that these name in turn.
type launch struct {
	commit *commit
	// files are named outright or by a glob, and folders as a whole.
	files, folders map[string]bool
	globs          map[string]bool
	// words holds every word seen so far, any of which may name a recipe.
	words map[string]bool
	// recipes are those of the task files seen so far that no word has named yet.
	recipes []recipe
	queue   []script
}

// script is shell commands, or other text that names files in the same way.
type script struct{ dir, text string }

// impliedFiles are what a program reads without being told to.
var impliedFiles = map[string]string{
	"make": "Makefile makefile GNUmakefile", "just": "justfile Justfile", "task": "Taskfile.yml Taskfile.yaml",
	"npm": "package.json", "yarn": "package.json", "pnpm": "package.json", "bun": "package.json",
	"compose": "compose.yaml compose.yml docker-compose.yaml docker-compose.yml", "docker-compose": "docker-compose.yaml docker-compose.yml",
	"gunicorn": "gunicorn.conf.py", "nodemon": "nodemon.json", "sqlc": "sqlc.yaml sqlc.yml", "pip": "setup.cfg MANIFEST.in",
	"gradlew": "gradle/wrapper/gradle-wrapper.properties", "foreman": "Procfile", "honcho": "Procfile", "tox": "tox.ini",
}

var (
	shellVariable = regexp.MustCompile(`\$[{(]\w+[})]|\$\w+`)
	shellComment  = regexp.MustCompile(`(?m)(^|\s)#.*`)
	// siblingPath is how a manifest names another project of the repository: ../lib.
	siblingPath = regexp.MustCompile(`\.\./[\w./-]*`)
	taskFile    = regexp.MustCompile(`(?i)^((gnu)?makefile|justfile|.*\.mk)$`)
	scriptLike  = set(`.sh .bash .zsh .yml .yaml .toml .ini .conf .cfg .env`)
)

func followCommands(c *commit, commands []string) *launch {
	// Package managers run these scripts unasked.
	l := &launch{commit: c, files: map[string]bool{}, folders: map[string]bool{}, globs: map[string]bool{}, words: set("install prepare")}
	for _, command := range commands {
		l.queue = append(l.queue, script{c.dir, command})
	}
	for manifest := range manifests {
		l.queue = append(l.queue, script{c.dir, strings.Join(siblingPath.FindAllString(c.text(path.Join(c.dir, manifest)), -1), " ")})
	}
	l.finish()
	return l
}

func (l *launch) finish() {
	for len(l.queue) > 0 {
		scripts := l.queue
		l.queue = nil
		for _, s := range scripts {
			l.read(s)
		}
		l.recipes = slices.DeleteFunc(l.recipes, func(r recipe) bool {
			asked := slices.ContainsFunc(r.names, func(name string) bool { return l.words[name] })
			if asked {
				l.queue = append(l.queue, r.script)
			}
			return asked
		})
	}
}

// reaches reports whether a command may read or run the file. To name a folder is not to use the README,
// the docs or the tests in it.
func (l *launch) reaches(file string) bool {
	if l.files[file] || l.folders[file] {
		return true
	}
	for dir := path.Dir(file); dir != "." && !isReadme(file); dir = path.Dir(dir) {
		if inside := file[len(dir)+1:]; l.folders[dir] && !isTest(inside) && !isDocumentation(inside) {
			return true
		}
	}
	return false
}

func pathWords(text string) []string {
	text = shellVariable.ReplaceAllString(shellComment.ReplaceAllString(text, ""), "*")
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./*@+-", r)
	})
}

func (l *launch) read(s script) {
	// Any folder that the script names may be one that it changes to.
	const mostDirs = 32
	dirs := []string{s.dir, l.commit.dir, "."}
	// A recipe's name may hold a colon, as in build:css.
	for _, word := range strings.FieldsFunc(s.text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';&|()`, r) }) {
		l.words[word] = true
	}
	for _, word := range pathWords(s.text) {
		if l.commit.cancelled() != nil {
			return
		}
		word = strings.TrimSuffix(strings.TrimLeft(strings.TrimPrefix(word, "*/"), "/@-"), "/...")
		if strings.Trim(word, "*./") == "" {
			continue
		}
		l.words[path.Base(word)] = true
		module := strings.ReplaceAll(word, ".", "/")
		names := []string{word, word + ".js", module + ".py", module + "/__main__.py"}
		for _, dir := range dirs {
			for _, name := range names {
				if folder := l.add(path.Join(dir, name)); folder != "" && len(dirs) < mostDirs && !slices.Contains(dirs, folder) {
					dirs = append(dirs, folder)
				}
			}
		}
	}
	l.addImplied(dirs)
}

// addImplied comes after a script's words, since a program may come before its folder: make -C ops.
func (l *launch) addImplied(dirs []string) {
	for _, dir := range dirs {
		for program, files := range impliedFiles {
			for file := range strings.FieldsSeq(files) {
				if l.words[program] {
					l.add(path.Join(dir, file))
				}
			}
		}
	}
}

// add takes in a path or a glob, and returns it if it is a folder.
func (l *launch) add(name string) (folder string) {
	if strings.Contains(name, "*") {
		l.addGlob(name)
		return ""
	}
	info, err := l.commit.tree.Lstat(name)
	switch {
	case err != nil, l.files[name]:
	case info.Mode()&fs.ModeSymlink != 0:
		l.files[name] = true
		target, _ := l.commit.tree.ReadLink(name)
		return l.add(path.Join(path.Dir(name), target))
	case info.IsDir():
		// The service's own folder says nothing about any one file in it.
		l.folders[name] = !within(l.commit.dir, name)
		return name
	default:
		l.files[name] = true
		l.follow(name)
	}
	return ""
}

// addGlob takes in the files that match, or whose folder does. It goes through the list of files, since
// a search of the tree could circle through symbolic links.
func (l *launch) addGlob(glob string) {
	if l.globs[glob] {
		return
	}
	l.globs[glob] = true
	for file := range l.commit.blobs {
		for _, name := range []string{file, path.Dir(file)} {
			if ok, _ := path.Match(glob, name); ok && !isUnitTest(file) && !strings.Contains(name, "*") {
				l.add(name)
			}
		}
	}
}

// follow queues the part of a file that may name further files.
func (l *launch) follow(file string) {
	dir, name, ext := path.Dir(file), path.Base(file), path.Ext(file)
	switch {
	case name == "package.json":
		l.recipes = append(l.recipes, packageScripts(dir, l.commit.text(file))...)
	case taskFile.MatchString(name):
		always, rules := makeRules(dir, l.commit.text(file))
		l.queue, l.recipes = append(l.queue, script{dir, always}), append(l.recipes, rules...)
	case ext == "" || scriptLike[ext]:
		if text := l.commit.text(file); !isSpec(text) && !strings.Contains(text, "\x00") {
			l.queue = append(l.queue, script{dir, text})
		}
	}
}
