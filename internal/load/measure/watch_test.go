package measure

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestLeakIsBlamedOnItsEndpoint(t *testing.T) {
	for _, endpoints := range []int{1, 3, 60} {
		s := newSimulator(1, calm, alike(endpoints, 5)...)
		culprit := endpoints * 2 / 3
		s.head.handle = after(culprit, 0, func(p *simulatedProcess) { p.memory += 32 << 10 })
		result := s.run(t)
		row := result.Endpoints[culprit]
		if unpassed(result) != fmt.Sprintf("/%d regression memory;", culprit) || row.Leak != 32<<10 || !strings.HasPrefix(row.Finding, "leaks 32.0 KB a request: ") {
			t.Errorf("among %d: %q, with %+v", endpoints, unpassed(result), row)
		}
	}
}

func TestLeakOfEveryRequestGoesOnEveryEndpoint(t *testing.T) {
	// The first endpoint is so quick that it gets most of the requests.
	s := newSimulator(1, calm, 1, 20, 20)
	s.head.handle = func(p *simulatedProcess, _ *request) { p.memory += 8 << 10 }
	expectRows(t, s.run(t), "/0 regression memory leaks 8.", "/1 regression memory leaks 8.", "/2 regression memory leaks 8.")
}

func TestLeakIsNotMissedBesideAClearSlowdown(t *testing.T) {
	s := newSimulator(1, calm, 5)
	s.head.handle = func(p *simulatedProcess, r *request) { p.memory, r.ms = p.memory+16<<10, 2*r.ms }
	expectRows(t, s.run(t), "/0 regression memory")
}

func TestSmallLeakMustShowOnNewProcessesToo(t *testing.T) {
	for lasting, want := range map[bool]string{true: "/0 regression memory;", false: ""} {
		s := newSimulator(1, calm, 5)
		s.head.handle = func(p *simulatedProcess, _ *request) {
			if lasting || s.restarts == 0 {
				p.memory += 2 << 10
			}
		}
		if got := unpassed(s.run(t)); got != want || s.restarts != 1 {
			t.Errorf("lasting = %v: %q after %d restarts", lasting, got, s.restarts)
		}
	}
}

func TestLeakIsWatchedForWhenASlowdownIsNotConfirmedAndTimeIsUp(t *testing.T) {
	s := newSimulator(1, calm, alike(30, 5)...).broadly()
	s.limitTo(5 * time.Second)
	s.head.handle = func(p *simulatedProcess, r *request) {
		if r.operation == 2 && s.restarts == 0 {
			r.ms *= 3
		}
		p.memory += 32 << 10
	}
	if got := unpassed(s.run(t)); !strings.Contains(got, "regression memory") {
		t.Error(got)
	}
}

func TestLeakIsFoundAfterALongWarmUp(t *testing.T) {
	s := newSimulator(1, calm, 5)
	s.LeastWarmup = s.Load.MaxWarmup
	s.head.handle = func(p *simulatedProcess, _ *request) { p.memory += 8 << 10 }
	expectRows(t, s.run(t), "/0 regression memory")
}

func TestLeakIsFoundOnAMachineThatSlowsDown(t *testing.T) {
	for _, fast := range []int{500, 1000, 2000, 4000} {
		s := newSimulator(1, calm, 5, 5)
		s.base.handle = func(p *simulatedProcess, r *request) {
			if p.total > fast {
				r.ms *= 25
			}
		}
		s.head.handle = func(p *simulatedProcess, r *request) {
			if s.base.handle(p, r); r.operation == 1 {
				p.memory += 256 << 10
			}
		}
		if got := unpassed(s.run(t)); got != "/1 regression memory;" {
			t.Errorf("slow after %d requests: %q", fast, got)
		}
	}
}
