package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// warmth is how a session's warm-up went.
type warmth struct {
	// warm is false until the present processes have been warmed up.
	warm bool
	// compiling means that base behaved like a runtime that compiles as it goes.
	compiling bool
}

// warmUp gives both sides the same requests until base is steady, unless they are warm already.
func (s *session) warmUp(ctx context.Context) error {
	for !s.warm {
		s.warm = true
		s.progress("warming up")
		if err := s.warmTogether(ctx, s.warmers()); err != nil {
			return err
		}
	}
	return nil
}

// warmers are the trials that warm the processes. The pooled ones are there only for that, so the
// quick ones serve, which send most requests in the time.
func (s *session) warmers() []*trial {
	const quick, fewest = 10 * time.Millisecond, 2
	trials := where(s.trials, func(t *trial) bool { return !t.settled || t.backgroundLoad && t.outage == nil })
	if s.wide() {
		quickest := slices.SortedStableFunc(slices.Values(trials), func(a, b *trial) int { return cmp.Compare(a.Lone, b.Lone) })
		if trials = where(trials, func(t *trial) bool { return !t.pooled || t.Lone < quick }); len(trials) == 0 {
			trials = quickest[:min(len(quickest), fewest)]
		}
	}
	return trials[:min(len(trials), fewTrials)]
}

func (s *session) warmTogether(ctx context.Context, trials []*trial) error {
	// A warm-up that is longer than this shows a runtime that compiles, whatever its latencies do.
	const long = 5 * time.Second
	var spent time.Duration
	for cycle := 1; ; cycle++ {
		for _, t := range trials {
			if spent >= s.Load.MaxWarmup {
				s.warmupCapped(trials)
				return nil
			}
			played, down, err := s.playPair(ctx, t, rounds.Warmup)
			if err != nil {
				return err
			}
			spent += t.pairTime
			s.result.Method.WarmupSeconds += t.pairTime.Seconds()
			if down != nil {
				t.record(played, s.rules(false))
				return s.investigate(ctx, t, down)
			}
			s.noteSwelling(t, played)
			s.warmTrial(t, played)
		}
		trials = where(trials, func(t *trial) bool { return !t.slow && !s.holdsBack(t) })
		// Quick operations warm the processes more in the time, where there are any.
		quick := where(trials, func(t *trial) bool { return t.pairTime < time.Second/2 && !t.swelling.swollen() })
		if len(quick) > 0 && (s.wide() || s.holding) {
			trials = quick
		}
		// The first pair sizes the rounds, and two more of that size show a trend.
		enough := cycle >= 3 || cycle == 2 && !slices.ContainsFunc(trials, func(t *trial) bool { return t.pairTime < time.Second/4 })
		if len(trials) == 0 || enough && spent >= s.LeastWarmup && stats.Steady(warmupsOf(trials)) {
			s.compiling = s.compiling || cycle > 3 && spent > long || stats.Compiling(warmupsOf(trials))
			return nil
		}
	}
}

func (s *session) warmupCapped(trials []*trial) {
	if stats.Steady(warmupsOf(trials)) {
		s.compiling = s.compiling || s.LeastWarmup > 0 || stats.Compiling(warmupsOf(trials))
		return
	}
	if !s.compiling && !s.repeat && !s.decided {
		s.note("Base was still getting faster when the warm-up ended at %s. Both sides had the same warm-up; raise `load.max_warmup` for a longer one.", s.Load.MaxWarmup)
	}
	s.compiling = true
}

// coolDown notes that the processes are about to be replaced by cold ones.
func (s *session) coolDown() {
	s.warm = false
	for _, t := range s.trials {
		t.warmup, t.warmupPairs, t.served = stats.Warmup{}, 0, 0
	}
}

// warmTrial notes a pair that warmed the trial, and reports whether it became evidence too.
func (s *session) warmTrial(t *trial, played rounds.Pair) (recorded bool) {
	t.warmupPairs++
	if t.New {
		t.warmup.Add(played.Head.Samples)
	} else {
		t.warmup.Add(played.Base.Samples)
	}
	// A second pair of this length would use up the run and warm nothing, and this one is too dear
	// to throw away if head failed in it.
	t.slow = max(played.Base.Took, played.Head.Took) >= min(s.Load.Timeout, 3*time.Second)
	if recorded = t.slow && len(played.Head.Failures) > 0 && len(played.Base.Failures) == 0 && !t.settled; recorded {
		t.record(played, s.rules(false))
	}
	return recorded
}

// cold reports whether the operation has yet to get its own least warm-up, which also sizes its rounds.
// A brief one is a single pair.
func (t *trial) cold(brief bool) bool {
	const cheap = 100 * time.Millisecond
	return t.warmupPairs == 0 || t.warmupPairs == 1 && t.pairTime < cheap && !brief
}

func warmupsOf(trials []*trial) []*stats.Warmup {
	warmups := make([]*stats.Warmup, len(trials))
	for i, t := range trials {
		warmups[i] = &t.warmup
	}
	return warmups
}
