package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Users who outnumber the requests that a service can work on spend their time in its queue. A wait that
// head adds then only takes the place of some queueing, and does not show. So an operation that queues is
// timed twice: with all the users, which shows contention, and then with a single one, which shows waits.
// Both show added work, so only one of them has to rule out a small slowdown, and a single user does that sooner.

// crowd is what a trial showed with all the users, before it went on with one.
type crowd struct {
	evidence
	// sharp means that it ruled out as much as a single user could, who then need only rule out a large slowdown.
	sharp bool
}

// hidesWaits reports whether most of base's latency seems to be queueing, and the trial has not had a single user.
func (s *session) hidesWaits(t *trial) bool {
	if t.Single || t.unqueued || t.New || t.backgroundLoad || t.outage != nil || s.Load.Rate > 0 || s.Load.VUs < 2 || t.series.Base.Succeeded == 0 {
		return false
	}
	latencies := t.series.Base.Quantiles([]float64{0.05, 0.5})
	// The quickest requests stand in for a lone one that was timed on a cold process.
	return t.size.mostUsers > 0 || isMostlyQueue(latencies[1], latencies[0]) || t.queuesAt(latencies[1])
}

// queuesAt reports whether a latency, in milliseconds, is mostly queueing.
func (op Operation) queuesAt(latency float64) bool {
	return op.Lone > 0 && isMostlyQueue(latency, float64(op.Lone)/float64(time.Millisecond))
}

func isMostlyQueue(latency, unqueued float64) bool {
	const least = 1 // ms
	return latency >= max(2*unqueued, unqueued+least)
}

// moveOn takes an open trial to a single user once it shows no contention, and ends that stage early where
// the first was sharp.
func (s *session) moveOn(t *trial) {
	// A short max_duration may end within the watch, and must leave time for both stages.
	if t.settled || s.watching && s.spent < s.budget/2 || t.judgement.Suspect || t.regressed() {
		return
	}
	switch {
	case t.crowd != nil && t.asSlowAlone():
		sharp := t.crowd.sharp
		t.rejoinCrowd()
		if t.unqueued = true; sharp {
			s.settle(t)
		}
	case t.crowd != nil && t.crowd.sharp:
		if j, passes := s.passWidely(t); passes {
			t.judgement = j
			s.settle(t)
		}
	case s.repeat || s.closing() || !s.hidesWaits(t) || s.tooQuickAlone(t) && !t.mayPassFloorless():
	case t.Budget == config.Budget{} && (t.pooled && t.Broad || t.Variant != "" && t.series.Pairs() >= stats.FewestPooledPairs):
		// Others show contention too, so it stays with all the users only while it looks a fifth slower, or its tail twice as long.
		const contended = 4
		rules := s.rules(false)
		rules.Tail = math.Sqrt(1+rules.Tail) - 1
		if t.series.Suspicion(rules) <= contended && t.series.Head.Failed() <= t.series.Base.Failed() {
			s.goSingle(t, false)
			t.series.Floorless = s.tooQuickAlone(t)
		}
	case t.series.Head.Requests() >= enoughForFailures || t.spent >= 2*s.watchFor:
		if j, passes := s.passWidely(t); passes {
			t.judgement = j
			s.goSingle(t, false)
		}
	}
}

// rejoinCrowd takes the trial back to all the users, and to what they had shown.
func (t *trial) rejoinCrowd() {
	if t.evidence, t.Budget = t.crowd.evidence, t.crowd.series.Budget; !t.crowd.sharp {
		t.judgement.Verdict = report.Inconclusive
	}
	t.Single, t.crowd = false, nil
}

// mayPassFloorless wants some pairs with all the users first, since contention would be lost in the noise of one.
func (t *trial) mayPassFloorless() bool {
	const fewestPairs = 4
	return t.pooled && t.Broad && !t.doubtedAlone && t.Budget == config.Budget{} && t.series.Pairs() >= fewestPairs
}

// lookAtEither looks at the trial's evidence. A single user can pass a very quick broad pick far sooner than
// the noisy crowd, with the floor set aside. Whether a slowdown is enough to fail it is left to the usual stages.
func (t *trial) lookAtEither(rules stats.Rules) {
	if t.look(rules); t.series.Floorless && (t.regressed() || t.judgement.Suspect) {
		t.rejoinCrowd()
		t.doubtedAlone = true
		t.look(rules)
	}
}

// timeLastSingles gives a single user to the trials that pass only at their last look, where the config allows more time.
func (s *session) timeLastSingles(ctx context.Context) error {
	crowded := where(s.open(), s.hidesWaits)
	if s.Load.MaxDurationSet || s.closing() || len(crowded) == 0 {
		return nil
	}
	s.passPool(true)
	for _, t := range where(crowded, s.hidesWaits) {
		if s.lookLast(t); t.passed() {
			s.settle(t)
		}
	}
	s.budget = s.spent + s.watchFor
	return s.stepEachWhile(ctx, crowded, func(t *trial) bool { return t.Single })
}

// tooQuickAlone reports whether a small slowdown of one user's requests would be under the floor. The queue magnifies it.
func (s *session) tooQuickAlone(t *trial) bool {
	return float64(t.Lone)*s.Thresholds.Latency < float64(s.Thresholds.Floor)
}

// asSlowAlone reports whether base is no quicker for a single user, so that what looked like a queue was uneven latency.
func (t *trial) asSlowAlone() bool {
	const fewestPairs = 3
	return t.series.Pairs() >= fewestPairs && t.series.Base.Succeeded > 0 && 1.5*t.series.Base.Side().P50 > t.crowd.series.Base.Side().P50
}

// passWidely wants enough pairs for one slow spell not to decide.
func (s *session) passWidely(t *trial) (stats.Judgement, bool) {
	const fewestPairs = 3
	j, passes := t.series.PassWidely(s.poolRules(t, false), s.noise)
	return j, passes && (t.pooled || t.series.Pairs() >= fewestPairs)
}

func (s *session) goSingle(t *trial, sharp bool) {
	t.crowd, t.Single = &crowd{t.evidence, sharp}, true
	t.passedInPool, t.passedWidely = t.passedInPool && sharp, false
	// A budget is for the load that the config names.
	t.Budget = config.Budget{}
	if t.singleSize.perRequest = t.Lone; t.Lone > 0 {
		t.singleSize.perUser = t.singleSize.wanted()
	}
	t.evidence, t.spent, t.funded = newEvidence(t.Operation), 0, false
}

// showSharper puts the stage that rules out most on a trial that has passed both, and returns the other's figures.
func (t *trial) showSharper() *[2]report.Side {
	if t.crowd == nil || !t.passed() {
		return nil
	}
	other := t.crowd.evidence
	if t.crowd.sharp {
		other, t.evidence, t.Single = t.evidence, other, false
	}
	return &[2]report.Side{other.series.Base.Side(), other.series.Head.Side()}
}

// withUsers says which load the trial's finding is about, and what all the users had ruled out.
func (t *trial) withUsers(verdict report.Verdict, test *Test) string {
	users := format.Count(cmp.Or(t.size.mostUsers, test.Load.VUs), "user")
	switch {
	case !t.Single && t.size.mostUsers > 0:
		return " with " + users + ", since more could time out on base"
	case !t.Single:
		return ""
	case verdict == report.Pass && t.crowd != nil && t.crowd.judgement.Verdict == report.Pass:
		return fmt.Sprintf(" with one user; %s fill the service's queue, and show none above %s",
			users, ceiling(t.crowd.judgement.Latency, test.Thresholds.Latency))
	default:
		return " with one user"
	}
}
