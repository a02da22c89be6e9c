package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// maxHeldOutput bounds output that goes to loadgate's memory rather than to a file.
const maxHeldOutput settings.Size = 64 << 20

// watchdog holds one command to the limits. Control groups are seldom at a server's disposal, and a
// limit on address space breaks the JVM and Node, so it looks from outside.
type watchdog struct {
	limits limits
	disk   diskWatch
	// container and volume are shared by all commands.
	container *container
	volume    *volume
	// logs are the files that take the output, with their sizes at the last look.
	logs    map[string]settings.Size
	printed atomic.Int64
}

func newWatchdog(s *Sandbox, written []string) *watchdog {
	l := s.limits
	// A file's time comes from a coarser clock, and may lag.
	w := &watchdog{limits: l, container: s.container, volume: s.volume, logs: map[string]settings.Size{}, disk: diskWatch{
		folders: written, since: time.Now().Add(-20 * time.Millisecond), free: map[string]settings.Size{}, slack: l.disk,
	}}
	w.disk.exceeds(l.disk, nil)
	return w
}

// follow counts what is written to output, and returns the writer to use in its place.
func (w *watchdog) follow(output io.Writer) io.Writer {
	switch file := output.(type) {
	case nil:
		return nil
	case *os.File:
		w.logs[file.Name()] = fileSize(file.Name())
		return file
	}
	w.limits.output = min(w.limits.output, maxHeldOutput)
	return &countingWriter{output, w}
}

type countingWriter struct {
	io.Writer
	watch *watchdog
}

func (c *countingWriter) Write(data []byte) (int, error) {
	if settings.Size(c.watch.printed.Add(int64(len(data)))) > c.watch.limits.output {
		return len(data), nil
	}
	return c.Writer.Write(data)
}

// Breach returns a clause that names a limit which the command is over, or "".
func (w *watchdog) Breach(pids []int) string {
	const operators = ", the sandbox's limit (the server's operator sets it with %s)"
	var tasks int
	var resident settings.Size
	for _, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		tasks += field(status, "Threads:")
		resident += settings.Size(field(status, "VmRSS:")+field(status, "VmSwap:")) << 10
	}
	if resident > w.limits.memory || w.container.nearlyFull() {
		resident = proportionalMemory(pids)
	}
	switch {
	case tasks > w.limits.tasks:
		return fmt.Sprintf("it had more than %d processes and threads"+operators, w.limits.tasks, processesVariable)
	case resident > w.limits.memory:
		return fmt.Sprintf("it used more than %s of memory"+operators, w.limits.memory, memoryVariable)
	case w.container.blames(w, resident):
		return fmt.Sprintf("the server had nearly used up its container's %s of memory, and this held the most, %s "+
			"(the server's operator can raise that limit, or lower LOADGATE_WORKERS)", w.container.limit, resident)
	case w.output() > w.limits.output:
		return fmt.Sprintf("it printed more than %s"+operators, w.limits.output, outputVariable)
	case w.disk.exceeds(w.limits.disk, pids):
		return fmt.Sprintf("it wrote more than %s to disk"+operators, w.limits.disk, diskVariable)
	case w.volume.nearlyFull() && w.disk.weigh() > w.volume.size/64: // One that has written little is spared.
		return fmt.Sprintf("it had nearly filled the data folder's %s"+operators, w.volume.size, dataSizeVariable)
	}
	return ""
}

// Pause is the time until the next look.
func (w *watchdog) Pause() time.Duration { return w.container.pause() }

// proportionalMemory counts a page once however many processes share it, as a forking server's do.
// It is too slow to read at every look.
func proportionalMemory(pids []int) (total settings.Size) {
	for _, pid := range pids {
		if rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)); err == nil {
			total += settings.Size(field(rollup, "Pss:")+field(rollup, "SwapPss:")) << 10
		} else {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			total += settings.Size(field(status, "VmRSS:")) << 10
		}
	}
	return total
}

// field reads the number on a line such as "VmRSS:  1024 kB", which is not the first.
func field(text []byte, name string) int {
	_, rest, _ := bytes.Cut(text, []byte("\n"+name))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	number, _ := strconv.Atoi(string(bytes.Trim(line, " \tkB")))
	return number
}

// output adds up the logs' growth, since a long log is cut back now and then.
func (w *watchdog) output() settings.Size {
	for path, before := range w.logs {
		w.logs[path] = fileSize(path)
		w.printed.Add(int64(max(0, w.logs[path]-before)))
	}
	return settings.Size(w.printed.Load())
}

func fileSize(path string) settings.Size {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return settings.Size(info.Size())
}
