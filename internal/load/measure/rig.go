package measure

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// errHalted ends a measurement whose sides cannot go on. What was found until then is its result.
var errHalted = errors.New("a side is down")

// player is a *rounds.Player, or a simulation of one.
type player interface {
	Play(context.Context, rounds.Operation, rounds.Order) (rounds.Pair, error)
	PlayMixed(context.Context, []rounds.Operation, rounds.Order) ([]rounds.Pair, error)
	Close()
}

type startPlayer func(context.Context) (player, error)

func (t Test) startK6(ctx context.Context) (player, error) {
	return t.Players.Player(ctx, t.Observers...)
}

// rig is the two sides and the k6 that loads them. It notices when a side goes down, and brings
// both back before the next round.
type rig struct {
	*Test
	result Result
	random *rand.Rand
	watch  processWatch

	start startPlayer
	// player is nil until a round needs it. starts counts the players so far.
	player player
	starts uint32

	// latest names the endpoint of the latest round.
	latest string
	// outages are all that there have been. The sides must be restarted when down is set, and
	// halted is the outage that ended the measurement.
	outages      []*outage
	down, halted *outage
	// headsSpells is how many more times head has shed load for a moment than base. staysDown means that a side did so for longer.
	headsSpells int
	staysDown   bool
}

func newRig(test *Test, start startPlayer) *rig {
	r := &rig{Test: test, start: start, random: rand.New(rand.NewPCG(uint64(test.Seed), 0)), watch: processWatch{base: test.Base, head: test.Head}}
	r.result.Start = time.Now().UTC()
	r.result.Method.Users, r.result.Method.Rate, r.result.Method.Seed = Users(test.Load), test.Load.Rate, test.Seed
	return r
}

// playPair gives a trial's operation one round on each side. The outage is nil when both sides came through.
func (r *rig) playPair(ctx context.Context, t *trial, purpose rounds.Purpose) (rounds.Pair, *outage, error) {
	if err := r.getReady(ctx); err != nil {
		return rounds.Pair{}, nil, err
	}
	size := &t.size
	if t.Single && purpose == rounds.Timed && !t.settled {
		size = &t.singleSize
	}
	order := size.order(r.Load)
	order.Sides, order.Purpose, order.Bodies = t.turns.next(r.random), purpose, rounds.FewBodies
	if t.New {
		order.Sides = []rounds.Side{rounds.Head}
	}
	began := time.Now()
	played, err := r.player.Play(ctx, t.forRounds(), order)
	if err != nil {
		return rounds.Pair{}, nil, err
	}
	t.first.add(played)
	t.served += played.Head.Requests()
	if base := played.Base.Latencies; len(base) > 0 {
		size.queued = t.queuesAt(stats.Median(base))
		// A request that mostly waits, as on another service, keeps no other waiting.
		if size.pairs == 0 && slices.Max(base) < 1.5*float64(t.Lone)/float64(time.Millisecond) {
			size.mostUsers = 0
		}
	}
	*size = size.after(played)
	down := r.inspect(ctx, t.String(), played)
	if down == nil && played.Base.Requests() > 0 {
		t.memory.add(r.watch.readMemory(r.result.Sent.Head.Requests), played.Head.Requests())
	}
	t.pairTime = time.Since(began)
	r.result.Method.LoadSeconds += t.pairTime.Seconds()
	return played, down, nil
}

// inspect counts the requests that were just played, and checks that both sides are still serving.
func (r *rig) inspect(ctx context.Context, during string, played ...rounds.Pair) *outage {
	for _, pair := range played {
		r.result.Sent.Base.add(tallyOf(pair.Base))
		r.result.Sent.Head.add(tallyOf(pair.Head))
	}
	r.latest = during
	down := r.watch.crash(during, played...)
	if down == nil {
		down = r.stall(ctx, during, played)
	}
	if down != nil {
		down.served = r.result.Sent.Head.successes()
		r.outages, r.down = append(r.outages, down), down
	}
	return down
}

// checkAlive ends the measurement if a side has died since the latest round, or before any.
func (r *rig) checkAlive() error {
	if r.down != nil {
		return nil
	}
	if died := r.watch.crash(r.latest); died != nil {
		died.served = r.result.Sent.Head.successes()
		return r.halt(died)
	}
	return nil
}

// getReady restarts the sides if one is down, and starts k6 if it is not running.
func (r *rig) getReady(ctx context.Context) error {
	if r.down != nil {
		if err := r.recover(ctx); err != nil {
			return err
		}
	}
	if r.player != nil {
		return nil
	}
	r.starts++
	started, err := r.start(ctx)
	if err == nil {
		r.player = started
	}
	return err
}

// recover restarts the sides after an outage, unless they cannot be or have gone down too often.
func (r *rig) recover(ctx context.Context) error {
	const fewestRestarts, operationsForEachMore = 8, 10
	if r.Restart == nil || len(r.outages) > fewestRestarts+len(r.Operations)/operationsForEachMore {
		return r.halt(r.down)
	}
	r.progress(fmt.Sprintf("%s %s; restarting both sides", r.down.Side, r.down.clause("")))
	switch err := r.restart(ctx); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		r.note("The sides could not be restarted after %s went down: %s", r.down.Side, r.Redactor.String(err.Error()))
		return r.halt(r.down)
	default:
		return nil
	}
}

// restart replaces both sides, even when only one is down, so that they hold the same data.
func (r *rig) restart(ctx context.Context) error {
	r.stopPlayer()
	if err := r.Restart(ctx); err != nil {
		return err
	}
	r.down = nil
	r.watch.restarted()
	return nil
}

func (r *rig) halt(cause *outage) error {
	r.halted = cause
	return errHalted
}

func (r *rig) stopPlayer() {
	if r.player != nil {
		r.player.Close()
		r.player = nil
	}
}

func (r *rig) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

func (r *rig) progress(line string) {
	if r.OnProgress != nil {
		r.OnProgress(line)
	}
}

// turns deals out the order of the sides. Each random order is followed by its reverse, so that
// going first favours neither side.
type turns struct{ reverse []rounds.Side }

func (t *turns) next(random *rand.Rand) []rounds.Side {
	if sides := t.reverse; sides != nil {
		t.reverse = nil
		return sides
	}
	first, second := rounds.Base, rounds.Head
	if random.IntN(2) == 0 {
		first, second = second, first
	}
	t.reverse = []rounds.Side{second, first}
	return []rounds.Side{first, second}
}
