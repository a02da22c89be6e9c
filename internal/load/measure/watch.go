package measure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// shortestWatch gives leaks, growth and late crashes a chance to show before anything passes.
const shortestWatch = 3 * time.Second

// leak is memory that head keeps gaining on base.
type leak struct {
	stats.MemoryTrend
	// watched are the operations that were under load while it grew, and culprit is the one of
	// them that accounts for it, if one clearly does.
	watched []Operation
	culprit *Operation
	// weighed marks one that was found by weighing JVMs, which no collector's sizing explains.
	weighed bool
}

// memoryGain is what head gained on base during one operation's pairs.
type memoryGain struct {
	bytes    float64
	requests int
}

func (g *memoryGain) add(bytes float64, requests int) {
	g.bytes, g.requests = g.bytes+bytes, g.requests+requests
}

func (g *memoryGain) perRequest() float64 { return g.bytes / float64(max(g.requests, 1)) }

// watchUnderLoad keeps a few operations under load side by side, for the least time that a pass
// needs and then for as long as head's memory looks like a leak. A sure regression ends it early.
func (s *session) watchUnderLoad(ctx context.Context, trials []*trial) error {
	jvms := s.watchJVMs(ctx, trials)
	if err := s.warmUp(ctx); err != nil {
		return err
	}
	s.watching = true
	began, starts := s.spent, s.starts
	leaks := s.newLeakWatch(trials)
	for s.hasTime() && s.spent-began < s.Load.MaxDuration {
		loaded := where(trials, func(t *trial) bool { return (!t.settled || t.worthWatching()) && !s.holdsBack(t) })
		if len(loaded) == 0 || s.watchedEnough(leaks, s.spent-began, loaded) && !jvms.follow(ctx, s.spent-began) {
			break
		}
		next := leastServed(loaded)
		usual := next.pairTime
		if err := s.step(ctx, next); err != nil {
			return err
		}
		// A pause of the machine sends no requests, so it does not count as watching.
		if pause := next.pairTime - usual; usual > 0 && pause > max(4*usual, s.watchFor/4) {
			began, next.spent = began+pause, max(next.spent-pause, 0)
		}
		if s.starts != starts || s.down != nil {
			// New processes have a memory of their own.
			began, starts, leaks = s.spent, s.starts, s.newLeakWatch(trials)
		} else if s.watch.latest.Head > 0 && !jvms.reached {
			leaks.window.Add(s.watch.latest)
		}
	}
	if leaks.finish(); leaks.leak != nil {
		s.leak = traceLeak(*leaks.leak, trials)
	}
	if err := jvms.finish(ctx, trials); err != nil {
		return err
	}
	if err := s.watchWrites(ctx, trials); err != nil {
		return err
	}
	s.watching, s.unwatched = false, where(trials, s.holdsBack)
	for _, t := range where(trials, func(t *trial) bool { return !s.holdsBack(t) }) {
		if t.judgement.Verdict != report.Inconclusive {
			// A verdict that waited for the watch to end is given on all the pairs.
			t.nextLook = 1
		}
		s.review(t)
		s.moveOn(t)
	}
	return nil
}

// watchWrites goes on with the writes that the diff reaches, until they have added enough data for
// growth to show, or have each had as long as the whole watch.
func (s *session) watchWrites(ctx context.Context, trials []*trial) error {
	const enoughWrites = 1200
	if s.wide() || s.leak != nil {
		return nil
	}
	return s.stepEachWhile(ctx, trials, func(t *trial) bool {
		return !s.decided && !t.Safe() && !t.Broad && !t.New && t.series.Head.Succeeded < enoughWrites && t.spent < s.watchFor
	})
}

func (s *session) newLeakWatch(trials []*trial) *leakWatch {
	for _, t := range trials {
		t.memory = memoryGain{}
	}
	return &leakWatch{threshold: s.Thresholds.Memory, firstWindow: s.watchFor, servedBefore: servedBy(trials)}
}

func servedBy(trials []*trial) served {
	counts := served{}
	for _, t := range trials {
		counts[t.Index] = t.served
	}
	return counts
}

// worthWatching reports whether a settled trial stays under load, since it may be the one that leaks.
func (t *trial) worthWatching() bool {
	if t.backgroundLoad {
		return t.outage == nil
	}
	return t.loadable()
}

func (s *session) watchedEnough(leaks *leakWatch, spent time.Duration, loaded []*trial) bool {
	if s.decided && !leaks.following && !leaks.hinted() {
		return true
	}
	// Slow operations give few readings, and need the pairs anyway.
	early := !leaks.window.Enough() && slices.ContainsFunc(loaded, func(t *trial) bool { return !t.settled && t.series.Pairs() < stats.FewestPairs })
	if spent < s.watchFor || early && s.Head != nil {
		return false
	}
	wasFollowing := leaks.following
	if leaks.review(spent, s.Load.MaxDuration, servedBy(loaded)); leaks.following && !wasFollowing {
		s.progress("following head's memory")
	}
	return !leaks.following
}

// watchHolders watches the few operations during which head gained most on base. With all set it goes on to
// the rest, a few at a time, since what grows inside a JVM's heap does not show which operation it came from.
func (s *session) watchHolders(ctx context.Context, all bool) error {
	holders := where(s.trials, func(t *trial) bool { return t.loadable() && !t.New })
	slices.SortStableFunc(holders, func(a, b *trial) int { return cmp.Compare(b.memory.bytes, a.memory.bytes) })
	each := min(s.watchFor, s.Load.MaxDuration)
	if all {
		each = s.Load.MaxDuration // to follow the leak, which only one of the groups has
	}
	for few := range slices.Chunk(holders, fewTrials) {
		for _, t := range few {
			// They share the watch evenly, whatever time each has had.
			t.spent = 0
		}
		s.budget = max(s.budget, s.spent+each)
		if err := s.watchUnderLoad(ctx, few); err != nil || !all || s.leak != nil {
			return err
		}
	}
	return nil
}

// traceLeak names the operation during whose pairs nearly all of the memory was gained.
func traceLeak(trend stats.MemoryTrend, trials []*trial) *leak {
	found := &leak{MemoryTrend: trend}
	top := slices.MaxFunc(trials, func(a, b *trial) int { return cmp.Compare(a.memory.bytes, b.memory.bytes) })
	standsOut, total := top.memory.bytes > 0, 0.0
	for _, t := range trials {
		if t.worthWatching() {
			found.watched = append(found.watched, t.Operation)
		}
		total += math.Abs(t.memory.bytes)
		standsOut = standsOut && (t.Endpoint == top.Endpoint || t.memory.perRequest() < top.memory.perRequest()/4)
	}
	if standsOut && top.memory.bytes > 0.7*total {
		found.culprit, found.PerRequest = &top.Operation, top.memory.perRequest()
	}
	return found
}
