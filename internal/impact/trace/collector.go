package trace

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// firstCollection is the memory that an analysis may fill before any garbage is collected.
const firstCollection = 256 << 20

// postponing is held while the collector's settings, which the whole process shares, are changed.
var postponing sync.Mutex

// postponeCollection skips the collections of a small, growing heap: most of it is parsed files that
// stay in use, so they cost a fifth of the time and free little. The usual pace returns with the
// first collection or with restore, and so a large repository never struggles against the limit.
func postponeCollection() (restore func()) {
	if os.Getenv("GOGC") != "" || debug.SetMemoryLimit(-1) != math.MaxInt64 || !postponing.TryLock() {
		return func() {}
	}
	debug.SetMemoryLimit(firstCollection)
	percent := debug.SetGCPercent(-1)
	restore = sync.OnceFunc(func() {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(math.MaxInt64)
		postponing.Unlock()
	})
	// A pointer, since the runtime packs tiny plain values together and may then never free one.
	runtime.AddCleanup(new(*int), func(restore func()) { restore() }, restore)
	return restore
}
