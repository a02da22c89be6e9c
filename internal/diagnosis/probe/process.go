package probe

import "time"

// relistEvery bounds how often the process table is searched, which costs far more than a reading.
const relistEvery = 500 * time.Millisecond

// usage is what processes have used since they started.
type usage struct {
	// cpu is in milliseconds, and includes the children that have ended.
	cpu float64
	// reads counts system calls.
	reads, readBytes float64
}

// gauges is what processes hold now.
type gauges struct{ memory, threads, files float64 }

// processes meters a side's process tree.
type processes struct {
	list     func() []int
	pids     []int
	listedAt time.Time
	before   map[int]usage
	// held is the latest reading, which is zero after a restart.
	held, peak gauges
}

func (p *processes) begin() {
	if time.Since(p.listedAt) < relistEvery && p.readAll() {
		return
	}
	earlier := p.pids
	p.pids, p.listedAt = p.list(), time.Now()
	if len(earlier) == 0 || len(p.pids) == 0 || earlier[0] != p.pids[0] {
		p.held = gauges{}
	}
	p.readAll()
}

// readAll reports whether every listed process is still there.
func (p *processes) readAll() bool {
	p.before = make(map[int]usage, len(p.pids))
	for _, pid := range p.pids {
		if used, _, ok := readProcess(pid); ok {
			p.before[pid] = used
		}
	}
	return len(p.before) == len(p.pids)
}

// end returns what was used since begin, and adds to gained what is held beyond the last reading.
// It is not ok when a process has ended, since its share is then unknown.
func (p *processes) end(gained *gauges, countFiles bool) (used usage, ok bool) {
	now := gauges{files: p.held.files}
	if countFiles {
		now.files = 0
	}
	for pid, before := range p.before {
		after, held, ok := readProcess(pid)
		if !ok {
			return usage{}, false
		}
		used.cpu += after.cpu - before.cpu
		used.reads += after.reads - before.reads
		used.readBytes += after.readBytes - before.readBytes
		now.memory += held.memory
		now.threads += held.threads
		if countFiles {
			now.files += openFiles(pid)
		}
	}
	if p.held.memory > 0 {
		gained.memory += now.memory - p.held.memory
		gained.threads += now.threads - p.held.threads
		gained.files += now.files - p.held.files
	}
	p.hold(now)
	return used, len(p.before) > 0
}

func (p *processes) hold(now gauges) {
	p.held = now
	p.peak = gauges{max(p.peak.memory, now.memory), max(p.peak.threads, now.threads), max(p.peak.files, now.files)}
}

// finish takes a last reading, since open files are not counted after every round.
func (p *processes) finish() gauges {
	p.begin()
	p.end(new(gauges), true)
	return p.peak
}
