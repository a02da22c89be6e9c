package measure

import (
	"strings"
	"testing"
)

// after harms a process once it has served so many requests of an operation.
func after(operation, requests int, harm func(*simulatedProcess)) func(*simulatedProcess, *request) {
	return func(p *simulatedProcess, r *request) {
		if r.operation == operation && p.served[operation] > requests {
			harm(p)
		}
	}
}

func die(p *simulatedProcess)   { p.dead = true }
func stall(p *simulatedProcess) { p.stalled = true }

func TestOutageIsBlamedOnItsEndpointAndTheRestGoOn(t *testing.T) {
	for name, c := range map[string]struct {
		base, head    func(*simulatedProcess, *request)
		want, finding string
	}{
		"head stalls":      {nil, after(1, 0, stall), "/1 regression timeouts;", "stalls head, which stopped answering for over 5s under these requests"},
		"head stalls late": {nil, after(1, 100, stall), "/1 regression timeouts;", "stalls head"},
		"both stall":       {after(1, 0, stall), after(1, 0, stall), "/1 inconclusive base went down;", "base stopped answering"},
		"base stalls":      {after(1, 0, stall), nil, "/1 inconclusive base went down;", "base stopped answering"},
		"head dies":        {nil, after(1, 200, die), "/1 regression crash;", "crashes head, which exited with status 2"},
		"both die":         {after(1, 200, die), after(1, 200, die), "/1 inconclusive base went down;", "base exited with status 2"},
	} {
		for _, endpoints := range []int{3, 30} {
			s := newSimulator(1, calm, alike(endpoints, 5)...)
			s.base.handle, s.head.handle = c.base, c.head
			result := s.run(t)
			if row := result.Endpoints[1]; unpassed(result) != c.want || !strings.Contains(row.Finding, c.finding) || row.CausedByHead {
				t.Errorf("%s among %d: %q, with %+v", name, endpoints, unpassed(result), row)
			}
		}
	}
}

func TestCrashKeepsItsLogAndItsCountThroughARestart(t *testing.T) {
	s := newSimulator(1, calm, 5, 5)
	s.head.handle = after(0, 0, die)
	s.Operations[1].First = true
	result := s.run(t)
	if death := result.Death; !death.OnHead() || death.During != "GET /0" || death.Log != "dead: true" || s.head.dead || result.Endpoints[0].CrashedAfter != 8 {
		t.Errorf("the death is %+v, and the row %+v", death, result.Endpoints[0])
	}
}

func TestCrashThatNoEndpointCausesAloneGoesOnAll(t *testing.T) {
	s := newSimulator(1, calm, 5, 5, 5)
	s.head.handle = func(p *simulatedProcess, _ *request) { p.dead = p.total > 1200 }
	if got := unpassed(s.run(t)); got != "/0 regression crash;/1 regression crash;/2 regression crash;" {
		t.Error(got)
	}
}

func TestHeadThatDiedBeforeTheLoadIsACrash(t *testing.T) {
	s := newSimulator(1, calm, 5)
	die(s.head.simulatedProcess)
	expectRows(t, s.run(t), "/0 regression crash went down with head, which exited with status 2 on its first requests")
}

func TestHeadThatDiesOfEverythingIsNotRestartedForEachEndpoint(t *testing.T) {
	s := newSimulator(1, calm, alike(100, 5)...)
	s.head.handle = func(p *simulatedProcess, _ *request) { die(p) }
	result := s.run(t)
	if first, last := result.Endpoints[0], result.Endpoints[99]; first.Class != "crash" || last.Verdict != "inconclusive" || !last.CausedByHead || s.restarts > 20 {
		t.Errorf("after %d restarts, the rows go from %+v to %+v", s.restarts, first, last)
	}
}

func TestStallThatDoesNotComeBack(t *testing.T) {
	for onHead, want := range map[bool]string{true: "/1 inconclusive head went down;", false: ""} {
		s := newSimulator(1, calm, 5, 5, 5)
		side := map[bool]*simulatedSide{true: s.head, false: s.base}[onHead]
		side.handle = after(1, 100, func(p *simulatedProcess) { p.stalled = s.restarts == 0 })
		if result := s.run(t); unpassed(result) != want || result.Endpoints[1].CausedByHead != onHead {
			t.Errorf("on head = %v: %q, with %+v", onHead, unpassed(result), result.Endpoints[1])
		}
	}
}

func TestDeployedHeadThatStallsEndsTheRun(t *testing.T) {
	s := newSimulator(1, calm, 5, 5, 5)
	s.Base, s.Head, s.Restart = nil, nil, nil
	s.head.handle = after(1, 0, stall)
	result := s.run(t)
	expectRows(t, result, "/0 inconclusive was not measured: head stopped answering", "/1 regression timeouts stalls head", "/2 inconclusive was not measured")
	if !result.Endpoints[2].CausedByHead {
		t.Errorf("head is not blamed in %+v", result.Endpoints[2])
	}
}
