package rounds

import (
	"context"
	"slices"
	"time"
)

// dropWatch follows the requests of one operation that k6's client may have sent twice.
//
// When a side drops an open connection, as a Go handler that panics does, the client sends a read
// again and reports a success. The timings give that away, but not surely, and a side may also close
// an idle connection in good faith. The client never resends on a new connection, so a round of new
// connections settles it.
type dropWatch struct {
	requests, resent int
	// lookAt is the count of resent requests that is worth another round of new connections.
	lookAt int
	// confirmed makes resent requests count as failures, on both sides alike.
	confirmed bool
}

// lookForDrops plays a round of new connections if the pair gives cause, and corrects the pair.
func (p *Player) lookForDrops(ctx context.Context, op Operation, order Order, pair *Pair) error {
	const (
		// rarest is one in how many requests must seem resent. The timings mislead less often than that.
		// They may well mislead once, so a single one must be among fewer.
		rarest, rarestOnce = 400, 60
		// expected is how many drops the round should show, if they are real.
		expected = 12
	)
	watch := p.drops[op.Index]
	defer func() { p.drops[op.Index] = watch }()
	watch.requests += max(pair.Base.Requests(), pair.Head.Requests())
	watch.resent += max(pair.Base.resent, pair.Head.resent)
	tooRare := watch.resent*rarest < watch.requests || watch.resent == 1 && watch.requests > rarestOnce
	if watch.confirmed || watch.resent <= watch.lookAt || tooRare || pair.Base.Stalled || pair.Head.Stalled {
		return nil
	}
	watch.lookAt = 2 * watch.resent
	fresh, err := p.play(ctx, []Operation{op}, Order{
		Sides: order.Sides, Users: order.Users, Rate: order.Rate, Requests: expected * watch.requests / watch.resent,
		Limit: 2 * time.Second, FreshConnections: true,
	}, nil)
	if err != nil {
		return err
	}
	if watch.confirmed = fresh[0].Base.dropped() || fresh[0].Head.dropped(); watch.confirmed {
		pair.Base.failResent()
		pair.Head.failResent()
	}
	return nil
}

// dropped reports whether a request got no answer without waiting for one.
func (r Round) dropped() bool {
	answered := len(slices.DeleteFunc(slices.Clone(r.Failures), func(status int) bool { return status == 0 }))
	return len(r.Failures)-answered > r.TimedOut
}

// failResent turns the requests that were sent twice into the failures that a client would have seen.
func (r *Round) failResent() {
	if r.resent == 0 {
		return
	}
	r.Latencies = r.Latencies[:len(r.Latencies)-r.resent]
	r.Failures = append(r.Failures, make([]int, r.resent)...)
	r.Failed = append(r.Failed, Reply{Body: "the connection was closed without a reply"})
	r.resent = 0
}
