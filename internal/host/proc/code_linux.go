package proc

import (
	"fmt"
	"os"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

var codeMapping = regexp.MustCompile(`(?m)^\S+ ..x. \S+ \S+ \d+ +(/.*)$`)

// MappedCode lists the files from which the processes run: their programs and libraries.
func MappedCode(pids []int) (files []string) {
	for _, pid := range pids {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // A process may end at any time.
		for _, match := range codeMapping.FindAllSubmatch(maps, -1) {
			files = append(files, string(match[1]))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Evict drops a file that nothing maps from the machine's memory, where that can be done, so that it is read again into other pages.
func Evict(path string) {
	// The process may have put a link or a pipe in the file's place.
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	file, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return
	}
	defer unix.Close(file)
	// Pages that have yet to be written would stay.
	if unix.Fdatasync(file) == nil {
		_ = unix.Fadvise(file, 0, 0, unix.FADV_DONTNEED)
	}
}
