package rounds

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// grace is how much longer than it should k6 may take over a command.
const grace = 20 * time.Second

// bout carries out one order: it prepares the requests, and then fires them at each side.
type bout struct {
	player *Player
	Order
	observers []Observer
	// pairs has one entry for each operation.
	pairs []Pair
	// shares has one entry for each user.
	shares []share
}

// share is one user's requests.
type share struct {
	pair                     *Pair
	operation, serial, count int
}

func newBout(p *Player, ops []Operation, order Order, observers []Observer) *bout {
	b := &bout{player: p, Order: order, observers: observers, pairs: make([]Pair, len(ops))}
	for i, op := range ops {
		for _, side := range order.Sides {
			b.pairs[i].On(side).Turn = Turn{Operation: op, Side: side, Purpose: order.Purpose}
		}
	}
	serial := p.serial
	if order.Repeatable {
		serial = 0
	}
	for user := range order.Users {
		i, count := user%len(ops), (order.Requests+order.Users-1-user)/order.Users
		if order.PerUser != nil {
			count = order.PerUser[i]
		}
		b.shares = append(b.shares, share{pair: &b.pairs[i], operation: ops[i].Index, serial: serial, count: count})
		serial += count
	}
	p.serial = max(p.serial, serial)
	return b
}

func (b *bout) run(ctx context.Context) error {
	if err := b.prepare(ctx); err != nil {
		b.abandon(err, b.Sides...)
		return err
	}
	for _, side := range b.Sides {
		if err := b.fire(ctx, side); err != nil {
			return err
		}
	}
	return nil
}

// abandon marks the rounds in which k6 stopped reporting back.
func (b *bout) abandon(err error, sides ...Side) {
	if !errors.Is(err, errNoResult) {
		return
	}
	for _, s := range b.shares {
		for _, side := range sides {
			round := s.pair.On(side)
			round.Stalled, round.Problem = true, err.Error()
		}
	}
}

func (b *bout) prepare(ctx context.Context) error {
	options := b.player.options
	commands := make([]command, len(b.shares))
	for user, s := range b.shares {
		commands[user] = command{Kind: "prepare", Sides: b.Sides, Operation: s.operation, Serial: s.serial, Count: s.count, TimeoutMS: options.Timeout.Milliseconds()}
		if b.Bodies == AllBodies {
			commands[user].Keep = s.count
		}
	}
	began := time.Now()
	// client.js gives up sooner than this.
	results, err := b.player.conductor.ask(ctx, commands, grace+20*options.Timeout)
	for user, r := range results {
		pair := b.shares[user].pair
		pair.Preparing = time.Since(began)
		for side, short := range r.Shortfalls {
			round := pair.On(side)
			round.Problem = cmp.Or(round.Problem, options.Redactor.String(short.Problem))
			round.Stalled = round.Stalled || short.Stalled
		}
	}
	return err
}

// fire plays one side's round. Observers work outside the time that the round is said to take.
func (b *bout) fire(ctx context.Context, side Side) error {
	commands := make([]command, len(b.shares))
	for user := range commands {
		commands[user] = b.fireCommand(side, user)
	}
	observed := b.pairs[0].On(side)
	for _, observer := range b.observers {
		observer.BeforeRound(observed.Turn)
	}
	start := time.Now()
	// The last request may have to log in and be sent again.
	results, err := b.player.conductor.ask(ctx, commands, grace+b.Limit+4*b.player.options.Timeout)
	took := time.Since(start)
	b.player.firing += took
	for user, r := range results {
		b.add(b.shares[user].pair.On(side), r)
	}
	for user, r := range results {
		round := b.shares[user].pair.On(side)
		round.Latencies, round.resent = r.Resent.inMilliseconds(round.Latencies), round.resent+len(r.Resent)
	}
	for i := range b.pairs {
		round := b.pairs[i].On(side)
		if b.player.drops[round.Index].confirmed {
			round.failResent()
		}
		round.Start, round.Took = start, took
		round.Stalled = round.Stalled || round.TimedOut > 0 && round.TimedOut == round.Requests()
	}
	if err == nil {
		err = b.fetchBodies(ctx, side)
	}
	b.abandon(err, side)
	for _, observer := range b.observers {
		observer.AfterRound(*observed)
	}
	return err
}

func (b *bout) fireCommand(side Side, user int) command {
	s := b.shares[user]
	c := command{
		Kind: "fire", Sides: []Side{side}, Operation: s.operation, Serial: s.serial, Fresh: b.FreshConnections,
		TimeoutMS: b.player.options.Timeout.Milliseconds(), LimitMS: b.Limit.Milliseconds(),
	}
	if b.Rate > 0 {
		c.FirstMS, c.EveryMS = float64(user)*1000/b.Rate, float64(b.Users)*1000/b.Rate
	}
	switch {
	case user >= b.keepers():
	case b.Bodies == AllBodies:
		c.Keep = s.count
	default:
		// Half way through, all the other users are at work.
		c.KeepFrom, c.Keep = s.count/2, 1
	}
	return c
}

// keepers is how many of the users keep bodies.
func (b *bout) keepers() int {
	switch b.Bodies {
	case AllBodies:
		return b.Users
	case FewBodies:
		return min(b.Users, 3*len(b.pairs))
	default:
		return 0
	}
}

func (b *bout) add(round *Round, r result) {
	round.Latencies = r.Latencies.inMilliseconds(round.Latencies)
	round.Failures = append(round.Failures, r.Failures...)
	round.TimedOut += r.TimedOut
	if r.Failed != nil {
		round.Failed = append(round.Failed, Reply{Status: r.Failed.Status, Body: b.player.options.Redactor.String(r.Failed.Body)})
	}
}

// fetchBodies is a command of its own, so that encoding a body never competes with a timed request.
func (b *bout) fetchBodies(ctx context.Context, side Side) error {
	commands := make([]command, b.keepers())
	for user := range commands {
		commands[user] = command{Kind: "handOver", Sides: []Side{side}}
	}
	began := time.Now()
	results, err := b.player.conductor.ask(ctx, commands, 3*grace)
	if b.Bodies == FewBodies {
		b.player.handingOver += time.Since(began)
	}
	for user, r := range results {
		round := b.shares[user].pair.On(side)
		round.Kept = append(round.Kept, r.Kept...)
	}
	return err
}
