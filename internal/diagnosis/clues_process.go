package diagnosis

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

func (in *inquiry) metered() bool { return in.seen.CPU.Base > 0 || len(in.readings("cpu")) > 0 }

// cpuFinding is loadgate's own reading, or else a source's.
func (in *inquiry) cpuFinding() report.Finding {
	cpu := in.seen.CPU
	if read := in.readings("cpu"); cpu.Base == 0 && len(read) > 0 {
		return read[0]
	}
	return in.note("cpu", fromProcess, cpu.Pair, "ms a request",
		fmt.Sprintf("head uses %s of CPU a request where base uses %s", format.MS(cpu.Head), format.MS(cpu.Base)))
}

// examineWork looks for more computing, reading and logging in each request.
func (in *inquiry) examineWork() {
	if !in.metered() {
		return
	}
	if f := in.cpuFinding(); in.cpuExplains(f) {
		in.clues[moreCPU] = f
	}
	switch reads, bytes := in.seen.Reads, in.seen.ReadBytes; {
	case exceeds(bytes.Pair, 3, 64<<10):
		in.clues[moreReading] = in.note("reads", fromProcess, bytes.Pair, "bytes a request",
			fmt.Sprintf("head reads %s a request where base reads %s", format.Bytes(bytes.Head), format.Bytes(bytes.Base)))
	case exceeds(reads.Pair, 3, 8):
		in.clues[moreReading] = in.note("reads", fromProcess, reads.Pair, "calls a request",
			fmt.Sprintf("head makes %s calls to read a request where base makes %s", amount(reads.Head), amount(reads.Base)))
	}
	if logged := in.seen.LogBytes; exceeds(logged.Pair, 3, 2<<10) && !in.has(newError) {
		in.clues[moreLogging] = in.note("log_volume", fromLogs, logged.Pair, "bytes a request",
			fmt.Sprintf("head logs %s a request where base logs %s", format.Bytes(logged.Head), format.Bytes(logged.Base)))
	}
}

// cpuExplains allows for a busy machine, which stretches latencies but not CPU time. A request that
// only waits longer also uses a little more CPU, but not in proportion.
func (in *inquiry) cpuExplains(f report.Finding) bool {
	cpu, latency := pairOf(f), in.seen.Mean.Pair
	steady := f.Source != fromProcess || in.seen.CPU.Agreement >= 0.65
	if !exceeds(cpu, 1.5, 0.02) && (!steady || !exceeds(cpu, 1.03, 0.01)) {
		return false
	}
	// Work that the other users waited for would show in the median too, so it must match the delay itself.
	if in.onlyTheTailIsSlower() && !exceeds(cpu, 1.5, 0.1) && cpu.Added() < latency.Added()/3 {
		return false
	}
	// keepsPace compares the two relative rises, and share is of the slowdown, were every user to wait for the work.
	keepsPace := func(part float64) bool { return cpu.Added()*latency.Base >= part*latency.Added()*cpu.Base }
	share := cpu.Added() * in.users() / max(latency.Added(), 0.001)
	switch {
	case exceeds(cpu, 2, 0) && keepsPace(0.7) && share >= 0.08:
		return true
	case cpu.Head >= 0.4*in.seen.Fastest.Head && keepsPace(0.4):
		return share >= 0.15
	default:
		return in.mayExplain(cpu.Added()) && (keepsPace(0.4) || cpu.Added() >= 0.5*in.seen.Fastest.Added() && exceeds(cpu, 3, 0))
	}
}

// examineHoldings looks for memory, threads and files that head does not give back.
func (in *inquiry) examineHoldings() {
	peak := in.Local.Peak
	if peak == nil {
		return
	}
	switch {
	case in.row.Class == report.Memory:
		// The endpoint's finding has the figures, and a second set would seem to contradict it.
		in.clues[memoryGrows] = in.note("memory", fromProcess, peak.Memory, "bytes", "head's memory keeps growing with its requests, and base's does not")
	case exceeds(peak.Memory, 3, 256<<20):
		in.clues[memoryGrows] = in.note("memory", fromProcess, peak.Memory, "bytes",
			fmt.Sprintf("head comes to hold %s of memory where base holds %s", format.Bytes(peak.Memory.Head), format.Bytes(peak.Memory.Base)))
	}
	// A pool that has filled up is no leak, and no pool needs this many for so few users.
	margin := 50 + 4*in.users()
	if exceeds(peak.Threads, 2, margin) {
		in.clues[threadsGrow] = in.note("threads", fromProcess, peak.Threads, "threads",
			fmt.Sprintf("head comes to run %s threads where base runs %s", amount(peak.Threads.Head), amount(peak.Threads.Base)))
	}
	if exceeds(peak.Files, 2, margin) {
		in.clues[filesGrow] = in.note("open_files", fromProcess, peak.Files, "files",
			fmt.Sprintf("head comes to hold %s open files and sockets where base holds %s", amount(peak.Files.Head), amount(peak.Files.Base)))
	}
}
