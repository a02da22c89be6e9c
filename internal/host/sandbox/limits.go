package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// The variables that a message may tell the operator to change.
const (
	timeVariable      = "LOADGATE_SANDBOX_TIME"
	memoryVariable    = "LOADGATE_SANDBOX_MEMORY"
	processesVariable = "LOADGATE_SANDBOX_PROCESSES"
	diskVariable      = "LOADGATE_SANDBOX_DISK"
	dataSizeVariable  = "LOADGATE_DATA_SIZE"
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

func limitsOf(v settings.Sandbox, c *container) limits {
	return limits{time: v.Time, memory: cmp.Or(v.Memory, machineMemory(c)/2), disk: v.Disk, output: v.Output, tasks: int(v.Processes)}
}

// machineMemory is the container's limit, where that is below what the machine has.
func machineMemory(c *container) settings.Size {
	total := settings.Size(16 << 30)
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &total); err == nil {
		total <<= 10
	}
	const limitInVersion1 = "/sys/fs/cgroup/memory/memory.limit_in_bytes"
	total = min(total, cmp.Or(c.limit, sizeIn(limitInVersion1), total))
	return total
}
