package diagnosis

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// examineTiming tells a wait from a queue. All users start a round together, so its fastest request
// has waited for no other: added time shows in that one too, and a queue only in the rest.
func (in *inquiry) examineTiming() {
	row := in.row
	if !rose(row.Latency) && !rose(row.Tail) {
		return
	}
	medians, tails := probe.Pair{Base: row.Base.P50, Head: row.Head.P50}, probe.Pair{Base: row.Base.P95, Head: row.Head.P95}
	in.clues[slower] = in.note("latency", fromLoad, medians, "ms", fmt.Sprintf("head's median is %s and its p95 %s, where base's are %s and %s",
		format.MS(medians.Head), format.MS(tails.Head), format.MS(medians.Base), format.MS(tails.Base)))
	if row.Class == report.Growth {
		in.examineGrowth()
	}
	if in.has(moreCPU) {
		return
	}
	if in.metered() {
		in.clues[idleSlowdown] = in.cpuFinding()
	}
	if in.onlyTheTailIsSlower() {
		in.clues[stalls] = in.note("stalls", fromLoad, tails, "ms", fmt.Sprintf(
			"a few of head's requests stall while the rest are as quick as base's, so that p95 is %s against %s", format.MS(tails.Head), format.MS(tails.Base)))
		return
	}
	in.examineQueue()
}

func rose(change *report.Change) bool { return change != nil && change.Low > 0 }

func (in *inquiry) onlyTheTailIsSlower() bool {
	median := in.seen.Median
	return rose(in.row.Tail) && median.Added() < 0.15*(in.row.Head.P95-in.row.Base.P95) && median.Head < 1.15*median.Base
}

func (in *inquiry) examineQueue() {
	fastest, median := in.seen.Fastest, in.seen.Median
	if median.Added() <= 0 {
		return
	}
	unqueued := fastest.Added() / median.Added()
	if unqueued >= 0.08 && fastest.Agreement >= 0.7 && fastest.Head >= 1.03*fastest.Base && in.seen.CPU.Added() < fastest.Added()/2 {
		in.clues[slowerAlone] = in.note("wait", fromLoad, fastest.Pair, "ms", fmt.Sprintf(
			"head spends %s longer in a request that waits behind no other, %s against %s on base",
			format.MS(fastest.Added()), format.MS(fastest.Head), format.MS(fastest.Base)))
	}
	if unqueued >= 0.4 || median.Head < 1.15*median.Base {
		return
	}
	text := fmt.Sprintf("head's requests queue behind one another, so that the median is %s where the first of a round takes %s (on base, %s and %s)",
		format.MS(median.Head), format.MS(fastest.Head), format.MS(median.Base), format.MS(fastest.Base))
	atOnce := in.atOnce()
	narrowed := atOnce.Head < 0.6*atOnce.Base
	if in.Result.Method.Rate == 0 && atOnce.Base >= in.users()/2 && narrowed {
		text = fmt.Sprintf("head serves about %s at a time where base serves %.0f", format.Count(int(max(atOnce.Head, 1)+0.5), "request"), atOnce.Base)
	}
	in.clues[queue] = in.note("concurrency", fromLoad, atOnce, "requests at a time", text)
	if narrowed || unqueued < 0.08 || fastest.Head < 1.3*fastest.Base {
		in.clues[newQueue] = in.note("wait", fromLoad, fastest.Pair, "ms", fmt.Sprintf(
			"a request that waits behind no other takes %s on head and %s on base", format.MS(fastest.Head), format.MS(fastest.Base)))
	}
}

// atOnce is how many of the users' requests were being worked on at a time, while the rest queued.
func (in *inquiry) atOnce() probe.Pair {
	fastest, mean := in.seen.Fastest, in.seen.Mean
	return probe.Pair{Base: in.users() * fastest.Base / max(mean.Base, 0.001), Head: in.users() * fastest.Head / max(mean.Head, 0.001)}
}

func (in *inquiry) examineGrowth() {
	if points := in.row.Timeline; len(points) > 1 {
		first, last := points[0].Head.P50, points[len(points)-1].Head.P50
		in.clues[slowsDown] = in.note("growth", fromLoad, probe.Pair{Base: points[len(points)-1].Base.P50, Head: last}, "ms",
			fmt.Sprintf("head's median goes from %s to %s as the run goes on", format.MS(first), format.MS(last)))
	}
	grows := func(t probe.Trend) bool { return t.Early > 0 && t.Late >= 1.3*t.Early }
	switch q, cpu := in.seen.Counted, in.seen.CPUTrend; {
	case q != nil && grows(q.BlockTrend) && q.BlockTrend.Late >= 1.5*q.Blocks.Base:
		in.clues[workGrows] = in.note("growth", fromPostgres, probe.Pair{Base: q.Blocks.Base, Head: q.BlockTrend.Late}, "blocks a request", fmt.Sprintf(
			"head's queries go from %s to %s blocks a request as the run goes on, where base's read %s", amount(q.BlockTrend.Early), amount(q.BlockTrend.Late), amount(q.Blocks.Base)))
	case grows(cpu) && cpu.Late >= 1.3*in.seen.CPU.Base:
		in.clues[workGrows] = in.note("growth", fromProcess, probe.Pair{Base: in.seen.CPU.Base, Head: cpu.Late}, "ms of CPU a request", fmt.Sprintf(
			"head goes from %s to %s of CPU a request as the run goes on, where base uses %s", format.MS(cpu.Early), format.MS(cpu.Late), format.MS(in.seen.CPU.Base)))
	}
}
