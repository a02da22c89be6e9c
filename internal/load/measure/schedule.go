package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
)

// noisyPairs is about how many settle an operation whose pairs differ by a quarter.
const noisyPairs = 100

// settleAll looks briefly at every operation, and then spends the time on those in doubt, most
// suspicious first.
func (s *session) settleAll(ctx context.Context) error {
	// An operation's first pairs are far apart, so that one slow spell does not cover them all.
	for pairs := 1; pairs <= stats.FewestPooledPairs; pairs++ {
		err := s.stepEachWhile(ctx, s.open(), func(t *trial) bool { return t.series.Pairs() < pairs || !t.judged() && t.suspicion > plainSuspicion })
		if err != nil {
			return err
		}
	}
	s.measureNoise()
	if err := s.stepEachWhile(ctx, mostSuspiciousFirst(s.open()), func(t *trial) bool { return !t.judged() && t.suspect() && !t.pooled }); err != nil {
		return err
	}
	// In order of rank, so that a run that is short of time ends with answers on the first
	// operations rather than with doubts on all.
	if err := s.stepEachWhile(ctx, s.open(), func(t *trial) bool { return !t.judged() && !t.pooled }); err != nil {
		return err
	}
	if err := s.settlePool(ctx); err != nil {
		return err
	}
	if err := s.resolveDoubts(ctx); err != nil {
		return err
	}
	return s.timeLastSingles(ctx)
}

// plainSuspicion is about twice as slow, at the default threshold. It is followed up at once.
const plainSuspicion = 14

// resolveDoubts shares the time among the trials that are still open. Time that the others
// did not need goes to the few that are noisy.
func (s *session) resolveDoubts(ctx context.Context) error {
	for open := where(s.trials, s.wants); len(open) > 0; open = where(open, s.wants) {
		// Each sweep brings every trial a little beyond the one that has had least.
		level := 1.25 * leastServed(open).share()
		if err := s.stepEachWhile(ctx, mostSuspiciousFirst(open), func(t *trial) bool { return t.share() <= level }); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) stepEachWhile(ctx context.Context, trials []*trial, more func(*trial) bool) error {
	for _, t := range trials {
		if err := s.stepWhile(ctx, t, func() bool { return more(t) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) stepWhile(ctx context.Context, t *trial, more func() bool) error {
	for s.wants(t) && more() {
		if err := s.step(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) hasTime() bool { return s.spent < s.budget }

// fund adds the trial's share to the session's time, unless the config fixes that. The share is what
// a noisy operation of its speed needs. Most need a tenth of it, and the run ends when all are settled.
func (s *session) fund(t *trial) {
	const least = 3 * time.Second
	if !s.Load.MaxDurationSet && !t.funded {
		t.funded = true
		s.budget += min(max(noisyPairs*t.pairTime, least), s.Load.MaxDuration)
	}
}

// longestTrial is the most time that one operation gets, however much the others have left over.
func (s *session) longestTrial() time.Duration {
	if s.wide() {
		// Of many operations one is always unlucky, and would make the whole run inconclusive.
		return 3 * s.Load.MaxDuration
	}
	return s.Load.MaxDuration
}

func leastServed(trials []*trial) *trial {
	return slices.MinFunc(trials, func(a, b *trial) int { return cmp.Compare(a.share(), b.share()) })
}

func mostSuspiciousFirst(trials []*trial) []*trial {
	return slices.SortedStableFunc(slices.Values(trials), func(a, b *trial) int {
		return cmp.Or(trueFirst(a.First, b.First), cmp.Compare(b.suspicion, a.suspicion))
	})
}
