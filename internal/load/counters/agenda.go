package counters

import (
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const (
	// Once a fault is proved the run has failed. Counting goes on for this long, to name the other
	// endpoints that have one.
	readsGrace, writesGrace, othersGrace = 15 * time.Second, 5 * time.Second, 2 * time.Second
	// fewOperations is the most that may all be timed after that, so that it is worth counting those under no suspicion.
	fewOperations = 16
)

// agenda decides which operations a pass counts, and in what order.
type agenda struct {
	Test
	operations []rounds.Operation
	suspects   map[int]bool
	// judge is made once the schemas have been read.
	judge    *judge
	faulty   map[endpoint.Endpoint]bool
	provenAt time.Time
}

// newAgenda puts suspects before the rest, and in each group counts the lists before a write can have emptied them.
func newAgenda(test Test) *agenda {
	a := &agenda{Test: test, suspects: test.Earlier.Suspects(), faulty: map[endpoint.Endpoint]bool{}}
	turn := func(op rounds.Operation) (turn int) {
		if !a.suspects[op.Index] {
			turn += 2
		}
		if !op.Safe() {
			turn++
		}
		return turn
	}
	a.operations = slices.SortedStableFunc(slices.Values(test.Operations), func(x, y rounds.Operation) int { return turn(x) - turn(y) })
	return a
}

func (a *agenda) proven() bool { return len(a.faulty) > 0 }

func (a *agenda) skips(op rounds.Operation) bool {
	switch {
	case !a.proven():
		return a.Screening && !a.suspects[op.Index]
	case a.faulty[op.Endpoint]:
		return true
	case a.suspects[op.Index] && op.Safe():
		return time.Since(a.provenAt) > readsGrace
	case a.suspects[op.Index]:
		return time.Since(a.provenAt) > writesGrace
	}
	return len(a.operations) > fewOperations || time.Since(a.provenAt) > othersGrace
}

// review looks for a fault in the operation that was just counted. A first pass has nothing to show growth against.
func (a *agenda) review(op rounds.Operation, counted Pass) {
	if len(a.Earlier.Head.Work) == 0 || a.Thorough {
		return
	}
	if a.judge == nil {
		a.judge = new(newJudge(a.Earlier, counted))
	}
	a.judge.large = counted
	if _, fault, _ := a.judge.examine(op.Index); fault == nil {
		return
	}
	if !a.proven() {
		a.provenAt = time.Now()
	}
	a.faulty[op.Endpoint] = true
}
