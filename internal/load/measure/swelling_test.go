package measure

import (
	"strings"
	"testing"
	"time"
)

// unpaged has a list whose time grows with the rows that a quick write adds, on a runtime with a long warm-up.
func unpaged(seed uint64, onHead func(*simulatedProcess, *request)) *simulator {
	s := newSimulator(seed, moderate, 0.2, 0.2, 0.2)
	s.serial, s.LeastWarmup, s.Operations[2].Method = true, 15*time.Second, "POST"
	s.base.handle = func(p *simulatedProcess, r *request) {
		if r.operation == 0 {
			r.ms *= 1 + float64(p.served[2])/4
		}
	}
	s.head.handle = func(p *simulatedProcess, r *request) {
		s.base.handle(p, r)
		onHead(p, r)
	}
	return s
}

func TestWritesWaitForAListThatTheySwell(t *testing.T) {
	for seed := range uint64(5) {
		s := unpaged(seed, func(*simulatedProcess, *request) {})
		result := s.run(t)
		if got, list := unpassed(result), result.Endpoints[0].Base; got != "" || list.P95 > 500 || s.took > 50*time.Second {
			t.Errorf("%q after %s, with the list at %+v", got, s.took, list)
		}
	}
}

func TestAWriteThatWaitedIsStillWatchedAndTimed(t *testing.T) {
	for want, fault := range map[string]func(*simulatedProcess, *request){
		"/0 regression latency;": slower(0, 1.5),
		"/2 regression latency;": slower(2, 1.5),
		"/2 regression memory;":  after(2, 0, func(p *simulatedProcess) { p.memory += 32 << 10 }),
	} {
		if got := unpassed(unpaged(1, fault).run(t)); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASlowEndpointGetsOnlyTheUsersThatBaseCanAnswer(t *testing.T) {
	for serial, want := range map[bool]int{true: 3, false: 8} {
		s := newSimulator(1, calm, 700)
		s.serial, s.head.handle = serial, slower(0, 1.5)
		row := s.run(t).Endpoints[0]
		if users := s.users[0]; users[len(users)-1] != want || !strings.Contains(row.Finding, "slower") || strings.Contains(row.Finding, "with 3 users") != serial {
			t.Errorf("serial = %v: %s, with the users %v", serial, row.Finding, users)
		}
	}
}

func TestAWriteThatWaitedForANoisyListIsWatchedWithinAFixedTime(t *testing.T) {
	s := unpaged(1, after(2, 0, func(p *simulatedProcess) { p.memory += 32 << 10 }))
	s.noise.crowd = 0.6
	s.limitTo(30 * time.Second)
	if got := unpassed(s.run(t)); !strings.Contains(got, "/2 regression memory") {
		t.Error(got)
	}
}
