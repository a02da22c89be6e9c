package profile

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// libraryRoot ends the part of a path that says where on the machine a library is.
	libraryRoot = regexp.MustCompile(`^(?:.*/)?(?:node_modules|site-packages|dist-packages|pkg/mod|vendor)/|^.*/lib/python[\d.t]+/|^.*/go[^/]*/src/`)
	installed   = regexp.MustCompile(`/(?:site|dist)-packages/(.*)`)
	// moduleVersion is in the paths of a Go module that a go.mod replaces with a folder.
	moduleVersion = regexp.MustCompile(`@v[^/]+`)
	moduleLine    = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)
	vendored      = regexp.MustCompile(`(^|/)(vendor|node_modules|site-packages)/`)
)

// sources tells which of the files that a runtime names are the commit's.
type sources struct {
	// checkout is the folder that holds the commit, and serviceDir the service's, relative to that.
	checkout, serviceDir string
	committed            map[string]bool
	// byName lists the committed files by their last name, and modules the folders of Go's modules by their path.
	byName, modules map[string][]string
}

func readSources(tree fs.FS, checkout, serviceDir string) *sources {
	s := &sources{checkout: checkout, serviceDir: serviceDir, committed: map[string]bool{}, byName: map[string][]string{}, modules: map[string][]string{}}
	_ = fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || vendored.MatchString(file) {
			return nil //nolint:nilerr // What cannot be listed counts as a library's.
		}
		s.committed[file] = true
		s.byName[entry.Name()] = append(s.byName[entry.Name()], file)
		if entry.Name() == "go.mod" {
			text, _ := fs.ReadFile(tree, file)
			if module := moduleLine.FindStringSubmatch(string(text)); module != nil {
				s.modules[module[1]] = append(s.modules[module[1]], path.Dir(file))
			}
		}
		return nil
	})
	return s
}

// name is a file's path in the repository or, for any other, a name that tells nothing of the machine.
func (s *sources) name(runtime, file string) string {
	if own := s.only(s.candidates(runtime, file)); own != "" {
		return own
	}
	if root := libraryRoot.FindString(file); root != "" {
		return libraryPrefix + file[len(root):]
	}
	if path.IsAbs(file) {
		return libraryPrefix + path.Base(file)
	}
	return libraryPrefix + file
}

func (s *sources) candidates(runtime, file string) []string {
	if inside, ok := strings.CutPrefix(path.Clean(file), s.checkout+"/"); ok && s.committed[inside] {
		return []string{inside}
	}
	var found []string
	switch copied := installed.FindStringSubmatch(file); {
	case runtime == jvmRuntime:
		found = slices.DeleteFunc(s.endingIn(strings.TrimPrefix(file, "/")), func(own string) bool { return strings.Contains("/"+own, "/src/test/") })
	case copied != nil && strings.Contains(copied[1], "/"):
		// The repository's own package may be installed. One inside another of its packages only shares a library's name.
		found = slices.DeleteFunc(s.endingIn(copied[1]), func(own string) bool { return s.committed[strings.TrimSuffix(own, copied[1])+"__init__.py"] })
	case strings.HasSuffix(file, ".go") && !path.IsAbs(file):
		// -trimpath puts the module's path in the place of its folder, and forgets that of a file named on the command line.
		file = moduleVersion.ReplaceAllString(file, "")
		for module, folders := range s.modules {
			if rest, ok := strings.CutPrefix(file, module+"/"); ok {
				for _, folder := range folders {
					found = append(found, path.Join(folder, rest))
				}
			}
		}
		if folder := path.Dir(file); folder == "." || folder == "command-line-arguments" {
			found = s.endingIn(path.Base(file))
		}
	}
	return slices.DeleteFunc(found, func(own string) bool { return !s.committed[own] })
}

func (s *sources) endingIn(ending string) []string {
	return slices.DeleteFunc(slices.Clone(s.byName[path.Base(ending)]), func(own string) bool { return !strings.HasSuffix("/"+own, "/"+ending) })
}

// only is the one candidate, or the one in the service's folder. It never guesses between two.
func (s *sources) only(candidates []string) string {
	slices.Sort(candidates)
	if candidates = slices.Compact(candidates); len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(own string) bool { return !strings.HasPrefix(own, path.Clean(s.serviceDir)+"/") })
	}
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}
