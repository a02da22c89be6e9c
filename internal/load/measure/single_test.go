package measure

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/report"
)

// queueing is a service with one worker, whose every operation the diff reaches.
func queueing(latencies ...float64) subject {
	return func(seed uint64, n noise) *simulator {
		s := newSimulator(seed, n, latencies...)
		s.serial = true
		return s
	}
}

// oneWaits adds a wait, as a share of its work, to a different operation for each seed.
func oneWaits(share float64) change {
	return func(s *simulator) string {
		operation := int(s.Seed*13+5) % len(s.Operations)
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if r.operation == operation {
				r.waitMS = share * r.ms
			}
		}
		return fmt.Sprintf("/%d regression", operation)
	}
}

func TestWaitThatAQueueHidesIsFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		of    subject
		alter change
	}{
		"reached, twice as long": {queueing(17), oneWaits(1)},
		"reached, +15%":          {queueing(17, 9, 4), oneWaits(0.15)},
		"among 40":               {queueing(alike(40, 5)...), oneWaits(0.5)},
		"a broad pick":           {service, oneWaits(1)},
	} {
		const runs = 4
		if o := study(t, runs, c.of, moderate, c.alter); o.right < runs {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestHiddenWaitIsReportedWithASingleUsersFigures(t *testing.T) {
	t.Parallel()
	s := queueing(17)(1, calm)
	oneWaits(1)(s)
	row := s.run(t).Endpoints[0]
	if row.Users != 1 || row.Class != report.Latency || row.Base.P50 > 20 || row.Head.P50 < 30 || !strings.HasSuffix(row.Finding, "with one user") {
		t.Errorf("got %+v", row.Endpoint)
	}
}

func TestContentionIsFoundOnAnEndpointThatQueues(t *testing.T) {
	t.Parallel()
	contends := func(s *simulator) string {
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if r.operation == 0 && r.users > 1 {
				r.ms *= 1.4
			}
		}
		return "/0 regression"
	}
	for name, of := range map[string]subject{"reached": queueing(17, 9), "a broad pick": service} {
		const runs = 4
		if o := study(t, runs, of, moderate, contends); o.right < runs {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestOnlyAnEndpointThatQueuesGetsASingleUser(t *testing.T) {
	t.Parallel()
	for _, serial := range []bool{false, true} {
		s := newSimulator(1, calm, 17)
		s.serial = serial
		if got := unpassed(s.run(t)); got != "" || slices.Contains(s.users[0], 1) != serial {
			t.Errorf("serial %v: %q, with users %v", serial, got, s.users[0])
		}
	}
}

func TestShortLimitLeavesTimeForASingleUser(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]string{0: "", 1: "/0 regression latency;"} {
		s := queueing(4)(1, calm)
		s.limitTo(2 * time.Second)
		oneWaits(share)(s)
		if got := unpassed(s.run(t)); got != want {
			t.Errorf("a wait of %v times the work: %q", share, got)
		}
	}
}

func TestBudgetHoldsForAllTheUsers(t *testing.T) {
	t.Parallel()
	for _, broad := range []bool{false, true} {
		s := queueing(alike(12, 10)...)(1, calm)
		for i := range s.Operations {
			s.Operations[i].Broad = broad
		}
		s.Operations[9].Budget.P50 = 40 * time.Millisecond
		if row := s.run(t).Endpoints[9]; row.Verdict != report.Regression || !strings.Contains(row.Finding, "over its budget") {
			t.Errorf("broad %v: it %s", broad, row.Finding)
		}
	}
}

func TestFailureThatOnlyManyUsersMeetIsFoundOnAnEndpointThatQueues(t *testing.T) {
	t.Parallel()
	races := func(s *simulator) string {
		served := 0
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if r.operation == 0 && r.users > 1 {
				if served++; served%15 == 0 {
					r.status = 500
				}
			}
		}
		return "/0 regression"
	}
	const runs = 4
	if o := study(t, runs, queueing(alike(12, 30)...), calm, races); o.right < runs {
		t.Errorf("%+v", o)
	}
}

func TestUnevenEndpointThatOnlySeemedToQueueGetsItsUsersBack(t *testing.T) {
	t.Parallel()
	s := newSimulator(1, calm, 20)
	s.Operations[0].Lone = 5 * time.Millisecond
	row, users := s.run(t).Endpoints[0], s.users[0]
	if row.Verdict != report.Pass || row.Users != 0 || !slices.Contains(users, 1) || row.Head.Requests < 100 {
		t.Errorf("it %s, with users %v", row.Finding, users)
	}
}

func TestPassIsComparedAtTheLoadOfTheOtherRow(t *testing.T) {
	t.Parallel()
	row := queueing(17)(1, calm).run(t).Endpoints[0]
	alone, crowded := row.Beside(Measured{Endpoint: report.Endpoint{Users: 1}}), row.Beside(Measured{})
	if alone.Head.P50 > 20 || crowded.Head.P50 < 50 {
		t.Errorf("%.0f ms with one user, %.0f ms with all", alone.Head.P50, crowded.Head.P50)
	}
}
