package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// The variables that a message may tell the operator to change.
const (
	timeVariable      = "LOADGATE_SANDBOX_TIME"
	memoryVariable    = "LOADGATE_SANDBOX_MEMORY"
	processesVariable = "LOADGATE_SANDBOX_PROCESSES"
	diskVariable      = "LOADGATE_SANDBOX_DISK"
	outputVariable    = "LOADGATE_SANDBOX_OUTPUT"
	pathsVariable     = "LOADGATE_SANDBOX_PATHS"
	hostsVariable     = "LOADGATE_SANDBOX_HOSTS"
)

// limits hold for each command, with all that it starts.
type limits struct {
	time                 time.Duration
	memory, disk, output settings.Size
	// tasks counts threads too, since each takes a process id.
	tasks int
}

func limitsOf(v settings.Sandbox) limits {
	return limits{time: v.Time, memory: cmp.Or(v.Memory, machineMemory()/2), disk: v.Disk, output: v.Output, tasks: int(v.Processes)}
}

// machineMemory is the container's limit, where that is below what the machine has.
func machineMemory() settings.Size {
	total := settings.Size(16 << 30)
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &total); err == nil {
		total <<= 10
	}
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, settings.Size(limit))
		}
	}
	return total
}
