package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// fewTrials is the most operations that are warmed up, or watched for a leak, side by side.
const fewTrials = 8

// session measures some operations until each has a verdict. Each pair of rounds loads a single
// operation, so that a slow one cannot make the others look slow.
type session struct {
	*rig
	// trials are in the order in which they are first loaded. settled counts those that are.
	trials  []*trial
	settled int
	// budget is the time for pairs after the warm-up, and spent is how much of it has gone.
	budget, spent time.Duration
	watchFor      time.Duration

	warmth
	hold
	// repeat marks a session that checks what an earlier one found.
	repeat bool
	// watching means that nothing but a sure regression is settled yet.
	watching bool
	// decided means that a sure regression has been found, and fails the check.
	decided bool
	// regressions counts those found, sure or not, and closesAt is the time spent at which they end the session.
	regressions int
	closesAt    time.Duration
	// resumed means that it closed on regressions which were not confirmed, and has gone on.
	resumed bool
	leak    *leak
	noise   stats.Noise
}

func (m *measurement) newSession(trials []*trial, budget time.Duration, repeat bool) *session {
	s := &session{rig: m.rig, trials: slices.Clone(trials), budget: budget, watchFor: m.watchFor, repeat: repeat}
	slices.SortStableFunc(s.trials, func(a, b *trial) int { return cmp.Or(trueFirst(a.First, b.First), trueFirst(!a.Broad, !b.Broad)) })
	s.formPool(trials)
	for _, t := range trials {
		t.size.frugal, s.decided = s.wide(), s.decided || t.Faulty && !s.Thorough
		t.size.brief = s.wide() && t.pooled
		t.singleSize.brief, t.size.mostUsers = t.size.brief, t.usersWithinTimeout(s.Load)
		if t.backgroundLoad {
			s.settle(t)
		}
	}
	return s
}

// wide reports whether there are too many operations to keep them all under load.
func (s *session) wide() bool { return len(s.trials) > fewTrials }

func (s *session) run(ctx context.Context) error {
	err := s.measure(ctx)
	if err == nil {
		err = s.checkAlive()
	}
	return err
}

// measure begins by watching the operations under most suspicion. Where that is not all of them, it
// ends by watching those that seem to hold on to memory.
func (s *session) measure(ctx context.Context) error {
	watched, jvms := s.trials, new(jvmWatch)
	if s.wide() {
		jvms = s.watchJVMs(ctx, s.trials)
		watched = where(s.trials[:fewTrials], func(t *trial) bool { return t.First || !t.Broad })
	}
	if !s.resumed {
		for _, t := range watched {
			t.watched = true
		}
		if err := s.watchUnderLoad(ctx, watched); err != nil {
			return err
		}
	}
	if s.decided || s.leak != nil && s.leak.sure() {
		s.closeSoon()
	}
	if err := s.settleAll(ctx); err != nil {
		return err
	}
	if err := s.settleHeld(ctx); err != nil || !s.wide() || s.decided || s.regressions > 0 && !s.Thorough || s.repeat || s.leak != nil || s.Head == nil {
		return err
	}
	return s.watchHolders(ctx, jvms.gained(ctx))
}

func (s *session) open() []*trial { return where(s.trials, func(t *trial) bool { return !t.settled }) }

func (s *session) rules(last bool) stats.Rules {
	return stats.Rules{Thresholds: s.Thresholds, Endpoints: len(s.trials), Many: s.wide(), Repeat: s.repeat, Last: last}
}

// step plays the trial's next pair, and looks at its evidence when that is due.
func (s *session) step(ctx context.Context, t *trial) error {
	wasSettled := t.settled
	if err := s.warmUp(ctx); err != nil || t.settled && !wasSettled {
		return err
	}
	purpose := rounds.Timed
	if t.cold(s.wide() && !s.compiling) {
		purpose = rounds.Warmup
	}
	played, down, err := s.playPair(ctx, t, purpose)
	if err != nil {
		return err
	}
	s.spent += t.pairTime
	s.noteSwelling(t, played)
	s.fund(t)
	if down != nil {
		t.record(played, s.rules(false))
		return s.investigate(ctx, t, down)
	}
	if waited, err := s.waitOutSpell(ctx, t, played); waited || err != nil {
		return err
	}
	switch {
	case purpose == rounds.Warmup:
		// A pair that already has the size of the others is too dear to throw away, and both sides are as cold as each other.
		if recorded := s.warmTrial(t, played); !recorded && s.wide() && !s.compiling && !t.settled && !t.Single && t.size.perUser == 1 && s.Load.Rate == 0 {
			s.count(t, played)
		}
	case t.settled:
		t.spent += t.pairTime
	default:
		s.count(t, played)
	}
	return nil
}

// count adds a pair to the trial's evidence.
func (s *session) count(t *trial, played rounds.Pair) {
	s.result.Method.Pairs++
	t.spent += t.pairTime
	t.record(played, s.rules(false))
	if s.review(t); !t.settled {
		s.passEarly(t)
	}
	s.moveOn(t)
}

// review settles the trial if its evidence is due for a look and gives a verdict, or if it has had
// all the time that one operation may take.
func (s *session) review(t *trial) {
	// A process can be very slow for a moment, and the first pairs could all fall within it.
	tooSoon := s.watching && s.spent < s.watchFor/2 && !t.hopeless()
	last := t.spent >= s.longestTrial()
	if t.settled || !last && (tooSoon || !t.due()) {
		return
	}
	if last {
		s.lookLast(t)
	} else {
		t.lookAtEither(s.rules(false))
	}
	// While the watch lasts, more pairs cost nothing, and may put a small regression beyond luck.
	if last || t.hopeless() || s.sure(t) || !s.watching && t.judgement.Verdict != report.Inconclusive {
		s.settle(t)
	}
}

// sure reports whether the trial shows a regression that this session need not look at further.
func (s *session) sure(t *trial) bool {
	if s.watching && s.spent < s.watchFor && earlyLuck.explains(t.judgement) {
		return false
	}
	return t.regressed() && (s.repeat || !s.allowances()[0].covers(t))
}

func (s *session) settle(t *trial) {
	s.decided = s.decided || !s.Thorough && (t.broughtHeadDown() || s.sure(t))
	if t.settled {
		return
	}
	if t.passed() && s.hidesWaits(t) {
		s.goSingle(t, !t.passedWidely || s.tooQuickAlone(t))
		return
	}
	t.settled = true
	if t.regressed() || t.broughtHeadDown() {
		s.regressions++
		s.closeSoon()
	}
	const mostLines = 20
	if s.settled++; !t.backgroundLoad && s.settled%max(len(s.trials)/mostLines, 1) == 0 {
		s.progress(fmt.Sprintf("%d of %d endpoints settled", s.settled, len(s.trials)))
	}
}
