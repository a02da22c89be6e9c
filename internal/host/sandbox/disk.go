package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/host/settings"
)

const blockBytes = 512

// diskWatch weighs the files that were written since a moment. A walk would disturb a measurement, so
// one is made only when the disks have lost enough space, to whomever, for the limit to be in question.
type diskWatch struct {
	folders []string
	since   time.Time
	// free is each folder's free space at the last look, and slack how much more may go before a walk.
	free  map[string]settings.Size
	slack settings.Size
}

// exceeds counts the deleted files that the processes hold open too.
func (d *diskWatch) exceeds(limit settings.Size, pids []int) bool {
	var lost settings.Size
	for _, folder := range d.folders {
		var disk unix.Statfs_t
		if unix.Statfs(folder, &disk) == nil {
			free := settings.Size(disk.Bfree) * settings.Size(disk.Bsize)
			lost, d.free[folder] = max(lost, d.free[folder]-free), free
		}
	}
	if d.slack -= lost; d.slack >= 0 {
		return false
	}
	written := d.weigh() + deletedButOpen(pids)
	d.slack = max(limit-written, limit/16)
	return written > limit
}

func (d *diskWatch) weigh() (total settings.Size) {
	for _, folder := range d.folders {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			var file unix.Stat_t
			if unix.Lstat(path, &file) == nil && time.Unix(file.Ctim.Unix()).After(d.since) {
				total += settings.Size(file.Blocks) * blockBytes / settings.Size(max(1, file.Nlink))
			}
			return nil
		})
	}
	return total
}

func deletedButOpen(pids []int) (total settings.Size) {
	seen := map[uint64]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			var file unix.Stat_t
			if target, _ := os.Readlink(descriptor); strings.HasSuffix(target, " (deleted)") && unix.Stat(descriptor, &file) == nil && !seen[file.Ino] {
				seen[file.Ino] = true
				total += settings.Size(file.Blocks) * blockBytes
			}
		}
	}
	return total
}

// volume is a data folder with a size that its file system does not show, such as an emptyDir's
// sizeLimit. Going over it gets the whole pod evicted. The zero value has no such size.
type volume struct {
	size settings.Size
	full atomic.Bool
	// walking guards the rest.
	walking sync.Mutex
	watch   diskWatch
	fullAt  time.Time
}

func newVolume(dir string, size settings.Size) *volume {
	// The negative slack asks for a first walk.
	return &volume{size: size, watch: diskWatch{folders: []string{dir}, free: map[string]settings.Size{}, slack: -1}}
}

// nearlyFull answers from the last walk, since walking all the caches must not delay a look at memory.
func (v *volume) nearlyFull() bool {
	if v.size > 0 && v.walking.TryLock() {
		go func() {
			defer v.walking.Unlock()
			if v.full.Load() {
				if time.Since(v.fullAt) < 5*time.Second {
					return
				}
				v.watch.slack = -1
			}
			v.full.Store(v.watch.exceeds(v.size*7/8, nil))
			v.fullAt = time.Now()
		}()
	}
	return v.full.Load()
}
