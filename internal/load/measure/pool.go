package measure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// A broad change, such as a dependency bump, picks every endpoint, and ruling out a small slowdown on
// each would take
// longer than max_duration. Such endpoints are pooled: together they must rule out the small slowdown,
// and each alone a large one. One that looks slower is measured like any other.

// formPool pools the operations that nothing but a broad change points to, if a usual pass would take long: there
// are many, or a database or a JVM makes their latency uneven. A change to shared code reaches nearly all, and one
// to a much used table makes nearly all suspect, so of those two kinds only the nearest stay apart.
func (s *session) formPool(ranked []*trial) {
	var reached, suspected []*trial
	for _, t := range ranked {
		switch {
		case t.Faulty || t.headOnly() || s.repeat:
		case !t.Broad:
			reached = append(reached, t)
		case t.First:
			suspected = append(suspected, t)
		default:
			t.pooled = s.wide() || len(t.Tables) > 0 || s.LeastWarmup > 0
		}
	}
	s.poolFurthest(reached)
	s.poolFurthest(suspected)
}

// poolFurthest leaves apart as many as a run can wait for. A variant is as near as its endpoint.
func (s *session) poolFurthest(ranked []*trial) {
	const fewestApart = 2 * fewTrials
	rank := map[endpoint.Endpoint]int{}
	for place, t := range slices.Backward(ranked) {
		rank[t.Endpoint] = place
	}
	slices.SortStableFunc(ranked, func(a, b *trial) int { return cmp.Or(trueFirst(a.First, b.First), rank[a.Endpoint]-rank[b.Endpoint]) })
	left := 2 * s.Load.MaxDuration
	for place, t := range ranked {
		left -= t.timeApart()
		t.pooled = place >= fewestApart && left < 0
	}
}

// timeApart is roughly what a usual pass takes: some dozens of pairs, and of requests from each user.
func (op Operation) timeApart() time.Duration {
	const pairs, requests = 40, 200
	return pairs*2*closedRound + requests*op.Lone
}

func (t *trial) isPooled() bool { return t.pooled }

// veryLikely is the doubt above which a trial is followed to its verdict.
const veryLikely = 5

// poolRules are the session's, but for a pooled trial so noisy that telling a small slowdown from none would take minutes.
func (s *session) poolRules(t *trial, last bool) stats.Rules {
	const fewestPairs = 20
	rules := s.rules(last)
	if t.pooled && !s.Load.MaxDurationSet && t.series.Pairs() >= fewestPairs {
		takes := t.spent.Seconds() * t.series.Shortfall(rules)
		rules.Noisy = takes > s.Load.MaxDuration.Seconds() && t.series.Doubt(rules, s.noise) <= veryLikely
	}
	return rules
}

// settlePool gives the pooled trials the pairs that a wide pass takes, and then a while longer to those
// in which a small slowdown is likeliest.
func (s *session) settlePool(ctx context.Context) error {
	for left := s.sharpeningTime(); ; {
		if err := s.clearPool(ctx); err != nil {
			return err
		}
		s.measureNoise()
		open := where(s.trials, func(t *trial) bool { return t.pooled && s.wants(t) })
		next := s.likeliestSlower(open)
		if left <= 0 || len(next) == 0 {
			// Where the pool as a whole is still in doubt, all go on.
			s.passPool(false)
			if next = where(open, s.wants); len(next) == 0 {
				return nil
			}
		}
		before := s.spent
		if err := s.advance(ctx, next); err != nil {
			return err
		}
		left -= s.spent - before
	}
}

// clearPool goes on until every pooled trial is settled or could pass widely.
func (s *session) clearPool(ctx context.Context) error {
	blocks := func(t *trial) bool {
		if !t.pooled || !s.wants(t) {
			return false
		}
		_, passes := s.passInPool(t, false)
		return !passes
	}
	for blocking := where(s.trials, blocks); len(blocking) > 0; blocking = where(blocking, blocks) {
		if err := s.advance(ctx, mostSuspiciousFirst(blocking)); err != nil {
			return err
		}
		s.measureNoise() // It falls as they go on to a single user.
	}
	return nil
}

