package rounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
}

// Start starts k6. The player must be closed.
func Start(ctx context.Context, options Options) (*Player, error) {
	c, err := startConductor(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Player{options: options, conductor: c}, nil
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
	pairs, err := p.play(ctx, []Operation{op}, order, p.options.Observers)
	if err != nil {
		return Pair{}, err
	}
	return pairs[0], nil
}

// PlayMixed plays all the operations at once, the users taking one each in turn, and returns a pair
// for each. Observers are not called, since nothing that a side does belongs to one operation.
func (p *Player) PlayMixed(ctx context.Context, ops []Operation, order Order) ([]Pair, error) {
	return p.play(ctx, ops, order, nil)
}

func (p *Player) play(ctx context.Context, ops []Operation, order Order, observers []Observer) ([]Pair, error) {
	order.Users = min(cmp.Or(order.Users, p.options.Users), order.Requests)
	order.Limit = cmp.Or(order.Limit, p.options.Timeout)
	if len(ops) == 0 || order.Users < len(ops) || order.Users > p.options.Users {
		return nil, fmt.Errorf("%d requests of %d operations cannot be shared among %d of k6's %d users", order.Requests, len(ops), order.Users, p.options.Users)
	}
	if p.conductor == nil {
		var err error
		if p.conductor, err = startConductor(ctx, p.options); err != nil {
			return nil, err
		}
	}
	// Bodies may take a twentieth of the time of timed rounds.
	if order.Bodies == FewBodies && p.handingOver > p.firing/20 {
		order.Bodies = NoBodies
	}

	b := newBout(p, ops, order, observers)
	if err := b.run(ctx); err != nil {
		// Some users are still at work, so this k6 can take no further command.
		p.Close()
		if !errors.Is(err, errNoResult) {
			return nil, err
		}
	}
	return b.pairs, nil
}
