//go:build linux

package sandbox

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/settings"
)

// unitUsing stands in for the cgroup v2 files of a unit with 1 GB, by the kernel's documented format.
func unitUsing(t *testing.T, usedMB, cachedMB int) *container {
	return findContainer(tree(t, variables{
		"memory.max":               fmt.Sprint(4 << 30),
		"system/memory.max":        fmt.Sprint(1 << 30),
		"system/memory.current":    fmt.Sprint(usedMB << 20),
		"system/memory.stat":       fmt.Sprintf("anon 1\ninactive_file %d\nactive_file 0\nslab_reclaimable 0", cachedMB<<20),
		"system/server/memory.max": "max",
	}), "0::/system/server\n")
}

func TestOnlyTheLargestCommandIsBlamedForAFullContainer(t *testing.T) {
	t.Parallel()
	base, head := new(watchdog), new(watchdog)
	if cached := unitUsing(t, 1020, 500); cached.blames(head, 400<<20) {
		t.Error("cached files count as used")
	}
	full := unitUsing(t, 1000, 20)
	if full.blames(base, 10<<20) {
		t.Error("a small command is blamed")
	}
	if !full.blames(head, 400<<20) {
		t.Error("the largest command is not blamed")
	}
	full.looks[head] = look{400 << 20, time.Now().Add(time.Hour)}
	if full.blames(base, 300<<20) {
		t.Error("the second largest is blamed too")
	}
	if tight, roomy := full.pause(), findContainer(t.TempDir(), "0::/\n").pause(); tight > roomy/10 {
		t.Errorf("looks are %s apart in a full container, and %s in none", tight, roomy)
	}
	if limit := limitsOf(settings.Sandbox{}, full).memory; limit != 512<<20 {
		t.Errorf("a command may use %s of a unit's 1 GB", limit)
	}
}

func TestACommandIsStoppedBeforeItsContainerRunsOut(t *testing.T) {
	t.Parallel()
	network := closedNetwork(t, Options{})
	network.sandbox.container = unitUsing(t, 1000, 20)
	box := newBox(t, network, Contents{})
	if said := fmt.Sprint(proc.Run(t.Context(), box.Confine(script(box, `"$SELF" hold`)))); !strings.Contains(said, "container's 1 GB") {
		t.Errorf("it %s", said)
	}
}

func TestACommandIsStoppedBeforeTheDataFolderIsFull(t *testing.T) {
	t.Parallel()
	data := tree(t, variables{"cache": strings.Repeat("x", 3<<20), "checkout/file": ""})
	network := closedNetwork(t, Options{DataDir: data, Lookup: lookupIn(variables{dataSizeVariable: "4Mi"})})
	box := newBox(t, network, Contents{Writable: []string{data + "/checkout"}})
	err := proc.Run(t.Context(), box.Confine(script(box, "for i in $(seq 300); do head -c 200000 /dev/urandom >"+data+"/checkout/$i; sleep 0.05; done")))
	if said := fmt.Sprint(err); !strings.Contains(said, "4 MB") || !strings.Contains(said, dataSizeVariable) {
		t.Errorf("it %s", said)
	}
	time.Sleep(100 * time.Millisecond) // so that the last file is plainly older than the next command
	wantOutput(t, box, "sleep 0.3; echo idle", "idle")
}

func TestDeletedFilesThatAreStillOpenCount(t *testing.T) {
	t.Parallel()
	box := newBox(t, closedNetwork(t, Options{Lookup: lookupIn(variables{diskVariable: "1M"})}), Contents{})
	command := script(box, "exec 3>/tmp/gone; rm /tmp/gone; for i in $(seq 300); do head -c 200000 /dev/urandom >&3; sleep 0.05; done")
	if said := fmt.Sprint(proc.Run(t.Context(), box.Confine(command))); !strings.Contains(said, "wrote more than 1 MB") {
		t.Errorf("it %s", said)
	}
}
