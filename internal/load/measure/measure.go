// Package measure times base against head in paired, interleaved rounds, until each operation has a
// verdict or the time is up.
package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// Test describes a measurement.
type Test struct {
	// Players has at least Users(Load) users. Its k6 is left running.
	Players *rounds.Supply
	// Operations are in order of rank.
	Operations []Operation
	Load       config.Load
	Thresholds config.Thresholds
	// Seed orders the sides in each pair.
	Seed uint32
	// LeastWarmup is for a runtime that is known to speed up too slowly for a short look to show.
	LeastWarmup time.Duration
	// Thorough measures every operation even after a regression, for when that may not fail the check.
	Thorough bool

	// Base and Head are nil for deployed sides, and so is Restart, which replaces both sides with
	// new processes on the data that they began with.
	Base, Head Process
	Restart    func(context.Context) error
	// Drain waits until both sides have worked off the requests that k6 gave up on, and reports
	// whether they did. It and the fields after it may be nil.
	Drain      func(context.Context) bool
	Observers  []rounds.Observer
	Redactor   *redact.Redactor
	OnProgress func(line string)
}

// Operation is a kind of request to measure.
type Operation struct {
	endpoint.Endpoint
	// Variant tells it from the endpoint's other operations.
	Variant string
	// Index is its number in traffic.js.
	Index int
	// New marks one that base lacks.
	New bool
	// Mended marks one that works on head and only fails on base.
	Mended bool
	// First marks one that is under suspicion already, and is timed before the others.
	First bool
	// Faulty marks one that has failed the run on other evidence, so that no pass needs to be made sure of.
	Faulty bool
	// Broad marks one that nothing but a broad change selected.
	Broad bool
	// Neighbour marks one that was not picked. It is only loaded beside the others, and gets a row
	// only if it regresses there.
	Neighbour bool
	// Tables are those that it is known to use.
	Tables []string
	// Lone is how long base takes over one request when it has no other, and zero if that is unknown.
	Lone time.Duration
	// Single marks one that is timed with a single user, since more would only queue.
	Single bool
	// ExtraQueries is how many cheap queries head adds to each request. Their cost is no regression.
	ExtraQueries int
	// excused is that cost, as a share of the latency.
	excused float64
	// buildLuck is a slowdown that is put down to the build, and not to the change.
	buildLuck float64
	// Weight is its share of the time, against the others' weights.
	Weight float64
	Budget config.Budget
}

// headOnly reports whether what the operation writes would land on head alone.
func (op Operation) headOnly() bool { return op.New || op.Mended && !op.Safe() }

// priceOfExtraQueries is bounded, since on the lightest endpoints it would otherwise hide any slowdown beside them.
func (op Operation) priceOfExtraQueries(thresholds config.Thresholds) float64 {
	const each, mostThresholds = 500 * time.Microsecond, 4
	if op.Lone == 0 {
		return 0
	}
	return min(float64(op.ExtraQueries)*float64(each)/float64(op.Lone), mostThresholds*thresholds.Latency)
}

func (op Operation) forRounds() rounds.Operation {
	return rounds.Operation{Endpoint: op.Endpoint, Index: op.Index}
}

// Result is what a measurement found.
type Result struct {
	// Endpoints has a row for every operation but the neighbours, even one that time ran out on.
	Endpoints []Measured `json:"endpoints"`
	// OutOfTime is set only in journals of earlier versions, which gave such endpoints no row.
	OutOfTime []endpoint.Endpoint `json:"out_of_time,omitempty"`
	// Death is the one that a row is blamed for: head's if there is such a one, else base's.
	Death  *Death        `json:"death,omitempty"`
	Notes  []string      `json:"notes,omitempty"`
	Method report.Method `json:"method"`
	// Start and End enclose every request. Seconds, here and in the endpoints, count from Start.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Sent is k6's count of the timed requests, warm-up and repeats included.
	Sent   Sent          `json:"sent,omitzero"`
	Memory []MemoryPoint `json:"memory,omitempty"`
}

