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

// inventory describes a folder at one time, by relative path. Restoring it costs a walk over the
// folder, and a copy of only those files that changed.
type inventory map[string]savedFile

type savedFile struct {
	Stamp    stamp
	UID, GID int
	// The content can be had again from the commit, from a folder of copies, or only by a new build.
	Committed bool
	Copies    string
}

// stamp changes when a file does.
type stamp struct {
	Mode          fs.FileMode
	Size, ModTime int64
	Link          string
}

var (
	// Installed packages are too many to copy, and services leave them alone.
	installed = regexp.MustCompile(`(^|/)(node_modules|site-packages|vendor)/`)
	// generated is what tools rewrite among them, such as node_modules/.prisma.
	generated = regexp.MustCompile(`(^|/)node_modules/\.(cache|prisma|vite|tmp)/`)
)

// scan passes over .git, which even `git status` writes to, and over what it cannot read.
func scan(root string) inventory {
	files := inventory{}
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
		owner := info.Sys().(*syscall.Stat_t)
		files[path[len(root)+1:]] = savedFile{Stamp: current, UID: int(owner.Uid), GID: int(owner.Gid)}
		return nil
	})
	return files
}

func isInstalled(name string) bool {
	return installed.MatchString(name) && !generated.MatchString(name)
}

// asCommitted marks every file as the commit's.
func (s inventory) asCommitted() inventory {
	for name, file := range s {
		file.Committed = true
		s[name] = file
	}
	return s
}

// takeInventory copies the files that have changed since earlier, but for those that skip names. The
// inventory is of use despite an error: it only cannot restore the files that were not copied.
func takeInventory(root, copies string, earlier inventory, skip func(name string) bool) (inventory, error) {
	files := scan(root)
	if err := os.MkdirAll(copies, 0o700); err != nil {
		return files, err
	}
	return files, betweenFolders(root, copies, func(from, to *os.Root) (failure error) {
		for name, file := range files {
			switch before, known := earlier[name]; {
			case file.Stamp.Mode&(fs.ModeSocket|fs.ModeNamedPipe) != 0:
				delete(files, name)
			case known && before.Stamp == file.Stamp:
				files[name] = before
			case !file.Stamp.Mode.IsRegular() || skip != nil && skip(name):
			default:
				if err := copyFile(from, to, name, 0o600, file.Stamp.time()); err != nil {
					failure = fmt.Errorf("copy %s: %w", name, err)
					continue
				}
				file.Copies = copies
				files[name] = file
			}
		}
		return failure
	})
}

// restore undoes every change under root. checkout is called for a fresh copy of the commit only if
// one of its files has changed. After an error, only a new build gives a clean folder.
func (s inventory) restore(root string, checkout func() (string, error)) error {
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
		file := s[name]
		if file.isLostBytecode(name) {
			continue // Python makes it again
		}
		err := file.recreate(name, inside, checkout)
		if err == nil && file.UID != os.Geteuid() { // a database server's, when loadgate is root
			err = inside.Lchown(name, file.UID, file.GID)
		}
		if err != nil {
			return fmt.Errorf("restore %s: %w", name, err)
		}
	}
	return nil
}

func (f savedFile) isLostBytecode(name string) bool {
	return f.Stamp.Mode.IsRegular() && !f.Committed && f.Copies == "" && strings.Contains(name, "/__pycache__/")
}

func (f savedFile) recreate(name string, root *os.Root, checkout func() (string, error)) (err error) {
	from := f.Copies
	switch {
	case f.Stamp.Mode.IsDir():
		return errors.Join(root.MkdirAll(name, 0o700), root.Chmod(name, f.Stamp.Mode))
	case f.Stamp.Link != "":
		return root.Symlink(f.Stamp.Link, name)
	case !f.Committed && from == "":
		return errors.New("there is no copy of it")
	case f.Committed:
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
	return copyFileAs(from, to, name, name, mode, modified)
}

func copyFileAs(from, to *os.Root, source, name string, mode fs.FileMode, modified time.Time) error {
	original, err := from.OpenFile(source, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe may have taken its place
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
