package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// container is the control group that limits the server's memory. When that runs out, Kubernetes has
// the kernel kill the whole group, server and all. So the largest command is stopped before then.
type container struct {
	// dir is the group's folder, and empty when there is no limit.
	dir   string
	limit settings.Size

	mu    sync.Mutex
	looks map[*watchdog]look
}

// look is the memory that a command held when its watchdog last looked.
type look struct {
	resident settings.Size
	at       time.Time
}

// findContainer returns the tightest of a cgroup v2 group and those above it. membership is the text
// of /proc/self/cgroup.
func findContainer(root, membership string) *container {
	c := &container{looks: map[*watchdog]look{}}
	_, group, _ := strings.Cut(membership, "0::")
	group, _, _ = strings.Cut(group, "\n")
	for dir := filepath.Join(root, filepath.Clean("/"+group)); within(dir, root); dir = filepath.Dir(dir) {
		if limit := sizeIn(filepath.Join(dir, "memory.max")); limit > 0 && (c.limit == 0 || limit < c.limit) {
			c.dir, c.limit = dir, limit
		}
	}
	return c
}

// sizeIn is zero for a file that is missing or says "max".
func sizeIn(file string) settings.Size {
	text, _ := os.ReadFile(file)
	size, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return settings.Size(size)
}

// reserve is the part of the limit that commands must leave free.
func (c *container) reserve() settings.Size { return c.limit / 8 }

// free counts as free what the kernel can take back, such as cached files.
func (c *container) free() settings.Size {
	stat, _ := os.ReadFile(filepath.Join(c.dir, "memory.stat"))
	free := c.limit - sizeIn(filepath.Join(c.dir, "memory.current"))
	for _, name := range []string{"active_file ", "inactive_file ", "slab_reclaimable "} {
		free += settings.Size(field(stat, name))
	}
	return free
}

func (c *container) nearlyFull() bool { return c.limit > 0 && c.free() < c.reserve() }

// blames notes what a command holds, and reports whether it has to be stopped for the container's sake.
func (c *container) blames(command *watchdog, resident settings.Size) bool {
	if c.limit == 0 {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.looks[command] = look{resident, time.Now()}
	largest := true
	for other, l := range c.looks {
		// A command that was stopped stays on the list while its memory is freed, so no second one is blamed.
		if time.Since(l.at) > 2*time.Second {
			delete(c.looks, other)
		} else if l.resident > resident {
			largest = false
		}
	}
	// Stopping a small command would free little, and call an innocent service crashed.
	return largest && resident >= c.reserve()/2 && c.nearlyFull()
}

// pause is a time in which even the greediest program cannot take all that is free.
func (c *container) pause() time.Duration {
	const shortest, longest, bytesPerSecond = 10 * time.Millisecond, 250 * time.Millisecond, 8 << 30
	if c.limit == 0 {
		return longest
	}
	return min(max(time.Duration(float64(c.free())/bytesPerSecond*float64(time.Second)), shortest), longest)
}
