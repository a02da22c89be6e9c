package sandbox

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The operator's variables.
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
	memory, disk, output size
	// tasks counts threads too, since each takes a process id.
	tasks int
}

func readLimits(get func(name string) string) (limits, error) {
	l := limits{time: 30 * time.Minute, memory: machineMemory() / 2, disk: 20 << 30, output: 4 << 30, tasks: 4096}
	return l, errors.Join(
		readLimit(get, timeVariable, "a time such as 30m", time.ParseDuration, &l.time),
		readLimit(get, memoryVariable, "a size such as 4GB", parseSize, &l.memory),
		readLimit(get, diskVariable, "a size such as 20GB", parseSize, &l.disk),
		readLimit(get, outputVariable, "a size such as 500MB", parseSize, &l.output),
		readLimit(get, processesVariable, "a number such as 4096", strconv.Atoi, &l.tasks),
	)
}

func readLimit[T ~int | ~int64](get func(string) string, name, kind string, parse func(string) (T, error), limit *T) error {
	text := get(name)
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("%s is %q, but must be %s, above zero", name, text, kind)
	}
	*limit = value
	return nil
}

// size is a number of bytes.
type size int64

// A unit is required: a bare 4096 is more likely meant as megabytes than as bytes.
var sizePattern = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) *([KMGT])I?B?$`)

func parseSize(text string) (size, error) {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return 0, errors.New("not a size")
	}
	number, err := strconv.ParseFloat(match[1], 64)
	return size(number * float64(int64(1024)<<(10*strings.Index("KMGT", match[2])))), err
}

func (s size) String() string {
	number, unit := float64(s)/1024, 0
	for ; number >= 1024 && unit < 3; unit++ {
		number /= 1024
	}
	return fmt.Sprintf("%s %cB", strings.TrimSuffix(strconv.FormatFloat(number, 'f', 1, 64), ".0"), "KMGT"[unit])
}

// machineMemory is the container's limit, where that is below what the machine has.
func machineMemory() size {
	total := size(16 << 30)
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &total); err == nil {
		total <<= 10
	}
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, size(limit))
		}
	}
	return total
}
