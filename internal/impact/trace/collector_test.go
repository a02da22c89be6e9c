package trace

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestTheFirstCollectionLiftsTheLimit(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	runtime.GC() // one that is under way would count as the first
	defer postponeCollection()()
	if limit := debug.SetMemoryLimit(-1); limit != firstCollection {
		t.Fatalf("limit = %d, want %d", limit, firstCollection)
	}
	runtime.GC()
	for deadline := time.Now().Add(time.Minute); debug.SetMemoryLimit(-1) != math.MaxInt64; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the limit outlived a collection")
		}
	}
}
