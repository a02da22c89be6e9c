package measure

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

// A session closes soon after a regression, since the rest cannot change the run's verdict.

// wants reports whether the trial is to get another pair. Soon after the run has failed only suspects
// do, and only until a few have been named.
func (s *session) wants(t *trial) bool {
	const enoughNamed = 3
	return !t.settled && s.hasTime() && !s.holdsBack(t) && (!s.closing() || t.suspect() && s.regressions < enoughNamed)
}

// closing reports whether a regression has been found, and the other trials have had a while since.
func (s *session) closing() bool { return s.closesAt > 0 && s.spent >= s.closesAt }

// closeSoon notes a regression. A repeat goes on, since each of its trials is a regression in doubt.
func (s *session) closeSoon() {
	const least = 5 * time.Second
	switch {
	case s.repeat, s.Thorough:
	case s.regressions >= fewTrials:
		s.closesAt = s.spent
	case s.closesAt == 0:
		s.closesAt = s.spent + max(least, s.spent/2)
	}
}

// resume takes up the trials that were left for a regression which did not show again, on the new processes.
func (s *session) resume(ctx context.Context) error {
	s.resumed, s.regressions, s.closesAt = true, 0, 0
	s.coolDown()
	return s.run(ctx)
}

// finish gives the trials that are still open their last look. Those that it leaves in doubt were cut
// short, if the session had time for more.
func (s *session) finish() {
	s.passPool(true)
	for _, t := range s.open() {
		if s.lookLast(t); t.passed() && s.hidesWaits(t) {
			t.onlyCrowded = true
			t.judgement.Verdict, t.judgement.By, t.judgement.Improved = report.Inconclusive, stats.Evidence, false
		}
		t.cutShort = s.closing() && s.hasTime() && t.judgement.Verdict == report.Inconclusive
	}
}

// abandon is finish when nothing more will be confirmed. A slowdown that luck may explain is then no verdict.
func (s *session) abandon() {
	open := where(s.open(), func(t *trial) bool { return !t.regressed() })
	s.finish()
	for _, t := range open {
		if s.allowances()[0].covers(t) {
			t.judgement.Verdict, t.judgement.Class, t.cutShort = report.Inconclusive, "", !s.Thorough
		}
	}
}

// lookLast accepts a wide pass where the run has failed anyway, for a broad pick's repeat, and where the operation's
// queries were counted and showed no fault. A busy database makes latency too uneven for a usual one in any time worth waiting.
func (s *session) lookLast(t *trial) {
	t.lookAtEither(s.rules(true))
	if t.judgement.Verdict == report.Inconclusive && (s.closing() || (len(t.Tables) > 0 || s.repeat && t.Broad) && !t.Faulty) {
		if j, passes := t.series.PassWidely(s.rules(true), s.noise); passes {
			t.judgement, t.passedWidely = j, true
		}
	}
}
