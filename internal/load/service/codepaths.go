package service

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// runsOwn reports whether one of the service's processes runs the side's own program of that name.
func (p *processes) runsOwn(program string) bool {
	own := filepath.Join(p.shell.files.installDir(), "bin", program)
	target, _ := filepath.EvalSymlinks(own)
	return slices.ContainsFunc(p.codePaths(), func(path string) bool { return path == own || path == target })
}

// codePaths lists where the service's code may come from: its processes' programs, arguments and open
// files, the paths in its start command, and the folders that the config has it search for modules.
func (p *processes) codePaths() []string {
	pids := p.PIDs()
	paths := slices.Collect(maps.Keys(openFiles(pids)))
	add := func(dir, text string) {
		for word := range strings.FieldsFuncSeq(text, separatesWords) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(dir, word)
			}
			paths = append(paths, filepath.Clean(word))
		}
	}
	add(p.shell.files.serviceDir(), p.spec.Service.Start)
	paths = append(paths, p.builtAndNamed()...)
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

var outsidePath = regexp.MustCompile(`(?:^|[\s="'>])(~|\$HOME|\$\{HOME\})?(/[\w./-]{3,})`)

// builtAndNamed lists the paths outside the checkout that both the build and the code name. No process
// shows a module that it has read and closed.
func (p *processes) builtAndNamed() (paths []string) {
	scripts := p.buildScripts()
	matches := outsidePath.FindAllStringSubmatch(strings.Join(scripts, "\n"), -1)
	if len(matches) == 0 {
		return nil
	}
	home := getenv(p.spec.inherited(), "HOME")
	p.shell.files.eachCode(func(text string) {
		if slices.Contains(scripts, text) {
			return
		}
		for _, match := range matches {
			switch path := filepath.Clean(match[2]); {
			case match[1] == "" && strings.Contains(text, path):
				paths = append(paths, path)
			case match[1] != "" && strings.Contains(text, path[1:]):
				paths = append(paths, filepath.Join(home, path))
			}
		}
	})
	return paths
}

// buildScripts is the build command, and the text of the scripts that it names.
func (p *processes) buildScripts() []string {
	scripts := []string{p.spec.Service.Build}
	var named []string
	for word := range strings.FieldsFuncSeq(p.spec.Service.Build, separatesWords) {
		if word == "make" {
			named = append(named, path.Join(p.spec.Service.Dir, "Makefile"))
		} else if sourceFile.MatchString(word) {
			named = append(named, path.Join(p.spec.Service.Dir, word))
		}
	}
	if len(named) > 0 {
		p.shell.files.eachSource(func(name string) bool { return slices.Contains(named, name) }, func(text string) { scripts = append(scripts, text) })
	}
	return scripts
}

func separatesWords(r rune) bool { return strings.ContainsRune(" \t\n\"'=:;&|<>", r) }

// outsideFiles are the files at or under codePaths that lie outside the side's own folders.
func (p *processes) outsideFiles() (files []string) {
	const mostInFolder = 2000
	paths := p.codePaths()
	slices.Sort(paths)
	for _, start := range slices.Compact(paths) {
		start, err := filepath.EvalSymlinks(start)
		isOwn := func(dir string) bool { return strings.HasPrefix(start+"/", dir+"/") }
		// A folder that holds the side's own is one for anything, such as /tmp, and not the service's.
		holdsOwn := func(dir string) bool { return start == "/" || strings.HasPrefix(dir, start+"/") }
		if own := []string{p.shell.files.slot.dir, p.shell.files.temp.Path, p.spec.WorkDir}; err != nil || slices.ContainsFunc(own, isOwn) || slices.ContainsFunc(own, holdsOwn) {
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
