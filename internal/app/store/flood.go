package store

import (
	"context"
	"sync"
	"time"
)

const (
	// A flood is more than floodBurst deliveries beyond one in each floodPace.
	floodPace  = 10 * time.Millisecond
	floodBurst = 50
	// longestYield keeps work trickling through a flood that goes on.
	longestYield = 4 * time.Second
)

// floodMeter is a leaky bucket of deliveries.
type floodMeter struct {
	lock sync.Mutex
	// empty is when the bucket will have drained.
	empty time.Time
}

func (m *floodMeter) add() {
	m.lock.Lock()
	defer m.lock.Unlock()
	level := max(time.Until(m.empty), 0) + floodPace
	m.empty = time.Now().Add(min(level, 2*floodBurst*floodPace))
}

// remaining is how long the flood would last if no more came.
func (m *floodMeter) remaining() time.Duration {
	m.lock.Lock()
	defer m.lock.Unlock()
	return max(time.Until(m.empty), 0) - floodBurst*floodPace
}

// YieldToFlood waits a while when deliveries are flooding in. GitHub gives a delivery ten
// seconds and never repeats it, while a job can wait, and GitHub's rate limits would make it.
func (ds Deliveries) YieldToFlood(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestYield)
	defer cancel()
	for wait := ds.flood.remaining(); wait > 0 && ctx.Err() == nil; wait = ds.flood.remaining() {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
