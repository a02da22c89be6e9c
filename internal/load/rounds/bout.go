package rounds

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	// sides are those that it sends them to, and keeps whether it keeps any bodies.
	sides []Side
	keeps bool
	// short says that it could not prepare them all for some side.
	short bool
}

func newBout(p *Player, ops []Operation, order Order, observers []Observer) *bout {
	b := &bout{player: p, Order: order, observers: observers, pairs: make([]Pair, len(ops))}
	for i, op := range ops {
		for _, side := range order.Sides {
			b.pairs[i].On(side).Turn = Turn{Operation: op, Side: side, Purpose: order.Purpose, Single: order.Single}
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
		keeps := order.Bodies == AllBodies || order.Bodies == FewBodies && user < 3*len(ops)
		s := share{pair: &b.pairs[i], operation: ops[i].Index, serial: serial, count: count, sides: order.Sides, keeps: keeps}
		if order.Together {
			for s.sides = range slices.Chunk(order.Sides, 1) {
				b.shares = append(b.shares, s)
			}
		} else {
			b.shares = append(b.shares, s)
		}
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
	if b.Together {
		return b.fire(ctx, b.Sides, func(s share) Side { return s.sides[0] })
	}
	for _, side := range b.Sides {
		if err := b.fire(ctx, []Side{side}, func(share) Side { return side }); err != nil {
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
		commands[user] = command{Kind: "prepare", Sides: s.sides, Operation: s.operation, Serial: s.serial, Count: s.count, TimeoutMS: options.Timeout.Milliseconds()}
		if b.Bodies == AllBodies {
			commands[user].Keep = s.count
		}
	}
	// client.js gives up sooner than this.
	patience := grace + 20*options.Timeout
	if len(commands) > 1 {
		if err := b.player.conductor.shareLists(ctx, commands[0], patience); err != nil {
			return err
		}
	}
	began := time.Now()
	results, err := b.player.conductor.ask(ctx, commands, patience)
	for user, r := range results {
		pair := b.shares[user].pair
		pair.Preparing, b.shares[user].short = time.Since(began), len(r.Shortfalls) > 0
		for side, short := range r.Shortfalls {
			round := pair.On(side)
			round.Problem = cmp.Or(round.Problem, options.Redactor.String(short.Problem))
			round.Stalled = round.Stalled || short.Stalled
		}
	}
	return err
}

// fire plays the rounds of these sides at once, each user going to the side that sideOf gives it.
// Observers work outside the time that a round is said to take.
func (b *bout) fire(ctx context.Context, sides []Side, sideOf func(share) Side) error {
	commands := make([]command, len(b.shares))
	for user, s := range b.shares {
		commands[user] = b.fireCommand(sideOf(s), user)
	}
	for _, side := range sides {
		for _, observer := range b.observers {
			observer.BeforeRound(b.pairs[0].On(side).Turn)
		}
	}
	start := time.Now()
	// The last request may have to log in and be sent again.
	results, err := b.player.conductor.ask(ctx, commands, grace+b.Limit+4*b.player.options.Timeout)
	took := time.Since(start)
	b.player.firing += took
	roundOf := func(user int) *Round { return b.shares[user].pair.On(sideOf(b.shares[user])) }
	for user, r := range results {
		b.add(roundOf(user), r)
	}
	for user, r := range results {
		round := roundOf(user)
		round.Latencies, round.resent = r.Resent.inMilliseconds(round.Latencies), round.resent+len(r.Resent)
	}
	for _, side := range sides {
		for i := range b.pairs {
			round := b.pairs[i].On(side)
			if b.player.drops[round.Index].confirmed {
				round.failResent()
			}
			round.Start, round.Took = start, took
			round.Stalled = round.Stalled || round.TimedOut > 0 && round.TimedOut == round.Requests()
		}
	}
	if err == nil {
		err = b.fetchBodies(ctx, sideOf)
	}
	b.abandon(err, sides...)
	for _, side := range sides {
		for _, observer := range b.observers {
			observer.AfterRound(*b.pairs[0].On(side))
		}
	}
	return err
}

func (b *bout) fireCommand(side Side, user int) command {
	s := b.shares[user]
	c := command{
		Kind: "fire", Sides: []Side{side}, Operation: s.operation, Serial: s.serial, Fresh: b.FreshConnections,
		TimeoutMS: b.player.options.Timeout.Milliseconds(), LimitMS: b.Limit.Milliseconds(),
	}
	if b.sitsOut(s) {
		c.LimitMS = -1
	}
	if b.Rate > 0 {
		c.FirstMS, c.EveryMS = float64(user)*1000/b.Rate, float64(b.Users)*1000/b.Rate
	}
	switch {
	case !s.keeps:
	case b.Bodies == AllBodies:
		c.Keep = s.count
	default:
		// Half way through, all the other users are at work.
		c.KeepFrom, c.Keep = s.count/2, 1
	}
	return c
}

// sitsOut keeps a user from loading one side more than the other, which would look like a slowdown. When
// every user is short they all send what they have, to show which side is at fault.
func (b *bout) sitsOut(s share) bool {
	return s.short && b.Purpose != Untimed && slices.ContainsFunc(b.shares, func(other share) bool { return other.pair == s.pair && !other.short })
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
func (b *bout) fetchBodies(ctx context.Context, sideOf func(share) Side) error {
	// The users that keep bodies are the first ones.
	var commands []command
	for _, s := range b.shares {
		if s.keeps {
			commands = append(commands, command{Kind: "handOver", Sides: []Side{sideOf(s)}})
		}
	}
	began := time.Now()
	results, err := b.player.conductor.ask(ctx, commands, 3*grace)
	if b.Bodies == FewBodies {
		b.player.handingOver += time.Since(began)
	}
	for user, r := range results {
		round := b.shares[user].pair.On(sideOf(b.shares[user]))
		round.Kept = append(round.Kept, r.Kept...)
	}
	return err
}
