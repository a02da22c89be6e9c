package probe

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const fromClients = " FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"

// activity adds up looks at what the service's connections were doing.
type activity struct {
	looks float64
	// held counts the connections that sat idle in a transaction, and waiting those that waited for a lock.
	held, waiting float64
	// waiter is a statement that waited.
	waiter string
}

func (a *activity) add(more activity) {
	a.looks, a.held, a.waiting = a.looks+more.looks, a.held+more.held, a.waiting+more.waiting
	if more.waiter != "" {
		a.waiter = more.waiter
	}
}

// sampler looks at the connections while a round runs. It has the connection until it is stopped.
type sampler struct {
	stopping chan struct{}
	seen     chan activity
}

// startSampler looks often in a round of the warm-up. In one that counts, it looks only once the
// round is so overdue that a look can make no difference.
func startSampler(ctx context.Context, conn *pgx.Conn, warmup bool) *sampler {
	wait, every := 2*time.Second, 250*time.Millisecond
	if warmup {
		wait, every = 3*time.Millisecond, 6*time.Millisecond
	}
	s := &sampler{stopping: make(chan struct{}), seen: make(chan activity, 1)}
	go func() {
		var seen activity
		defer func() { s.seen <- seen }()
		for ; ; wait = every {
			select {
			case <-s.stopping:
				return
			case <-time.After(wait):
				seen.add(look(ctx, conn))
			}
			if conn.IsClosed() {
				return
			}
		}
	}()
	return s
}

func (s *sampler) stop() activity {
	close(s.stopping)
	return <-s.seen
}

// look is empty when it fails, which the reading after the round then reports.
func look(ctx context.Context, conn *pgx.Conn) activity {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	seen := activity{looks: 1}
	err := conn.QueryRow(ctx, `SELECT count(*) FILTER (WHERE state LIKE 'idle in%'), count(*) FILTER (WHERE wait_event_type = 'Lock'),
		coalesce(min(query) FILTER (WHERE wait_event_type = 'Lock'), '')`+fromClients).Scan(&seen.held, &seen.waiting, &seen.waiter)
	if err != nil {
		return activity{}
	}
	return seen
}
