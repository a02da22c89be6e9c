package store

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestJobsYieldOnlyWhileDeliveriesFlood(t *testing.T) {
	for name, c := range map[string]struct {
		every, lasts, least, most time.Duration
	}{
		"a busy day":    {20 * time.Millisecond, time.Minute, 0, 0},
		"a short flood": {2 * time.Millisecond, 2 * time.Second, time.Second, 2 * time.Second},
		"a long flood":  {2 * time.Millisecond, 10 * time.Second, longestYield, longestYield},
	} {
		synctest.Test(t, func(t *testing.T) {
			store := Deliveries{new(database)}
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				for range c.lasts / c.every {
					store.flood.add()
					time.Sleep(c.every)
				}
			}()
			time.Sleep(time.Second)
			began := time.Now()
			store.YieldToFlood(t.Context())
			if waited := time.Since(began); waited < c.least || waited > c.most {
				t.Errorf("%s: a job waited %s", name, waited)
			}
			<-ended
		})
	}
}
