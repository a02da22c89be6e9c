//go:build !linux

package probe

import "github.com/shirou/gopsutil/v4/process"

func readProcess(pid int) (usage, gauges, bool) {
	p := process.Process{Pid: int32(pid)}
	times, err := p.Times()
	if err != nil {
		return usage{}, gauges{}, false
	}
	memory, err := p.MemoryInfo()
	if err != nil || memory.RSS == 0 {
		return usage{}, gauges{}, false
	}
	threads, _ := p.NumThreads()
	return usage{cpu: (times.User + times.System) * 1000}, gauges{memory: float64(memory.RSS), threads: float64(threads)}, true
}

func openFiles(pid int) float64 {
	count, _ := (&process.Process{Pid: int32(pid)}).NumFDs()
	return float64(count)
}
