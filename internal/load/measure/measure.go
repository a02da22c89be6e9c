// Package measure loads base and head with k6 in paired, interleaved rounds, until each endpoint
// has a verdict or the time is up.
package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// Test describes a measurement.
type Test struct {
	K6 k6.Program
	// Script writes traffic.js for the sides as they now are, and returns its folder and the
	// variables that it reads.
	Script func() (dir string, env []string, err error)
	// Operations are in order of rank.
	Operations []Operation
	Load       config.Load
	Thresholds config.Thresholds
	Seed       uint32
	// LeastWarmup is for a runtime that is known to speed up too slowly for a short look to show.
	LeastWarmup time.Duration

	// Base and Head are nil for deployed sides, and so is Restart, which replaces both sides with
	// new processes on fresh data.
	Base, Head Process
	Restart    func(context.Context) error
	// Drain waits until both sides have worked off the requests that k6 gave up on, and reports
	// whether they did. It and the fields after it may be nil.
	Drain      func(context.Context) bool
	Observer   Observer
	Redactor   *redact.Redactor
	OnProgress func(line string)
}

// Operation is an endpoint to measure.
type Operation struct {
	endpoint.Endpoint
	// Index is its number in traffic.js.
	Index int
	// New marks one that base lacks.
	New bool
	// Mended marks one that works on head and only fails on base.
	Mended bool
	// Weight is its share of the time, against the others' weights.
	Weight float64
	Budget config.Budget

	// company marks one that has its verdict, and is loaded again only for its effect on the others.
	company bool
}

// Result is what a measurement found.
type Result struct {
	Endpoints []Measured `json:"endpoints"`
	// OutOfTime lists the endpoints that the time budget left out.
	OutOfTime []endpoint.Endpoint `json:"out_of_time,omitempty"`
	Death     *Death              `json:"death,omitempty"`
	Notes     []string            `json:"notes,omitempty"`
	Method    report.Method       `json:"method"`
	// Start and End enclose every request. Seconds, here and in the endpoints, count from Start.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Sent is k6's count of the timed requests, warm-up and repeats included.
	Sent   Sent          `json:"sent,omitzero"`
	Memory []MemoryPoint `json:"memory,omitempty"`
}

// Measured is one endpoint's result.
type Measured struct {
	report.Endpoint
	// Reply is head's most telling failed reply.
	Reply *Reply `json:"reply,omitempty"`
	// Timeline covers the pairs that gave the verdict, in a bounded number of points.
	Timeline []Point `json:"timeline,omitempty"`
	Spread   Spread  `json:"spread,omitzero"`
}

// measurement is the sessions of one test, and what they have shown so far.
type measurement struct {
	*Test
	sessions int
	result   Result
	// trials holds each endpoint's latest trial, in order of rank.
	trials []*trial
	leak   *stats.MemoryTrend
}

// Run measures the operations.
func Run(ctx context.Context, test Test) (Result, error) {
	m := &measurement{Test: &test, result: Result{Start: time.Now().UTC()}}
	m.result.Method = report.Method{Users: users(test.Load), Rate: test.Load.Rate, Seed: test.Seed, K6: test.K6.Version}

	var paired, lopsided []Operation
	for _, op := range test.Operations {
		if op.New || op.Mended && !op.Safe() {
			lopsided = append(lopsided, op)
		} else {
			paired = append(paired, op)
		}
	}
	left := test.Load.MaxDuration
	if len(paired) > 0 {
		// New and mended endpoints come last, since what they write lands on head alone.
		reserved := min(left*time.Duration(len(lopsided))/time.Duration(len(test.Operations)), time.Duration(len(lopsided)+2)*2*time.Second)
		first, err := m.firstSession(ctx, paired, left-reserved)
		if err != nil {
			return Result{}, err
		}
		m.leak = first.watch.leaks.leak
		if err := m.confirm(ctx, first); err != nil {
			return Result{}, err
		}
		left = max(left-first.measuring, reserved)
	}
	if len(lopsided) > 0 {
		if _, err := m.firstSession(ctx, lopsided, left); err != nil {
			return Result{}, err
		}
	}
	m.result.End = time.Now().UTC()
	m.conclude()
	return m.result, nil
}

// firstSession measures operations that have no trial yet.
func (m *measurement) firstSession(ctx context.Context, operations []Operation, budget time.Duration) (*session, error) {
	s, err := m.session(ctx, operations, budget)
	if err != nil {
		return nil, err
	}
	for rank, t := range s.trials {
		// A death is news for the endpoints that had their turn, and for all when none had.
		if s.outOfTime(rank) && (s.watch.death == nil || s.admitted > 0 && rank >= s.admitted && t.warmupPairs == 0) {
			m.result.OutOfTime = append(m.result.OutOfTime, t.Endpoint)
		} else {
			m.trials = append(m.trials, t)
		}
	}
	if s.unsteady {
		m.result.Notes = append(m.result.Notes, fmt.Sprintf(
			"Base was still getting faster when the warm-up ended at %s. Both sides had the same warm-up; raise `load.max_warmup` for a longer one.", m.Load.MaxWarmup))
	}
	return s, nil
}

func (m *measurement) session(ctx context.Context, operations []Operation, budget time.Duration) (*session, error) {
	s := &session{
		Test: m.Test, budget: budget, endpoints: len(operations),
		watch: processWatch{base: m.Base, head: m.Head, leaks: leakWatch{threshold: m.Thresholds.Memory}, death: m.result.Death},
	}
	for _, op := range operations {
		s.trials = append(s.trials, newTrial(op))
	}
	if s.watch.death == nil && m.Head != nil {
		s.watch.checkAlive()
	}
	if s.watch.death == nil {
		// Each session has its own seed, so that values which must be unique do not come again.
		m.sessions++
		if err := s.run(ctx, m.Seed+uint32(m.sessions)); err != nil { //nolint:gosec // A handful of sessions.
			return nil, err
		}
	}
	m.result.Death = s.watch.death
	m.result.Sent.Base.add(s.sent.Base)
	m.result.Sent.Head.add(s.sent.Head)
	if len(m.result.Memory) == 0 {
		m.result.Memory = s.watch.memory.points(m.result.Start)
	}
	m.result.Method.Pairs += s.pairs
	m.result.Method.WarmupSeconds += s.warmedUp.Seconds()
	m.result.Method.LoadSeconds += (s.warmedUp + s.measuring).Seconds()
	return s, nil
}

func (t *Test) progress(line string) {
	if t.OnProgress != nil {
		t.OnProgress(line)
	}
}