// passInPool is a pooled trial's own part of a pass. A head that looks much faster may only have met a slow
// spell of base's, so its pairs must lie further apart than one lasts.
func (s *session) passInPool(t *trial, last bool) (stats.Judgement, bool) {
	const muchFaster = -0.2
	j, passes := t.series.PassWidely(s.poolRules(t, last), s.noise)
	if !passes || last {
		return j, passes
	}
	return j, !t.owesRequests() && (j.Latency.Estimate > muchFaster || t.latestPair.Sub(t.firstPair) > s.watchFor)
}

// advance gives each trial a pair, or a tenth more than it has had: taking turns keeps a slow spell from
// falling on one. A trial that is very likely slower is followed to its verdict.
func (s *session) advance(ctx context.Context, trials []*trial) error {
	for _, t := range trials {
		had := t.series.Pairs()
		err := s.stepWhile(ctx, t, func() bool {
			return t.series.Pairs() <= had+had/10 || t.series.Doubt(s.rules(false), s.noise) > veryLikely
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// likeliestSlower is the quarter of the doubtful trials where a small slowdown is likeliest, for the time that a pair takes.
func (s *session) likeliestSlower(trials []*trial) []*trial {
	// Pairs that fit no change twenty times better come of such a slowdown at most once in twenty.
	const beyondDoubt = -3
	worth := map[*trial]float64{}
	var doubtful []*trial
	for _, t := range trials {
		if doubt := t.series.Doubt(s.rules(false), s.noise); doubt > beyondDoubt && !s.poolRules(t, false).Noisy {
			doubtful, worth[t] = append(doubtful, t), doubt-math.Log(t.pairTime.Seconds()/t.Weight)
		}
	}
	slices.SortStableFunc(doubtful, func(a, b *trial) int { return cmp.Compare(worth[b], worth[a]) })
	return doubtful[:(len(doubtful)+3)/4]
}

// sharpeningTime is the most that goes to small slowdowns. A config that sets max_duration has asked for it to be used.
func (s *session) sharpeningTime() time.Duration {
	if s.Load.MaxDurationSet {
		return s.budget - s.spent
	}
	return s.Load.MaxDuration / 4
}

// passPool settles the pooled trials that pass widely, provided that they pass together with those that have passed.
func (s *session) passPool(last bool) {
	s.measureNoise()
	passes := map[*trial]stats.Judgement{}
	var together []*stats.Series
	for _, t := range where(s.trials, (*trial).isPooled) {
		if !t.settled {
			if j, ok := s.passInPool(t, last); ok {
				passes[t] = j
			}
		}
		if _, ok := passes[t]; ok || t.settled && t.passed() {
			together = append(together, &t.series)
		}
	}
	if len(passes) == 0 || !stats.PassTogether(together, s.rules(last)) {
		return
	}
	for t, j := range passes {
		t.judgement, t.passedInPool, t.passedWidely = j, true, true
		s.settle(t)
	}
}

// measureNoise learns from all the trials how much a pair varies, and passes those for which that is enough.
func (s *session) measureNoise() {
	if !s.wide() || s.repeat {
		return
	}
	all := make([]*stats.Series, len(s.trials))
	for i, t := range s.trials {
		all[i] = &t.series
	}
	s.noise = stats.NoiseOf(all)
	for _, t := range s.open() {
		s.passEarly(t)
	}
}

// enoughForFailures is how many requests an operation that the diff reaches gets, so that a failure in twenty shows.
const enoughForFailures = 80

// owesRequests reports whether the diff reaches the operation, and it has had too few requests to show a rare failure.
func (t *trial) owesRequests() bool {
	return !t.Broad && t.crowd == nil && t.series.Head.Requests() < enoughForFailures && t.spent < 2*shortestWatch
}

// passEarly settles a trial that passes before its first look is due.
func (s *session) passEarly(t *trial) {
	const fewestPairs = 3
	enough := t.pooled && !t.owesRequests() || t.series.Pairs() >= fewestPairs && t.series.Head.Requests() >= enoughForFailures
	if !enough || t.judged() || s.watching || s.noise == (stats.Noise{}) {
		return
	}
	if j, passes := t.series.PassEarly(s.rules(false), s.noise); passes {
		t.judgement = j
		s.settle(t)
	}
}
