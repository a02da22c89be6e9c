package measure

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// whenBeside harms the requests of one operation while another is loaded too.
func whenBeside(victim, culprit int, harm func(*simulatedProcess, *request)) func(*simulatedProcess, *request) {
	return func(p *simulatedProcess, r *request) {
		if r.operation == victim && slices.ContainsFunc(r.beside, func(op rounds.Operation) bool { return op.Index == culprit }) {
			harm(p, r)
		}
	}
}

func TestEndpointThatHoldsUpAnotherIsNamedWithIt(t *testing.T) {
	for class, harm := range map[string]func(*simulatedProcess, *request){
		"latency":  func(_ *simulatedProcess, r *request) { r.ms += 50 },
		"errors":   func(_ *simulatedProcess, r *request) { r.status = 500 },
		"timeouts": func(p *simulatedProcess, _ *request) { stall(p) },
	} {
		for _, endpoints := range []int{5, 40} {
			s := newSimulator(1, calm, append([]float64{5, 5, 5, 50}, alike(endpoints-4, 5)...)...)
			for i := range s.Operations {
				s.Operations[i].Tables = []string{fmt.Sprint("table", i%4)}
			}
			s.Operations[0].Method, s.Operations[0].Tables = "POST", []string{"table3"}
			s.head.handle = whenBeside(0, 3, harm)
			result := s.run(t)
			if row := result.Endpoints[0]; unpassed(result) != "/0 regression "+class+";" || !strings.HasSuffix(row.Finding, "when `GET /3` is under load too") {
				t.Errorf("%s among %d: %q, with %+v", class, endpoints, unpassed(result), row)
			}
		}
	}
}

func TestWaitOfSomeRequestsIsStatedInTheTail(t *testing.T) {
	s := newSimulator(1, calm, 50, 2)
	s.head.handle = whenBeside(1, 0, func(p *simulatedProcess, r *request) {
		if p.total%4 == 0 {
			r.ms += 100
		}
	})
	result := s.run(t)
	if row := result.Endpoints[1]; unpassed(result) != "/1 regression latency;" || !strings.Contains(row.Finding, "slower in the tail") {
		t.Errorf("%q, with %+v", unpassed(result), row)
	}
}

func TestNeighbourGetsARowOnlyWhenItRegresses(t *testing.T) {
	wait := func(_ *simulatedProcess, r *request) { r.ms += 50 }
	for name, c := range map[string]struct {
		base, head func(*simulatedProcess, *request)
		alongside  string
		rows       []string
	}{
		"waits on both sides": {whenBeside(1, 0, wait), whenBeside(1, 0, wait), "[]", []string{"/0 pass"}},
		"waits on head":       {nil, whenBeside(1, 0, wait), "[GET /0]", []string{"/0 pass", "/1 regression latency"}},
		"is slower alone too": {nil, slower(1, 10), "[]", []string{"/0 pass", "/1 regression latency"}},
	} {
		s := newSimulator(1, calm, 50, 5)
		s.Operations[1].Neighbour, s.base.handle, s.head.handle = true, c.base, c.head
		result := s.run(t)
		expectRows(t, result, c.rows...)
		if got := fmt.Sprint(result.Endpoints[len(c.rows)-1].Alongside); got != c.alongside {
			t.Errorf("%s: alongside %s", name, got)
		}
	}
}

func TestMixedPhaseOfHarmlessChangeIsShortAndRaisesNothing(t *testing.T) {
	var mixed time.Duration
	const runs = 30
	for seed := range uint64(runs) {
		s := newSimulator(seed, rough, 3, 9, 20, 4)
		if got := unpassed(s.run(t)); got != "" || s.mixed == 0 {
			t.Errorf("seed %d: %q, after %s together", seed, got, s.mixed)
		}
		mixed += s.mixed
	}
	if mixed/runs > time.Second {
		t.Errorf("it took %s on average", mixed/runs)
	}
}

func endpoints(names ...string) []endpoint.Endpoint {
	var list []endpoint.Endpoint
	for _, name := range names {
		method, path, _ := strings.Cut(name, " ")
		list = append(list, endpoint.Endpoint{Method: method, Path: path})
	}
	return list
}

func TestGroupsShareAResourceAndEachHasAWriter(t *testing.T) {
	var operations []Operation
	for i, e := range endpoints("GET /api/v1/books", "GET /api/v1/books/{id}", "GET /api/v1/books/{id}/loans", "GET /api/v1/books/top",
		"POST /api/v1/books", "GET /api/v1/users", "PUT /api/v1/users/{id}", "GET /api/v1/stats", "GET /api/v1/tags") {
		operations = append(operations, Operation{Endpoint: e, Index: i})
	}
	var got [][]int
	for _, group := range groups(operations, 4) {
		var indexes []int
		for _, op := range group {
			indexes = append(indexes, op.Index)
		}
		got = append(got, indexes)
	}
	if want := "[[0 1 2 4] [3 0 1 4] [5 6] [7 8]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestNeighboursAreOfThePicksResourceOrWrite(t *testing.T) {
	all := endpoints("GET /users", "POST /users", "GET /books", "GET /books/{id}", "DELETE /books/{id}", "POST /books", "POST /tags", "POST /loans")
	got := fmt.Sprint(Neighbours(endpoints("GET /books/{bookId}"), all))
	if want := "[POST /books GET /books POST /users POST /tags]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
