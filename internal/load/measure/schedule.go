package measure

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// firstLookPairs is how many pairs every operation gets before any gets more.
	firstLookPairs = 2
	// noisyPairs is about how many settle an operation whose pairs differ by a quarter.
	noisyPairs = 100
)

// settleAll looks briefly at every operation, and then spends the time on those in doubt, most
// suspicious first.
func (s *session) settleAll(ctx context.Context) error {
	for waiting := s.open(); len(waiting) > 0 && s.hasTime(); {
		looked, err := s.firstLooks(ctx, waiting)
		if err != nil {
			return err
		}
		if err := s.judgeEach(ctx, mostSuspiciousFirst(where(waiting[:looked], (*trial).suspect))); err != nil {
			return err
		}
		waiting = waiting[looked:]
	}
	// In order of rank, so that a run that is short of time ends with answers on the first
	// operations rather than with doubts on all.
	if err := s.judgeEach(ctx, s.open()); err != nil {
		return err
	}
	return s.resolveDoubts(ctx)
}

// firstLooks returns how many of the trials it reached. It leaves a third of the time, for the
// suspects among them.
func (s *session) firstLooks(ctx context.Context, trials []*trial) (int, error) {
	began := s.spent
	for i, t := range trials {
		if i > 0 && s.spent-began > (s.budget-began)*2/3 {
			return i, nil
		}
		if err := s.stepWhile(ctx, t, func() bool { return t.series.Pairs() < firstLookPairs }); err != nil {
			return i, err
		}
	}
	return len(trials), nil
}

// judgeEach takes each trial as far as its first judgement.
func (s *session) judgeEach(ctx context.Context, trials []*trial) error {
	for _, t := range trials {
		if err := s.stepWhile(ctx, t, func() bool { return !t.judged() }); err != nil {
			return err
		}
	}
	return nil
}

// resolveDoubts shares the remaining time among the trials that are still open. Time that the others
// did not need goes to the few that are noisy.
func (s *session) resolveDoubts(ctx context.Context) error {
	for open := s.open(); len(open) > 0 && s.hasTime(); open = where(open, func(t *trial) bool { return !t.settled }) {
		// Each sweep brings every trial a little beyond the one that has had least.
		level := 1.25 * leastServed(open).share()
		for _, t := range mostSuspiciousFirst(open) {
			if err := s.stepWhile(ctx, t, func() bool { return t.share() <= level }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) stepWhile(ctx context.Context, t *trial, more func() bool) error {
	for !t.settled && s.hasTime() && more() {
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
// One that can no longer change the run's verdict, and looks harmless, gets less.
func (s *session) longestTrial(t *trial) time.Duration {
	switch {
	case s.decided && !s.repeat && !t.suspect():
		return s.Load.MaxDuration / 4
	case s.wide():
		// Of many operations one is always unlucky, and would make the whole run inconclusive.
		return 3 * s.Load.MaxDuration
	default:
		return s.Load.MaxDuration
	}
}

func leastServed(trials []*trial) *trial {
	return slices.MinFunc(trials, func(a, b *trial) int { return cmp.Compare(a.share(), b.share()) })
}

func mostSuspiciousFirst(trials []*trial) []*trial {
	return slices.SortedStableFunc(slices.Values(trials), func(a, b *trial) int {
		return cmp.Or(trueFirst(a.First, b.First), cmp.Compare(b.suspicion, a.suspicion))
	})
}
