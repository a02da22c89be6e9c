package measure

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// trial is one endpoint's part in a session.
type trial struct {
	Operation
	series stats.Series
	warmup stats.Warmup
	size   roundSize
	// warmupPairs counts the pairs played before the series began.
	warmupPairs int
	// slow marks an endpoint whose rounds are too long to warm it up further.
	slow bool
	// alarming marks one whose latest warm-up pair looked like a regression.
	alarming bool
	// pairTime is how long its latest pair took.
	pairTime time.Duration
	// spent is the time that the series' pairs took.
	spent    time.Duration
	nextLook int
	// flipped is the order of the next pair, when the last one has fixed it.
	flipped []string

	judgement stats.Judgement
	settled   bool
	// unconfirmed marks a repeat that did not show the regression again.
	unconfirmed bool
	// late marks a trial that had to wait for a place.
	late bool
	// emptyPairs counts the latest pairs for which a side had no request, and problem says why.
	emptyPairs int
	problem    string
	replies    replyCounts
	timeline   timeline
}

func newTrial(op Operation) *trial {
	return &trial{
		Operation: op,
		series:    stats.Series{Alone: op.New, Budget: op.Budget},
		size:      roundSize{perUser: 1},
		judgement: stats.Judgement{Verdict: report.Inconclusive},
	}
}

// sides is the order of the next pair. Each random order is followed by its reverse, so that going
// first favours neither side.
func (t *trial) sides(random *rand.Rand) []string {
	if t.New {
		return []string{headSide}
	}
	if next := t.flipped; next != nil {
		t.flipped = nil
		return next
	}
	sides := []string{baseSide, headSide}
	if random.IntN(2) == 0 {
		slices.Reverse(sides)
	}
	t.flipped = []string{sides[1], sides[0]}
	return sides
}

func (t *trial) record(played pair, took time.Duration) {
	t.series.Add(played.base.Samples, played.head.Samples)
	t.spent += took
	t.replies.add(played)
	t.timeline.add(played)
	if played.head.requests() == 0 || !t.New && played.base.requests() == 0 {
		t.emptyPairs++
		t.problem = played.problem
	} else {
		t.emptyPairs = 0
	}
}

// due reports whether it is time to look at the evidence.
func (t *trial) due() bool {
	const (
		// firstLook gives growth a chance to show, and the spread a chance to be known.
		firstLook = 10
		// slowFirstLook serves instead for an endpoint whose pairs are long.
		slowFirstLook = 3 * time.Second
	)
	pairs := t.series.Pairs()
	return pairs >= t.nextLook && (pairs >= firstLook || t.spent >= slowFirstLook)
}

func (t *trial) look(rules stats.Rules) {
	t.judgement = t.series.Judge(rules)
	t.nextLook = stats.NextLook(t.series.Pairs())
	t.settled = t.judgement.Verdict != report.Inconclusive || t.hopeless() || t.company
}

// hopeless reports whether more pairs would bring nothing to compare.
func (t *trial) hopeless() bool {
	return t.emptyPairs >= stats.FewestPairs ||
		t.series.Pairs() >= 2*stats.FewestPairs && t.series.Base.Succeeded+t.series.Head.Succeeded == 0 && !t.judgement.Suspect
}

// loadable reports whether loading the endpoint further is quick and does real work.
func (t *trial) loadable() bool {
	return t.series.Head.Succeeded > 0 && t.emptyPairs == 0 && t.judgement.Class != report.Timeouts
}

// needs is about the least time that the trial still takes to reach a verdict.
func (t *trial) needs() time.Duration {
	if t.pairTime == 0 {
		return shortestMeasurement / 2
	}
	return time.Duration(max(stats.FewestPairs+1-t.series.Pairs(), 0)) * t.pairTime
}

// cold reports whether the endpoint has yet to get the least warm-up, which also sizes its rounds.
func (t *trial) cold() bool {
	const pairs, longPairs = 3, 2
	return !t.slow && t.warmupPairs < pairs && (t.warmupPairs < longPairs || t.pairTime < time.Second/2)
}

func (t *trial) warm(played pair, took, timeout time.Duration) {
	t.warmupPairs++
	if t.New {
		t.warmup.Add(played.head.Samples)
	} else {
		t.warmup.Add(played.base.Samples)
	}
	t.alarming = len(played.head.Failures) > len(played.base.Failures) || !t.New && played.head.took > played.base.took*5/4
	// A second pair of this length would use up the run and warm nothing, and this one is too dear
	// to throw away if head failed in it.
	t.slow = max(played.base.took, played.head.took) >= min(timeout, 3*time.Second)
	if t.slow && len(played.head.Failures) > 0 && len(played.base.Failures) == 0 {
		t.record(played, took)
	}
}

// share is the time that the trial has had, against its weight.
func (t *trial) share() float64 { return t.spent.Seconds() / t.Weight }
