package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// view collects the machine's files that a box shows, read-only and at their own paths.
type view struct {
	home string
	// paths are free of links. True shows one and false hides it, with all below that is not listed.
	paths map[string]bool
	// links are those that lead to what is shown, with their targets.
	links   map[string]string
	scanned map[string]bool
	// shims are the folders that a version manager rewrites after each install.
	shims []string
}

func newView(home string, hidden []string) *view {
	v := &view{paths: map[string]bool{}, links: map[string]string{}, scanned: map[string]bool{}}
	for _, path := range hidden {
		v.hide(path)
	}
	for _, pattern := range systemPaths {
		matches, _ := filepath.Glob(pattern)
		for _, path := range matches {
			v.add(v.resolve(path))
		}
	}
	if filepath.IsAbs(home) {
		v.home = v.resolve(home)
	}
	// A system account's home is a folder such as /usr/sbin.
	if v.home != "" && !v.paths[v.home] && !isProgramFolder(v.home) {
		v.hide(v.home)
	}
	return v
}

func (v *view) hide(path string) {
	if path == "" {
		return
	}
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != "/" {
		v.paths[resolved] = false
	}
}

// show returns the path without links, or "" if it is missing or may not be shown.
func (v *view) show(path string) string {
	if resolved := v.resolve(path); resolved != "" && !tooWide(resolved, v.home) && v.add(resolved) {
		return resolved
	}
	return ""
}

func (v *view) add(resolved string) bool {
	if _, listed := v.paths[resolved]; !listed && resolved != "" {
		v.paths[resolved] = true
	}
	return v.paths[resolved]
}

// inherits reports whether the nearest listed folder above path is shown.
func (v *view) inherits(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if shown, listed := v.paths[path]; listed {
			return shown
		}
	}
	return false
}

// resolve is filepath.EvalSymlinks that notes each link on the way. It returns "" for a path that a
// confined program could not reach.
func (v *view) resolve(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	const maxLinks = 40
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		switch {
		case err != nil || links > maxLinks || next == "/proc" || next == "/dev" || info.IsDir() && !enterable(info):
			return ""
		case info.Mode()&fs.ModeSymlink == 0:
			resolved = next
			continue
		}
		target, _ := os.Readlink(next)
		if v.links[next] = target; filepath.IsAbs(target) {
			resolved = "/"
		}
		rest, links = append(strings.Split(target, "/"), rest...), links+1
	}
	return resolved
}

// enterable leaves out what root enters only by a privilege that it lacks in the sandbox.
func enterable(folder fs.FileInfo) bool {
	owner := folder.Sys().(*syscall.Stat_t)
	return os.Geteuid() != 0 || owner.Uid == 0 || folder.Mode()&0o001 != 0 || int(owner.Gid) == os.Getegid() && folder.Mode()&0o010 != 0
}

// closedFolder returns a folder on the way to dir that is not enterable, or "".
func closedFolder(dir string) string {
	dir, _ = filepath.EvalSymlinks(dir)
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && !enterable(info) {
			return dir
		}
	}
	return ""
}

// tooWide reports whether a folder holds much else than programs, whatever names it.
func tooWide(path, home string) bool {
	general := []string{"/", "/etc", "/home", "/root", "/run", "/var", "/var/lib", "/sys", "/proc", "/dev"}
	return slices.Contains(general, path) || slices.Contains(privateFolders, path) || home != "" && within(home, path)
}

// within reports whether path is folder, or lies below it.
func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }
