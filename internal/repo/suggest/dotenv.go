package suggest

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// dotenvNames are the files that frameworks load by themselves.
var dotenvNames = []string{".env", ".env.local", ".env.production", ".env.production.local", ".env.prod", ".env.development", ".env.dev"}

var (
	// otherDotenv matches the files that a service's own code may load, such as config/prod.env.
	otherDotenv = regexp.MustCompile(`(?i)^\.env(\.[\w-]+)*$|^[\w.-]+\.env$`)
	// neverLoaded matches examples, type declarations, and what belongs to tests.
	neverLoaded = regexp.MustCompile(`(?i)\b(example|sample|template|dist|defaults|tests?|testing|testdata|e2e|ci|docs?|node_modules|vendor)s?\b|\.([cm]?[jt]s|json|ya?ml)$`)
)

// RemoveDotenv has the build begin by removing each .env file that a commit holds in the service's folder or
// above it, and by emptying its kin, since they may name real hosts and keys. Only the files' names are looked at.
func (s *Guess) RemoveDotenv(commit fs.FS) {
	for up := ""; fs.ValidPath(path.Join(s.project.dir, up)); up += "../" {
		for _, name := range dotenvNames {
			if _, err := fs.Lstat(commit, path.Join(s.project.dir, up, name)); err == nil {
				s.dotenvs = appendNew(s.dotenvs, up+name)
			}
		}
	}
	_ = fs.WalkDir(commit, s.project.dir, func(file string, entry fs.DirEntry, err error) error { // what can be listed serves
		name := strings.TrimPrefix(file, s.project.dir+"/")
		switch {
		case err != nil, file == s.project.dir:
		case entry.IsDir() && neverLoaded.MatchString(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && otherDotenv.MatchString(entry.Name()) && !neverLoaded.MatchString(entry.Name()) && !slices.Contains(s.dotenvs, name):
			s.emptied = appendNew(s.emptied, shellWord("./"+name))
		}
		return nil
	})
}
