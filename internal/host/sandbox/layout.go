package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	hostname = "sandbox"
	userName = "loadgate"
)

// privateFolders are writable in each box. They are on disk, where the watchdog can weigh them.
var privateFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}

// layout collects bubblewrap's arguments, by the path that each mounts on.
type layout struct {
	scratch string
	mounts  map[string][]string
	links   map[string]string
	// sealed are made read-only last, once all that lies below them is mounted.
	sealed   []string
	made     int
	failures []error
}

func (b *Box) layOut() ([]string, error) {
	l := &layout{
		scratch: b.scratch.Path, links: map[string]string{}, sealed: []string{"/dev", "/"},
		mounts: map[string][]string{"/dev": {"--dev", "/dev"}, "/proc": {"--proc", "/proc"}},
	}
	if os.Geteuid() == 0 { // root owns the files of /proc
		l.sealed = append(l.sealed, "/proc")
	}
	l.addSettings(b.view, b.settings)
	l.addView(b.view)
	for path, text := range b.systemFiles() {
		l.addFile(path, text)
	}
	b.written = append(slices.Clone(b.contents.Writable), b.home())
	for _, path := range b.written {
		l.mounts[path] = []string{"--bind", path, path}
	}
	for folder, path := range b.contents.SecondPaths {
		l.mounts[path] = []string{"--bind", folder, path}
	}
	for _, path := range b.view.shims {
		b.written = append(b.written, l.addCopy(path))
	}
	for _, path := range privateFolders {
		l.addPrivate(path, b.behind(path))
		b.written = append(b.written, b.behind(path))
	}
	b.links = l.links
	return l.arguments(), errors.Join(l.failures...)
}

func (b *Box) systemFiles() map[string]string {
	uid, gid := identity()
	return map[string]string{
		"/etc/passwd":        fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:%d:%d::%s:/bin/sh\n", userName, uid, gid, b.home()),
		"/etc/group":         fmt.Sprintf("root:x:0:\n%s:x:%d:\n", userName, gid),
		"/etc/hosts":         "127.0.0.1 localhost " + hostname + "\n",
		"/etc/resolv.conf":   "nameserver " + nameServerHost + "\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
}

// addSettings puts each cleaned copy in the place of its original.
func (l *layout) addSettings(v *view, settings map[string]string) {
	for path, text := range settings {
		if resolved := v.resolve(path); resolved != "" {
			if shown, listed := v.paths[resolved]; shown || !listed {
				l.addFile(resolved, text)
			}
		}
	}
}

func (l *layout) addView(v *view) {
	for path, shown := range v.paths {
		if shown == v.inherits(path) || l.mounts[path] != nil {
			continue
		}
		if shown {
			l.mounts[path] = []string{"--ro-bind-try", path, path}
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			l.addEmpty(path)
		} else if err == nil {
			l.addFile(path, "")
		}
	}
	for path, target := range v.links {
		if !v.inherits(path) {
			l.mounts[path] = []string{"--symlink", target, path}
		}
	}
}

func (l *layout) addEmpty(path string) {
	l.mounts[path] = []string{"--tmpfs", path}
	l.sealed = append(l.sealed, path)
}

func (l *layout) addFile(path, text string) {
	source := l.newName()
	l.failures = append(l.failures, writeFile(source, text))
	l.mounts[path] = []string{"--ro-bind", source, path}
}

// addCopy puts a writable copy of a folder's files in its place, and returns the copy. With its
// shims read-only, pyenv fails every `pip install`.
func (l *layout) addCopy(path string) string {
	source := l.newName()
	l.failures = append(l.failures, os.Mkdir(source, 0o700))
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		original, duplicate := filepath.Join(path, entry.Name()), filepath.Join(source, entry.Name())
		if target, err := os.Readlink(original); err == nil {
			l.failures = append(l.failures, os.Symlink(target, duplicate))
		} else if text, err := os.ReadFile(original); err == nil && !strings.HasPrefix(entry.Name(), ".") { // not a lock
			l.failures = append(l.failures, os.WriteFile(duplicate, text, 0o700))
		}
	}
	l.mounts[path] = []string{"--bind", source, path}
	return source
}

// addPrivate puts the machine's folder source at path. Whatever is mounted deeper gets a mount
// right under path to stand on. Otherwise a command could swap a folder on the way for a link, which
// the next bubblewrap would follow while it still sees the whole machine.
func (l *layout) addPrivate(path, source string) {
	for _, inner := range slices.Sorted(maps.Keys(l.mounts)) {
		rest, inside := strings.CutPrefix(inner, path+"/")
		top, _, deeper := strings.Cut(rest, "/")
		switch mount := l.mounts[inner]; {
		case !inside:
		case deeper && l.mounts[path+"/"+top] == nil:
			l.addEmpty(path + "/" + top)
		case !deeper && mount[0] == "--symlink":
			l.links[filepath.Join(source, top)] = mount[1]
			l.mounts[inner] = []string{}
		}
	}
	l.mounts[path] = []string{"--bind", source, path}
}

func (l *layout) newName() string {
	l.made++
	return filepath.Join(l.scratch, strconv.Itoa(l.made))
}

// arguments mount a folder before what lies in it.
func (l *layout) arguments() (args []string) {
	for _, path := range slices.SortedFunc(maps.Keys(l.mounts), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		args = append(args, l.mounts[path]...)
	}
	for _, path := range l.sealed {
		args = append(args, "--remount-ro", path)
	}
	return args
}
