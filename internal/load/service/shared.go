package service

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/text/format"
)

var (
	// sharedByDesign matches toolchains and caches, whose files are named by version or by content.
	sharedByDesign = regexp.MustCompile(`(?i)/(\.cache|Library/Caches|go-build|pkg/mod|\.gradle|\.npm|\.m2/wrapper|\.rustup|\.volta|\.asdf|\.nvm/versions/node/[^/]+/bin/node$|` +
		`\.local/share/(uv/python|mise|pnpm/store)|\.sdkman|cache/scopes/\w+/packages)(/|$)|^/(proc|sys|dev|run)/`)
	// notCode matches what a service writes while the other side may still be building.
	notCode = regexp.MustCompile(`(?i)\.(log|out|pid|lock|pyc|db|sqlite3?)(-wal|-shm|-journal)?$|/hsperfdata_`)
)

// SharedCode says why two running sides cannot be trusted to run their own code, or returns "". Each
// has its own place to install into, but a build can still name a path that both of them use.
func SharedCode(base, head *Side) string {
	if head.files.box != nil {
		return "" // a confined build can write nothing that the other side sees
	}
	baseUses := base.outsideFiles()
	for _, file := range head.outsideFiles() {
		if !slices.Contains(baseUses, file) || head.isDownload(file) {
			continue
		}
		if base.builds.wrote(file) || head.builds.wrote(file) {
			return fmt.Sprintf("both run %s, which a build wrote; have `service.build` write inside the checkout", format.Quote(file))
		}
		if name := filepath.Base(file); slices.Contains(head.files.installedPrograms(), name) && !head.runsOwn(name) {
			return fmt.Sprintf("both run %s, and not the one that their builds installed; start it as %s, which each side finds on its own PATH",
				format.Quote(file), format.Quote(name))
		}
	}
	for _, side := range []*Side{head, base} {
		if dir := side.files.installedInSharedPython(); dir != "" {
			return fmt.Sprintf("a build installed the service into %s, which both sides import from; use plain `pip` or a virtual environment in the checkout", format.Quote(dir))
		}
	}
	return ""
}

// period is when a side was built. It is zero for a build of an earlier run's.
type period struct{ from, to time.Time }

// wrote goes by the time of the last change of status, which `cp -p` cannot set back.
func (p period) wrote(path string) bool {
	const clockLag = 50 * time.Millisecond // a file's time comes from a coarser clock
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return false
	}
	changed := time.Unix(status.Ctim.Unix())
	return changed.After(p.from.Add(-clockLag)) && changed.Before(p.to)
}

// runsOwn reports whether one of the service's processes runs the side's own program of that name.
func (s *Side) runsOwn(program string) bool {
	own := filepath.Join(s.files.installDir(), "bin", program)
	target, _ := filepath.EvalSymlinks(own)
	return slices.ContainsFunc(s.codePaths(), func(path string) bool { return path == own || path == target })
}

// codePaths lists where the service's code may come from: its processes' programs, arguments and open
// files, the paths in its start command, and the folders that the config has it search for modules.
func (s *Side) codePaths() []string {
	pids := s.PIDs()
	paths := slices.Collect(maps.Keys(openFiles(pids)))
	add := func(dir, text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=:;&|<>", r) }) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(dir, word)
			}
			paths = append(paths, filepath.Clean(word))
		}
	}
	add(s.files.serviceDir(), s.spec.Service.Start)
	for _, pid := range pids {
		running := &process.Process{Pid: int32(pid)}
		// A process that has ended meanwhile gives errors, and nothing to add.
		program, _ := running.Exe()
		arguments, _ := running.Cmdline()
		dir, _ := running.Cwd()
		variables, _ := running.Environ()
		paths = append(paths, strings.TrimSuffix(program, " (deleted)"), dir)
		add(dir, arguments)
		for _, name := range modulePaths {
			add(dir, getenv(variables, name))
		}
	}
	return paths
}

// outsideFiles are the files at or under codePaths that lie outside the side's own folders.
func (s *Side) outsideFiles() (files []string) {
	const mostInFolder = 2000
	paths := s.codePaths()
	slices.Sort(paths)
	for _, start := range slices.Compact(paths) {
		start, err := filepath.EvalSymlinks(start)
		isOwn := func(dir string) bool { return strings.HasPrefix(start+"/", dir+"/") }
		// A folder that holds the side's own is one for anything, such as /tmp, and not the service's.
		holdsOwn := func(dir string) bool { return start == "/" || strings.HasPrefix(dir, start+"/") }
		if own := []string{s.files.slot.dir, s.files.temp.Path, s.spec.WorkDir}; err != nil || slices.ContainsFunc(own, isOwn) || slices.ContainsFunc(own, holdsOwn) {
			continue
		}
		seen := 0
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if seen++; seen > mostInFolder {
				return fs.SkipAll
			}
			if err == nil && entry.Type().IsRegular() && !sharedByDesign.MatchString(path) && !notCode.MatchString(path) {
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// isDownload tells a dependency in the shared Maven repository from one of the project's own artifacts.
func (s *Side) isDownload(path string) bool {
	name, inside := strings.CutPrefix(path, mavenRepository(s.spec.inherited())+"/")
	return inside && !slices.ContainsFunc(s.files.maven.private, func(private string) bool { return strings.HasPrefix(name, private+"/") })
}

var outerFolder = regexp.MustCompile(`addsitedir\('(.*)'\)`)

// installedInSharedPython names a folder of packages outside the side that holds one made from its
// checkout, as after `uv pip install --system .`. No process shows which modules it has imported.
func (c *checkout) installedInSharedPython() string {
	lists, _ := filepath.Glob(filepath.Join(c.pythonDir(), "lib", "*", "site-packages", outerPackagesFile))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for _, folder := range outerFolder.FindAllStringSubmatch(string(text), -1) {
			origins, _ := filepath.Glob(filepath.Join(folder[1], "*.dist-info", "direct_url.json"))
			for _, origin := range origins {
				// The side's own copy, if it has one, is found first.
				_, err := os.Stat(filepath.Join(filepath.Dir(list), filepath.Base(filepath.Dir(origin))))
				if source, _ := os.ReadFile(origin); err != nil && strings.Contains(string(source), "/"+filepath.Base(c.slot.dir)+"/checkout") {
					return folder[1]
				}
			}
		}
	}
	return ""
}
