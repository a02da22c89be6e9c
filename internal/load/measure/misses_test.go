package measure

import (
	"strings"
	"testing"
)

// cached makes the first requests of operation 1, one for each id, take so much longer.
func cached(ids int, miss float64) func(*simulatedProcess, *request) {
	return func(p *simulatedProcess, r *request) {
		if r.operation == 1 && p.served[1] <= ids {
			r.ms += miss
		}
	}
}

func TestSlowerMissesOfACacheAreFound(t *testing.T) {
	for _, endpoints := range []int{2, 30} {
		s := newSimulator(1, calm, alike(endpoints, 20)...)
		s.Operations[1].Path = "/books/{id}"
		s.base.handle, s.head.handle = cached(16, 20), cached(16, 200)
		result := s.run(t)
		if got := unpassed(result); got != "/books/{id} regression latency;" || !strings.Contains(result.Endpoints[1].Finding, "first request for each id") {
			t.Errorf("among %d: %q, with %q", endpoints, got, result.Endpoints[1].Finding)
		}
	}
}

func TestSlowFirstRequestIsNoSlowerMiss(t *testing.T) {
	for restarts, head := range []func(*simulatedProcess, *request){nil, cached(1, 2000)} {
		s := newSimulator(1, calm, 20, 20)
		s.Operations[1].Path, s.head.handle = "/books/{id}", head
		if got := unpassed(s.run(t)); got != "" || s.restarts != restarts {
			t.Errorf("%q after %d restarts, want %d", got, s.restarts, restarts)
		}
	}
}
