package probe

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func readProcess(pid int) (usage, gauges, bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in brackets, may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const user, system, childUser, childSystem, threads, resident, msPerTick = 11, 12, 13, 14, 17, 21, 10
	if len(fields) <= resident {
		return usage{}, gauges{}, false
	}
	field := func(at int) float64 {
		value, _ := strconv.ParseFloat(fields[at], 64)
		return value
	}
	own, ok := cpuClock(pid)
	if !ok {
		own = (field(user) + field(system)) * msPerTick
	}
	used := usage{cpu: own + (field(childUser)+field(childSystem))*msPerTick}
	if counts, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid)); err == nil {
		var written float64
		_, _ = fmt.Sscanf(string(counts), "rchar: %f\nwchar: %f\nsyscr: %f", &used.readBytes, &written, &used.reads)
	}
	return used, gauges{memory: field(resident) * float64(os.Getpagesize()), threads: field(threads)}, field(resident) > 0
}

// cpuClock reads the clock that clock_getcpuclockid(3) names. A round is too short for /proc's ticks.
func cpuClock(pid int) (ms float64, ok bool) {
	const schedulerTime = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerTime), &used)
	return float64(used.Nano()) / 1e6, err == nil
}

func openFiles(pid int) float64 {
	folder, err := os.Open(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return 0
	}
	defer folder.Close()
	// Since Linux 6.2 the folder's size is the count, which spares listing thousands of names.
	if info, err := folder.Stat(); err == nil && info.Size() > 0 {
		return float64(info.Size())
	}
	names, _ := folder.Readdirnames(-1)
	return float64(len(names))
}
