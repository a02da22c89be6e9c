package measure

import (
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// A list with no pages swells with each row that a write adds, on base as on head, until it stalls both.
// Once that shows, the writes are held back until the reads have their verdicts.

// swelling follows a read's latency on base, under all the users.
type swelling struct {
	// least is the lowest median of a round so far, in milliseconds.
	least float64
	// rounds counts the latest that were far slower.
	rounds int
}

// swollen takes two rounds, since one may fall on a pause of the machine.
func (w *swelling) swollen() bool { return w.rounds >= 2 }

func (w *swelling) add(median float64) {
	const times, leastMS = 8, 100
	if w.least == 0 || median < w.least {
		w.least = median
	}
	if median > max(times*w.least, leastMS) {
		w.rounds++
	} else {
		w.rounds = 0
	}
}

// hold is a session's restraint on its writes.
type hold struct {
	// holding means that they wait now, and released that it is too late for a hold, since nothing would end it.
	holding, released bool
	// unwatched are the trials that missed the watch for it.
	unwatched []*trial
}

// noteSwelling holds the writes back if the pair shows that they have swollen the trial's read.
func (s *session) noteSwelling(t *trial, played rounds.Pair) {
	writes := slices.ContainsFunc(s.trials, func(w *trial) bool { return !w.Safe() })
	if !writes || !t.Safe() || t.Single || len(played.Base.Latencies) == 0 || t.swelling.swollen() {
		return
	}
	median := stats.Median(played.Base.Latencies)
	if t.swelling.add(median); t.swelling.swollen() {
		// What was known of its speed no longer holds.
		t.Lone, t.funded = max(t.Lone, time.Duration(median*float64(time.Millisecond))/time.Duration(Users(s.Load))), false
		s.holding = !s.released
	}
}

// holdsBack stops the reads too when they have had half of a time that the config has fixed, which ends the hold.
func (s *session) holdsBack(t *trial) bool {
	return s.holding && (!t.Safe() || s.Load.MaxDurationSet && s.spent >= s.budget/2)
}

// settleHeld gives the writes their turn, once the reads have had theirs.
func (s *session) settleHeld(ctx context.Context) error {
	held := s.holding
	if s.holding, s.released = false, true; !held {
		return nil
	}
	for _, t := range s.open() {
		t.funded = false
	}
	if !s.Load.MaxDurationSet {
		s.budget = max(s.budget, s.spent+s.watchFor)
	}
	if len(s.unwatched) > 0 && !s.decided && s.leak == nil {
		if err := s.watchUnderLoad(ctx, s.unwatched); err != nil {
			return err
		}
	}
	return s.settleAll(ctx)
}
