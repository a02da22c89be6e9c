package service

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// snapshot describes a folder as the build left it, by relative path. Restoring it costs a walk
// over the folder, and a copy of only those files that changed.
type snapshot map[string]savedFile

type savedFile struct {
	Stamp  stamp
	Source source
}

// stamp changes when a file does.
type stamp struct {
	Mode          fs.FileMode
	Size, ModTime int64
	Link          string
}

// source is where a file's content can be had again.
type source int

const (
	fromBuild source = iota // only by building again
	fromCommit
	fromCopy
)

var (
	// Installed packages are too many to copy, and services leave them alone.
	installed = regexp.MustCompile(`(^|/)(node_modules|site-packages|vendor)/`)
	// generated is what tools rewrite among them, such as node_modules/.prisma.
	generated = regexp.MustCompile(`(^|/)node_modules/\.(cache|prisma|vite|tmp)/`)
)

// scan passes over .git, which even `git status` writes to, and over what it cannot read.
func scan(root string) snapshot {
	files := snapshot{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return nil
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		current := stamp{Mode: info.Mode()}
		switch info.Mode().Type() {
		case 0:
			current.Size, current.ModTime = info.Size(), info.ModTime().UnixNano()
		case fs.ModeSymlink:
			current.Link, _ = os.Readlink(path)
		}
		files[path[len(root)+1:]] = savedFile{Stamp: current}
		return nil
	})
	return files
}

// takeSnapshot copies the build's own output to copies. committed is a scan from before the build.
func takeSnapshot(root, copies string, committed snapshot) snapshot {
	files := scan(root)
	_ = os.MkdirAll(copies, 0o700)
	// A file with no copy costs a new build if it changes, and nothing else.
	_ = betweenFolders(root, copies, func(built, kept *os.Root) error {
		files.findSources(built, kept, committed)
		return nil
	})
	return files
}

func (s snapshot) findSources(built, kept *os.Root, committed snapshot) {
	for name, file := range s {
		switch before, tracked := committed[name]; {
		case file.Stamp.Mode&(fs.ModeSocket|fs.ModeNamedPipe) != 0:
			delete(s, name)
		case !file.Stamp.Mode.IsRegular():
		case tracked && before.Stamp == file.Stamp:
			s[name] = savedFile{file.Stamp, fromCommit}
		case installed.MatchString(name) && !generated.MatchString(name):
		case copyFile(built, kept, name, 0o600, file.Stamp.time()) == nil:
			s[name] = savedFile{file.Stamp, fromCopy}
		}
	}
}

// restore undoes every change under root. checkout is called for a fresh copy of the commit only if
// one of its files has changed. After an error, only a new build gives a clean folder.
func (s snapshot) restore(root, copies string, checkout func() (string, error)) error {
	current := scan(root)
	for name, file := range current {
		saved, ok := s[name]
		if ok && (saved.Stamp == file.Stamp || saved.Stamp.Mode.IsDir() && file.Stamp.Mode.IsDir()) {
			continue
		}
		if err := proc.RemoveAll(filepath.Join(root, name)); err != nil {
			return err
		}
	}
	maps.DeleteFunc(current, func(name string, file savedFile) bool { return s[name].Stamp != file.Stamp })
	var changed []string
	for name := range s {
		if _, intact := current[name]; !intact {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed) // a folder before what it holds
	// The scan may have missed a link, in a folder that it could not read.
	inside, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer inside.Close()
	for _, name := range changed {
		if err := s[name].recreate(name, inside, copies, checkout); err != nil {
			return fmt.Errorf("restore %s: %w", name, err)
		}
	}
	return nil
}

func (f savedFile) recreate(name string, root *os.Root, copies string, checkout func() (string, error)) (err error) {
	from := copies
	switch {
	case f.Stamp.Mode.IsDir():
		return errors.Join(root.MkdirAll(name, 0o700), root.Chmod(name, f.Stamp.Mode))
	case f.Stamp.Link != "":
		return root.Symlink(f.Stamp.Link, name)
	case f.Source == fromBuild && strings.Contains(name, "/__pycache__/"):
		return nil // Python makes it again
	case f.Source == fromBuild:
		return errors.New("there is no copy of it")
	case f.Source == fromCommit:
		if from, err = checkout(); err != nil {
			return err
		}
	}
	originals, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer originals.Close()
	return copyFile(originals, root, name, f.Stamp.Mode, f.Stamp.time())
}

func (s stamp) time() time.Time { return time.Unix(0, s.ModTime) }

// copyFile never links, since a write through either name would change both. File systems that can
// share the blocks do.
func copyFile(from, to *os.Root, name string, mode fs.FileMode, modified time.Time) error {
	original, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe may have taken its place
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil || !info.Mode().IsRegular() || isMostlyHoles(info) {
		return cmp.Or(err, errors.New("it is not a plain file"))
	}
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	duplicate, err := to.OpenFile(name, create, 0o600)
	if errors.Is(err, fs.ErrNotExist) && to.MkdirAll(filepath.Dir(name), 0o755) == nil {
		duplicate, err = to.OpenFile(name, create, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(duplicate, original)
	if err = errors.Join(err, duplicate.Chmod(mode), duplicate.Close(), to.Chtimes(name, time.Time{}, modified)); err != nil {
		_ = to.Remove(name)
	}
	return err
}

// isMostlyHoles tells a file that cost its maker no space, and whose copy could fill the disk.
func isMostlyHoles(info fs.FileInfo) bool {
	const blockBytes, harmless = 512, 64 << 20
	return info.Size() > harmless && info.Size() > 16*blockBytes*info.Sys().(*syscall.Stat_t).Blocks
}
