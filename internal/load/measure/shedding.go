package measure

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
)

// A service that guards its heap or its event loop answers 503 to everything for a second or so, whenever its
// collector happens to fall behind. Such a spell comes to either side by chance, and is no fault of the change.

// mostSpells is how many more of them one side may have than the other.
const mostSpells = 2

func shed(r rounds.Round) bool {
	return len(r.Latencies) == 0 && len(r.Failures) > 0 && !slices.ContainsFunc(r.Failures, func(status int) bool { return status != http.StatusServiceUnavailable })
}

// waitOutSpell reports whether one side shed the pair's requests, and has since come back. The trial then
// starts afresh, since the spell may have begun in its last pair.
func (s *session) waitOutSpell(ctx context.Context, t *trial, played rounds.Pair) (waited bool, _ error) {
	side, spells := rounds.Head, s.headsSpells+1
	if shed(played.Base) {
		side, spells = rounds.Base, s.headsSpells-1
	}
	hasWorked := t.Broad || t.series.Head.Succeeded > 0
	if shed(played.Base) == shed(played.Head) || t.settled || t.New || !hasWorked || s.staysDown || max(spells, -spells) > mostSpells {
		return false, nil
	}
	for deadline := time.Now().Add(2 * s.watchFor); time.Now().Before(deadline); {
		time.Sleep(s.watchFor / 10)
		again, down, err := s.playPair(ctx, t, rounds.Warmup)
		if err != nil {
			return false, err
		}
		if down != nil {
			t.record(again, s.rules(false))
			return true, s.investigate(ctx, t, down)
		}
		if len(again.On(side).Failures) == 0 {
			s.headsSpells = spells
			s.note("For a moment %s answered only 503 to %s, as a service does that sheds load. The endpoint was measured again.", side, format.Quote(t.String()))
			t.startAfresh()
			return true, nil
		}
	}
	s.staysDown = true
	return false, nil
}
