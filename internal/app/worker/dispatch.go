package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/loadgate/loadgate/internal/app/store"
)

// dispatcher takes runs from the line while this server has a free worker.
type dispatcher struct {
	Pool
	free   *semaphore.Weighted
	queued chan struct{}
	// busy is true while every worker has a run.
	busy *atomic.Bool
}

func newDispatcher(p Pool) dispatcher {
	return dispatcher{Pool: p, free: semaphore.NewWeighted(int64(p.Workers)), queued: make(chan struct{}, 1), busy: new(atomic.Bool)}
}

// wake spares a new run the wait for the next poll.
func (d dispatcher) wake() {
	select {
	case d.queued <- struct{}{}:
	default:
	}
}

// run returns once ctx has ended and every attempt is settled.
func (d dispatcher) run(ctx context.Context) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	for d.Workers > 0 && d.awaitWorker(ctx) {
		lease := d.awaitRun(ctx)
		if lease == nil {
			return
		}
		a := d.begin(ctx, lease)
		taken := 1 + d.makeRoom(a)
		attempts.Go(func() {
			defer d.free.Release(taken)
			a.carryOut(ctx)
		})
		if err := unlessDone(ctx, d.Store.Queue.RefreshPlaces(ctx)); err != nil {
			d.Log.Warn("could not update the places in line", "error", err)
		}
		if d.Once {
			return
		}
	}
}

func (d dispatcher) awaitWorker(ctx context.Context) bool {
	if d.free.TryAcquire(1) {
		return true
	}
	d.busy.Store(true)
	defer d.busy.Store(false)
	return d.free.Acquire(ctx, 1) == nil
}

// screenWhileBusy returns when it has screened every queued run, or a worker is free.
func (d dispatcher) screenWhileBusy(ctx context.Context) error {
	for d.busy.Load() {
		if found, err := d.screenNext(ctx); !found || err != nil {
			return err
		}
	}
	return nil
}

// makeRoom gives a run's last attempt the server to itself, so that a run which crashes its worker
// cannot use up the attempts of those beside it. It returns how many more workers it took.
func (d dispatcher) makeRoom(a attempt) int64 {
	others := int64(d.Workers - 1)
	if a.lease.Run.Attempts < maxAttempts || d.free.Acquire(a.ctx, others) != nil {
		return 0
	}
	return others
}

// awaitRun returns nil when ctx ends, or when a server that takes only one run finds none.
func (d dispatcher) awaitRun(ctx context.Context) *store.Lease {
	for ctx.Err() == nil {
		// A claim that is cut short could be committed all the same, and would wait out its lease.
		claimCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.Lease/3)
		lease, ok, err := d.Store.Queue.ClaimNext(claimCtx, d.Lease)
		cancel()
		if ok {
			return lease
		}
		if err == nil && d.Once {
			break
		}
		if err != nil {
			d.Log.Warn("could not look for a queued run", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-d.queued:
		case <-time.After(d.pollInterval()):
		}
	}
	return nil
}
