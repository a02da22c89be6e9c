package service

import (
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// lastPageInMemory is about a page that the program never reads.
func lastPageInMemory(t *testing.T, path string) bool {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	info, err := file.Stat()
	must(t, err)
	size := int64(os.Getpagesize())
	page, err := unix.Mmap(int(file.Fd()), (info.Size()-1)/size*size, int(size), unix.PROT_READ, unix.MAP_SHARED)
	must(t, err)
	defer func() { must(t, unix.Munmap(page)) }()
	var resident byte
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), uintptr(size), uintptr(unsafe.Pointer(&resident))); errno != 0 {
		t.Fatal(errno)
	}
	return resident&1 == 1
}

func TestARestartReadsTheSidesOwnCodeIntoNewPages(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{Build: `head -c 40000000 /dev/zero | cat "$APP" - > app; chmod +x app`, Start: "./app serve"}, files{"a": ""}))
	var disk unix.Statfs_t
	if must(t, unix.Statfs(side.Dir(), &disk)); disk.Type == unix.TMPFS_MAGIC {
		t.Skip("the temporary folder has no disk behind it")
	}
	program := filepath.Join(side.Dir(), "app")
	before := lastPageInMemory(t, program)
	must(t, side.Restart(t.Context()))
	if after := lastPageInMemory(t, program); !before || after {
		t.Errorf("in memory before the restart: %v, and after it: %v", before, after)
	}
}
