package rounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Options describe a player.
type Options struct {
	K6 k6.Program
	// Dir holds traffic.js, and Env the variables that it reads.
	Dir string
	Env []string
	// Seed chooses the generated values. Two players on the same data need different seeds, or values
	// that must be unique come again.
	Seed uint32
	// Users is the most that a round can have.
	Users int
	// Timeout is how long one request may wait.
	Timeout   time.Duration
	Redactor  *redact.Redactor
	Observers []Observer
}

// Player is one k6 process, which plays one round at a time. It holds the sides' logins and ids, so a
// side that is restarted or put back from a snapshot needs a new player.
type Player struct {
	options Options
	// conductor is nil after k6 had to be stopped, until the next round starts another.
	conductor *conductor
	// serial numbers the requests, and is never used twice.
	serial int
	// firing and handingOver are the time spent so far in rounds, and in fetching their bodies.
	firing, handingOver time.Duration
	// asked counts the orders for FewBodies. It and drops are keyed by an operation's index.
	asked map[int]uint
	drops map[int]dropWatch
}

// Start starts k6. The player must be closed.
func Start(ctx context.Context, options Options) (*Player, error) {
	c, err := startConductor(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Player{options: options, conductor: c, asked: map[int]uint{}, drops: map[int]dropWatch{}}, nil
}

// Close stops k6. It may be called twice.
func (p *Player) Close() {
	if p.conductor != nil {
		p.conductor.close()
		p.conductor = nil
	}
}

// Play plays a round of one operation on each side of the order. It returns within a few timeouts of
// the order's limit whatever the sides do, and fails only when k6 does or ctx ends.
func (p *Player) Play(ctx context.Context, op Operation, order Order) (Pair, error) {
	if order.Bodies == FewBodies && p.wantsAllBodies(op) {
		order.Bodies = AllBodies
	}
	pairs, err := p.play(ctx, []Operation{op}, order, p.options.Observers)
	if err != nil {
		return Pair{}, err
	}
	if order.Purpose != Untimed {
		err = p.lookForDrops(ctx, op, order, &pairs[0])
	}
	return pairs[0], err
}

// PlayMixed plays all the operations at once, the users taking one each in turn, and returns a pair
// for each. Observers are not called, since nothing that a side does belongs to one operation.
func (p *Player) PlayMixed(ctx context.Context, ops []Operation, order Order) ([]Pair, error) {
	return p.play(ctx, ops, order, nil)
}

// Get asks a side for an address, such as a Location, with an operation's credentials. An address on
// another host is not asked for, and gets an empty reply.
func (p *Player) Get(ctx context.Context, op Operation, side Side, address string) (Reply, error) {
	var reply Reply
	err := p.conduct(ctx, func() error {
		get := command{Kind: "get", Sides: []Side{side}, Operation: op.Index, Address: address, TimeoutMS: p.options.Timeout.Milliseconds()}
		results, err := p.conductor.ask(ctx, []command{get}, grace+6*p.options.Timeout)
		if err == nil && len(results[0].Kept) > 0 {
			reply = results[0].Kept[0]
		}
		return err
	})
	return reply, err
}

// affordsBodies rations FewBodies to a hundredth of the time of the rounds. An operation's first,
// second, fourth and eighth pair, and so on, keep some whatever the others have cost.
func (p *Player) affordsBodies(op Operation) bool {
	p.asked[op.Index]++
	return bits.OnesCount(p.asked[op.Index]) == 1 || p.handingOver < p.firing/100
}

func (p *Player) wantsAllBodies(op Operation) bool {
	return slices.ContainsFunc(p.options.Observers, func(observer Observer) bool {
		reader, ok := observer.(BodyReader)
		return ok && reader.WantsAllBodies(op)
	})
}

func (p *Player) play(ctx context.Context, ops []Operation, order Order, observers []Observer) ([]Pair, error) {
	available := p.options.Users
	if order.Together {
		available /= len(order.Sides)
	}
	order.Users = cmp.Or(order.Users, available)
	if order.PerUser == nil {
		order.Users = min(order.Users, order.Requests)
	}
	order.Limit = cmp.Or(order.Limit, p.options.Timeout)
	if len(ops) == 0 || order.Users < len(ops) || order.Users > available {
		return nil, fmt.Errorf("%d operations cannot be shared among %d of k6's %d users", len(ops), order.Users, available)
	}
	if order.Bodies == FewBodies && !p.affordsBodies(ops[0]) {
		order.Bodies = NoBodies
	}

	var b *bout
	err := p.conduct(ctx, func() error {
		b = newBout(p, ops, order, observers)
		return b.run(ctx)
	})
	if err != nil {
		return nil, err
	}
	return b.pairs, nil
}

// conduct does work that needs k6. A k6 that stops reporting back is replaced for the next call, and
// one that runs out of memory is replaced at once by one that is wary of bodies.
func (p *Player) conduct(ctx context.Context, work func() error) (err error) {
	if p.conductor == nil {
		if p.conductor, err = startConductor(ctx, p.options); err != nil {
			return err
		}
	}
	if err = work(); err == nil {
		return nil
	}
	// Some users are still at work, so this k6 can take no further command.
	p.Close()
	switch {
	case errors.Is(err, errNoResult):
		return nil
	case errors.Is(err, k6.ErrMemory) && !slices.Contains(p.options.Env, k6.Wary):
		p.options.Env = append(slices.Clone(p.options.Env), k6.Wary)
		return p.conduct(ctx, work)
	default:
		return err
	}
}
