package measure

import (
	"cmp"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// trial is one operation's part in a session.
type trial struct {
	Operation
	evidence
	// size is for rounds of all the users, and singleSize for those of one.
	size, singleSize roundSize
	turns            turns
	// pairTime is how long its latest pair took, and spent how long all did but the warm-up's.
	pairTime, spent time.Duration
	// funded means that the session's time has grown by this trial's share.
	funded bool

	warmup stats.Warmup
	// warmupPairs counts the pairs that warmed it on the present processes, and served all head's requests there.
	warmupPairs, served int
	// slow marks an operation whose rounds are too long to warm it up further.
	slow     bool
	first    firstRequests
	memory   memoryGain
	swelling swelling

	// watched marks one that was under load beside others from the start.
	watched bool
	// settled means that its judgement is final.
	settled bool
	// backgroundLoad marks one that has its verdict, and is loaded only for its effect on the others.
	backgroundLoad bool
	// unconfirmed marks a repeat that did not show the regression again.
	unconfirmed bool
	// crowd is set once it has gone on to a single user.
	crowd *crowd
	// onlyCrowded marks one that needed a single user when no time was left, and unqueued one that turned out to need none.
	onlyCrowded, unqueued bool
	// doubtedAlone marks one that looked slower for a single user, by less than the floor for all that is known.
	doubtedAlone bool
	// pooled marks one that may pass together with others.
	pooled bool
	// passedInPool marks one that passed widely, and together with others. cutShort marks one that was
	// left in doubt because the run had failed.
	passedInPool, cutShort bool
	// passedWidely marks one whose pass rules out only a large slowdown.
	passedWidely bool
	// uncached marks one that timed only the first request for each id.
	uncached bool
	// outage is the crash or stall that its requests caused.
	outage *outage
	// alongside names the endpoints that were loaded together with it.
	alongside []string
}

// evidence is what a trial's pairs have shown.
type evidence struct {
	series    stats.Series
	judgement stats.Judgement
	// nextLook is the number of pairs at which to judge again, and is zero before the first look.
	nextLook int
	// suspicion is the series' own, as of its latest look or, before any, its latest pair.
	suspicion float64
	// emptyPairs counts the latest pairs for which a side had no request, and problem says why.
	emptyPairs int
	problem    string
	// dryPairs counts the latest pairs in which no request succeeded, and dryTime is how long they took.
	dryPairs int
	dryTime  time.Duration
	// baseStalled means that base answered none of the requests of the latest pair.
	baseStalled bool
	// firstPair and latestPair are when those began.
	firstPair, latestPair time.Time
	replies               replyCounts
	timeline              timeline
}

func newTrial(op Operation) *trial {
	return &trial{Operation: op, evidence: newEvidence(op), size: roundSize{perUser: 1}, singleSize: roundSize{perUser: 1, single: true}}
}

func newEvidence(op Operation) evidence {
	return evidence{series: stats.Series{Alone: op.New, Budget: op.Budget, Excused: op.excused + op.buildLuck}, judgement: stats.Judgement{Verdict: report.Inconclusive}}
}

// startAfresh forgets the pairs of the present stage.
func (t *trial) startAfresh() {
	floorless := t.series.Floorless
	t.evidence = newEvidence(t.Operation)
	t.series.Floorless = floorless
}

func (t *trial) record(played rounds.Pair, rules stats.Rules) {
	t.series.Add(played.Base.Samples, played.Head.Samples)
	t.replies.add(played)
	t.timeline.add(played)
	t.baseStalled = played.Base.Stalled
	t.firstPair, t.latestPair = cmp.Or(t.firstPair, played.Head.Start), played.Head.Start
	if !t.judged() {
		t.suspicion = t.series.Suspicion(rules)
	}
	if len(played.Base.Latencies)+len(played.Head.Latencies) > 0 {
		t.dryPairs, t.dryTime = 0, 0
	} else {
		t.dryPairs, t.dryTime = t.dryPairs+1, t.dryTime+t.pairTime
	}
	switch {
	case !t.New && played.Base.Requests() == 0:
		t.emptyPairs, t.problem = t.emptyPairs+1, played.Base.Problem
	case played.Head.Requests() == 0:
		t.emptyPairs, t.problem = t.emptyPairs+1, played.Head.Problem
	default:
		t.emptyPairs = 0
	}
}

func (t *trial) judged() bool { return t.nextLook > 0 }

// due reports whether it is time to look at the evidence.
func (t *trial) due() bool {
	const (
		// firstLook gives growth a chance to show, and the spread a chance to be known.
		firstLook = 10
		// slowFirstLook serves instead for an operation whose pairs are long.
		slowFirstLook = 3 * time.Second
	)
	pairs := t.series.Pairs()
	return pairs >= max(t.nextLook, 1) && (pairs >= firstLook || t.spent >= slowFirstLook) || t.hopeless()
}

func (t *trial) look(rules stats.Rules) {
	t.judgement, t.suspicion = t.series.Judge(rules), t.series.Suspicion(rules)
	t.nextLook = stats.NextLook(t.series.Pairs())
}

// suspect reports whether the evidence so far leans towards a regression.
func (t *trial) suspect() bool {
	if t.judged() {
		return t.judgement.Suspect
	}
	return t.First || t.suspicion > 2
}

func (t *trial) regressed() bool { return t.judgement.Verdict == report.Regression }

func (t *trial) passed() bool { return t.judgement.Verdict == report.Pass }

func (t *trial) broughtHeadDown() bool { return t.outage != nil && t.outage.OnHead() && !t.outage.once }

// hopeless reports whether more pairs would bring nothing to compare, as when a quota has been used up.
func (t *trial) hopeless() bool {
	// An operation that has worked, and that something points to, waits this long for a rate limit to lift.
	const longestLimit = 10 * time.Second
	nothingSucceeded := t.series.Base.Succeeded+t.series.Head.Succeeded == 0
	worthWaiting := t.judgement.Suspect || !t.pooled && (!nothingSucceeded || t.crowd != nil)
	driedUp := t.dryPairs >= 2*stats.FewestPairs && (!worthWaiting || t.dryTime >= longestLimit)
	return t.emptyPairs >= stats.FewestPairs || nothingSucceeded && t.baseStalled || driedUp
}

// loadable reports whether loading the operation further is safe and quick, and does real work.
func (t *trial) loadable() bool {
	return t.outage == nil && (!t.settled || !t.swelling.swollen()) && t.series.Head.Succeeded > 0 && t.emptyPairs == 0 && t.judgement.Class != report.Timeouts
}

// share is the time that the trial has had, against what it is due. A suspect with long pairs is
// due more, so that enough of them fit. Short pairs are better spread out, across slow spells.
func (t *trial) share() float64 {
	const suspectWeight, longPair = 4, time.Second / 4
	if t.suspect() && t.pairTime > longPair {
		return t.spent.Seconds() / (t.Weight * suspectWeight)
	}
	return t.spent.Seconds() / t.Weight
}
