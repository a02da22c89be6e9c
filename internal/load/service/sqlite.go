package service

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

const sqliteHeader = "SQLite format 3\x00"

// longAgo is the access time that marks a file as not read since. Even a file system that seldom
// records reads (relatime) records the next one.
var longAgo = time.Unix(1, 0)

// mayBeSQLite judges without opening the file: a database is a whole number of pages.
func (f savedFile) mayBeSQLite(name string) bool {
	const smallestPage = 512
	return f.Stamp.Mode.IsRegular() && f.Stamp.Size > 0 && f.Stamp.Size%smallestPage == 0 && !installed.MatchString(name) && !inToolCache.MatchString(name)
}

// inToolCache matches the caches of compilers and package managers, some of which use SQLite.
var inToolCache = regexp.MustCompile(`(^|/)\.(\w*_?cache|npm|cargo|gradle|m2|nx|turbo)/`)

// markUnread lets sqliteFiles tell a committed database that the service reads from a test's fixture.
func (c *checkout) markUnread() {
	root, err := os.OpenRoot(c.dir())
	if err != nil {
		return
	}
	defer root.Close()
	for name, file := range c.asBuilt.Files[c.dir()] {
		if file.Committed && file.mayBeSQLite(name) {
			_ = root.Chtimes(name, longAgo, time.Time{})
		}
	}
}

// sqliteFile is a database in one of the side's own folders.
type sqliteFile struct {
	path string
	// name is the same on both sides.
	name string
}

// sqliteFiles finds the databases that the side has made, changed or read, or that these processes hold
// open. A link, symbolic or hard, may lead to a file of the user's, so none counts. isKnown spares a
// file the look at its header: closing it would drop the locks that this process's connections hold.
func (c *checkout) sqliteFiles(pids []int, isKnown func(path string) bool) (found []sqliteFile) {
	open := openFiles(pids)
	for _, folder := range c.ownFolders() {
		files := scan(folder)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			path := filepath.Join(folder, name)
			var status unix.Stat_t
			if !files[name].mayBeSQLite(name) || unix.Lstat(path, &status) != nil || status.Nlink != 1 {
				continue
			}
			built := c.asBuilt.Files[folder][name]
			untouched := built.Committed && built.Stamp == files[name].Stamp && status.Atim.Sec == longAgo.Unix() && !open[path]
			if isKnown(path) || !untouched && hasSQLiteHeader(folder, name) {
				found = append(found, sqliteFile{path, c.portableName(path)})
			}
		}
	}
	return found
}

// portableName is relative to the service's folder where it can be, as head may have moved that.
func (c *checkout) portableName(path string) string {
	for _, folder := range []string{c.serviceDir(), c.dir(), c.slot.dir, c.temp.Path} {
		if name, inside := strings.CutPrefix(path, folder+"/"); inside {
			return name
		}
	}
	return path
}

func hasSQLiteHeader(folder, name string) bool {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return false
	}
	defer root.Close()
	return string(readStart(root, name, len(sqliteHeader))) == sqliteHeader
}

// readStart returns at most limit bytes of a file, and none when it cannot be read.
func readStart(root *os.Root, name string, limit int) []byte {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe may have taken its place
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, int64(limit)))
	return content
}

func openFiles(pids []int) map[string]bool {
	paths := map[string]bool{}
	for _, pid := range pids {
		files, _ := (&process.Process{Pid: int32(pid)}).OpenFiles() // on Linux alone
		for _, file := range files {
			paths[file.Path] = true
		}
	}
	return paths
}
