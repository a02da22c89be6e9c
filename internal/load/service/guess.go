package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// Reconfigure gives the side another config for its next Start, and reports whether it could. It cannot
// when that config needs another build or another database.
func (s *Side) Reconfigure(ctx context.Context, next config.Service) bool {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	now := s.spec.Service
	if s.closed || next.Build != now.Build || next.Dir != now.Dir || next.Postgres != now.Postgres || next.MySQL != now.MySQL {
		return false
	}
	s.stop()
	s.replaceSnapshot(nil)
	s.spec.Service, s.seeding = next, seeding{seedRecipe: ownSeed(next)}
	return s.env.reservePorts(ctx) == nil
}

// strayPatience is how long a guessed service may listen elsewhere, as on a port for metrics, before it
// is taken never to listen on its own.
const strayPatience = 3 * time.Second

// strayWatch tells when a program has settled on other ports than its own.
type strayWatch struct {
	program       *program
	checked, seen time.Time
}

func (w *strayWatch) settled() bool {
	if time.Since(w.checked) < strayPatience/6 {
		return false
	}
	switch w.checked = time.Now(); {
	case len(w.program.Listeners()) == 0:
		w.seen = time.Time{}
	case w.seen.IsZero():
		w.seen = w.checked
	}
	return !w.seen.IsZero() && w.checked.Sub(w.seen) >= strayPatience
}

func (p *program) ports() []int { return slices.Sorted(maps.Keys(p.Listeners())) }