// Measured is one operation's result.
type Measured struct {
	report.Endpoint
	// Operation is the operation's Index.
	Operation int `json:"operation,omitempty"`
	// Alongside is set when it regressed only while these endpoints were under load too.
	Alongside []string `json:"alongside,omitempty"`
	// Reply is head's most telling failed reply.
	Reply *Reply `json:"reply,omitempty"`
	// Timeline covers the pairs that gave the verdict, in a bounded number of points.
	Timeline []Point `json:"timeline,omitempty"`
	Spread   Spread  `json:"spread,omitzero"`
	// otherLoad is what the sides took under the load that the row does not show, where a pass had both.
	otherLoad *[2]report.Side
}

// Beside is the row with the figures of the load that the other row shows, where it has them.
func (row Measured) Beside(other Measured) report.Endpoint {
	if row.Users != other.Users && row.otherLoad != nil {
		row.Base, row.Head, row.Users = row.otherLoad[0], row.otherLoad[1], other.Users
	}
	return row.Endpoint
}

// measurement is the sessions of one test, and what they have shown so far.
type measurement struct {
	*rig
	// trials holds each operation's latest trial, in order of rank.
	trials []*trial
	leak   *leak
	// watchFor is how long the sides stay under load before anything passes.
	watchFor time.Duration
}

// Run measures the operations.
func Run(ctx context.Context, test Test) (Result, error) {
	return newMeasurement(test, test.startK6).run(ctx)
}

func newMeasurement(test Test, start startPlayer) *measurement {
	m := &measurement{rig: newRig(&test, start), watchFor: shortestWatch}
	for _, op := range test.Operations {
		if !op.Neighbour {
			op.excused = op.priceOfExtraQueries(test.Thresholds)
			m.trials = append(m.trials, newTrial(op))
		}
	}
	return m
}

func (m *measurement) run(ctx context.Context) (Result, error) {
	if err := m.runPhases(ctx); err != nil && !errors.Is(err, errHalted) {
		return Result{}, err
	}
	m.result.End = time.Now().UTC()
	m.conclude()
	return m.result, nil
}

func (m *measurement) runPhases(ctx context.Context) error {
	if err := m.checkAlive(); err != nil {
		return err
	}
	paired := where(m.trials, func(t *trial) bool { return !t.headOnly() })
	headOnly := where(m.trials, (*trial).headOnly)

	left := m.Load.MaxDuration
	if len(paired) > 0 {
		reserved := min(left*time.Duration(len(headOnly))/time.Duration(len(m.trials)), time.Duration(len(headOnly)+2)*2*time.Second)
		first := m.newSession(paired, left-reserved, false)
		if err := m.compare(ctx, first); err != nil {
			return err
		}
		if err := m.mix(ctx, first); err != nil {
			return err
		}
		if err := m.checkMisses(ctx); err != nil {
			return err
		}
		if m.Load.MaxDurationSet {
			left = max(left-first.spent, reserved)
		}
	}
	if len(headOnly) == 0 {
		return nil
	}
	// These come last, since head would be blamed for reading rows that base lacks.
	last := m.newSession(headOnly, left, false)
	defer last.finish()
	return last.run(ctx)
}

// compare runs the session, and confirms what it finds. A session that closed on regressions goes on
// when none of them shows again.
func (m *measurement) compare(ctx context.Context, s *session) error {
	for err := s.run(ctx); ; err = s.resume(ctx) {
		interrupted := err == nil && !s.decided && s.regressions > 0
		if !interrupted {
			s.finish()
		}
		if m.leak = s.leak; err == nil {
			err = m.confirm(ctx, s)
		}
		if s.leak = m.leak; !interrupted {
			return err
		}
		if err != nil || m.failed() {
			s.abandon()
			return err
		}
	}
}

// failed reports whether a regression has been found.
func (m *measurement) failed() bool {
	return m.leak != nil || slices.ContainsFunc(m.trials, func(t *trial) bool { return t.Faulty || t.regressed() || t.broughtHeadDown() })
}

// over reports whether further phases would only keep a failed check waiting.
func (m *measurement) over() bool { return m.failed() && !m.Thorough }

// where copies the items for which keep holds.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// trueFirst orders true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
