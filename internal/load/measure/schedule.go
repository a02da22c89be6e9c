package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// places is the most endpoints that are measured side by side. The others wait in order of rank, so
// that a long list ends with answers on the first endpoints rather than doubts on all.
const places = 8

// admitFirst gives places to as many of the warmed endpoints as the time allows. When that is not
// all, those that looked wrong in the warm-up go first.
func (s *session) admitFirst(warmed []*trial) {
	if needs(warmed) > s.budget && s.watch.death == nil {
		alarming := slices.DeleteFunc(slices.Clone(warmed), func(t *trial) bool { return !t.alarming })
		copy(warmed, append(alarming, slices.DeleteFunc(slices.Clone(warmed), func(t *trial) bool { return t.alarming })...))
		for len(warmed) > max(len(alarming), 1) && needs(warmed) > s.budget {
			warmed = warmed[:len(warmed)-1]
		}
	}
	s.admitted = len(warmed)
}

func needs(trials []*trial) time.Duration {
	var total time.Duration
	for _, t := range trials {
		total += t.needs()
	}
	return total
}

// next is the endpoint in doubt that has had the least time, or nil when the session is over.
func (s *session) next() *trial {
	open := s.open()
	for len(open) < places && s.admitted < len(s.trials) {
		waiting := s.trials[s.admitted]
		if len(open) > 0 && needs(open)+waiting.needs() > s.budget-s.measuring {
			break
		}
		waiting.late = true
		open = append(open, waiting)
		s.admitted++
	}
	if s.watch.leaks.review(s.measuring, s.budget, len(open) == 0); s.watch.leaks.following {
		s.progress("following head's memory")
		open = slices.DeleteFunc(slices.Clone(s.trials[:s.admitted]), func(t *trial) bool { return t.settled && !t.loadable() })
	}
	if len(open) == 0 {
		return nil
	}
	return slices.MinFunc(open, func(a, b *trial) int { return cmp.Compare(a.share(), b.share()) })
}

func (s *session) open() []*trial {
	return slices.DeleteFunc(slices.Clone(s.trials[:s.admitted]), func(t *trial) bool { return t.settled })
}

// outOfTime reports whether the trial got too little time to count as tested. One that leans towards
// a regression always counts.
func (s *session) outOfTime(rank int) bool {
	t := s.trials[rank]
	if rank >= s.admitted {
		return true
	}
	undecided := !t.settled && t.judgement.Verdict == report.Inconclusive && !t.judgement.Suspect
	return t.late && undecided && (t.spent < s.budget/places || t.series.Pairs() < stats.FewestPairs)
}
