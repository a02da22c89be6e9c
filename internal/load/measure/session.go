package measure

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
)

const (
	shortestWarmup = time.Second
	// shortestMeasurement gives leaks, growth and late crashes a chance to show.
	shortestMeasurement = 3 * time.Second
)

// session is one k6 process measuring one incarnation of the two sides. Each pair of rounds loads a
// single endpoint, so that a slow one cannot make its neighbours look slow.
type session struct {
	*Test
	player *player
	random *rand.Rand
	// budget is the time for measured pairs, and endpoints is how many share the error budget.
	budget    time.Duration
	endpoints int

	// trials are in order of rank. The first admitted of them have been given a place.
	trials   []*trial
	admitted int
	watch    processWatch

	pairs               int
	sent                Sent
	warmedUp, measuring time.Duration
	// unsteady means that the warm-up ended at its cap, and stuck that a side did not drain.
	unsteady, stuck bool
}

func (s *session) run(ctx context.Context, seed uint32) error {
	dir, env, err := s.Script()
	if err != nil {
		return err
	}
	conductor, err := startConductor(ctx, s.K6, dir, append(env, fmt.Sprintf("LOADGATE_SEED=%d", seed)), users(s.Load))
	if err != nil {
		return err
	}
	defer conductor.close()
	s.player = &player{conductor: conductor, load: s.Load, redactor: s.Redactor, observer: s.Observer}
	s.random = rand.New(rand.NewPCG(uint64(seed), 0))

	if err := s.warmUp(ctx); err != nil {
		return err
	}
	for s.watch.death == nil && s.measuring < s.budget {
		t := s.next()
		if t == nil {
			break
		}
		if err := s.measure(ctx, t); err != nil {
			return err
		}
	}
	for _, t := range s.open() {
		t.judgement = t.series.Judge(s.rules(true))
	}
	s.watch.finish()
	s.progress(format.Count(s.pairs, "pair") + " of rounds measured")
	return nil
}

func (s *session) rules(last bool) stats.Rules {
	return stats.Rules{Thresholds: s.Thresholds, Endpoints: s.endpoints, Last: last}
}

// warmUp gives both sides the same requests until base is steady.
func (s *session) warmUp(ctx context.Context) error {
	s.progress("warming up")
	first := s.trials[:min(len(s.trials), places)]
	defer s.admitFirst(first)
	for {
		warm := true
		for _, t := range first {
			if s.warmedUp >= s.Load.MaxWarmup {
				s.unsteady = !stats.Steady(warmupsOf(first))
				return nil
			}
			if t.slow {
				continue
			}
			played, took, err := s.play(ctx, t, true)
			s.warmedUp += took
			if err != nil || s.watch.death != nil {
				t.record(played, took)
				return err
			}
			t.warm(played, took, s.Load.Timeout)
			warm = warm && !t.cold()
		}
		if warmups := warmupsOf(first); len(warmups) == 0 || warm && s.warmedUp >= max(shortestWarmup, s.LeastWarmup) && stats.Steady(warmups) {
			return nil
		}
	}
}

func warmupsOf(trials []*trial) []*stats.Warmup {
	var warmups []*stats.Warmup
	for _, t := range trials {
		if !t.slow {
			warmups = append(warmups, &t.warmup)
		}
	}
	return warmups
}

func (s *session) measure(ctx context.Context, t *trial) error {
	warmup := t.warmupPairs == 0 || t.late && t.cold()
	played, took, err := s.play(ctx, t, warmup)
	if err != nil {
		return err
	}
	s.measuring += took
	switch {
	case t.settled:
		t.spent += took
	case s.watch.death == nil && warmup:
		t.warm(played, took, s.Load.Timeout)
	default:
		s.pairs++
		t.record(played, took)
		if t.due() && s.measuring >= shortestMeasurement || t.hopeless() {
			t.look(s.rules(false))
			s.progress(fmt.Sprintf("%d of %d endpoints settled", s.admitted-len(s.open()), len(s.trials)))
		}
	}
	return nil
}

func (s *session) play(ctx context.Context, t *trial, warmup bool) (pair, time.Duration, error) {
	started := time.Now()
	played, err := s.player.play(t.Operation, t.sides(s.random), t.size, warmup)
	if err != nil {
		return pair{}, 0, err
	}
	t.size = t.size.after(played)
	s.sent.Base.add(played.base.tally())
	s.sent.Head.add(played.head.tally())
	s.watch.observe(t.Endpoint, played)
	// A server goes on working at requests that timed out, and the next endpoint would queue behind them.
	if timedOut := max(played.base.took, played.head.took) >= s.Load.Timeout; timedOut && s.Drain != nil && len(s.trials) > 1 && !s.stuck && s.watch.death == nil {
		s.stuck = !s.Drain(ctx)
	}
	t.pairTime = time.Since(started)
	return played, t.pairTime, nil
}
