package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// Once the counts have proved a regression, the run has failed whatever the timing finds. The timing then
// gets only a few seconds, and what does not fit in them is reported as not timed.
const (
	briefTiming, briefWarmup = 8 * time.Second, 3 * time.Second
	// An operation needs about this many pairs of rounds, and this much time however quick it is.
	pairsNeeded, leastTiming = 12, 500 * time.Millisecond

	setAside = "the run had failed already, on the queries of another endpoint"
)

// TimingLoad is the load for the timed rounds.
func (s *Service) TimingLoad(load config.Load) config.Load {
	if !s.Brief {
		return load
	}
	load.MaxDuration, load.MaxDurationSet, load.MaxWarmup = min(load.MaxDuration, briefTiming), true, min(load.MaxWarmup, briefWarmup)
	if fits := int(briefTiming / max(pairsNeeded*s.inOrderOfUrgency()[0].Took, 1)); load.Rate == 0 {
		load.VUs = min(load.VUs, max(fits, 1))
	}
	return load
}

// CutShort gives a Problem to the operations that a failed run has no time for, until ApplyCounts gives them rows.
func (s *Service) CutShort(load config.Load) {
	if s.Brief = s.Counts.Proven(); !s.Brief {
		return
	}
	users, left, kept := s.TimingLoad(load).VUs, briefTiming, map[int]bool{}
	for i, found := range s.inOrderOfUrgency() {
		needs := max(time.Duration(pairsNeeded*users)*found.Took, leastTiming)
		// The gravest fault is timed so that it leads the report. Nothing may pass under fewer users than the config asks for.
		gravest := i == 0 && found.Took < briefTiming/4
		if gravest || found.Fault == nil && found.Took > 0 && needs <= left && users == load.VUs {
			kept[found.Operation], left = true, left-needs
		}
	}
	for index := range s.Plan.Operations {
		// One that head refuses has a graver fault, which is soon measured.
		if op := &s.Plan.Operations[index]; op.Problem == nil && op.Sound && !kept[index] {
			op.Problem = &traffic.Problem{Message: setAside}
		}
	}
}

// inOrderOfUrgency has the findings with a fault, the gravest first, then those that differ, then the rest.
func (s *Service) inOrderOfUrgency() []counters.Finding {
	urgency := func(f counters.Finding) int {
		switch {
		case f.Fault != nil:
			return 0
		case f.Differs:
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(s.Counts.Findings), func(a, b counters.Finding) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(b.AddedWork(), a.AddedWork()))
	})
}

// addSetAside undoes CutShort, so that a later measurement, such as a fix's, has the whole plan.
func (s *Service) addSetAside() {
	if !s.Brief {
		return
	}
	timed := len(s.Result.Endpoints)
	for index := range s.Plan.Operations {
		op := &s.Plan.Operations[index]
		if op.Problem == nil || op.Problem.Message != setAside {
			continue
		}
		if op.Problem = nil; op.Neighbour && s.Counts.Of(index).Fault == nil {
			continue
		}
		s.Result.Endpoints = append(s.Result.Endpoints, measure.Measured{Operation: index, Endpoint: report.Endpoint{
			Method: op.Method, Path: op.Path, Variant: op.Variant, New: op.New,
			Verdict: report.Inconclusive, Obstacle: report.Unreached, Finding: "was not tested: " + setAside,
		}})
	}
	slices.SortStableFunc(s.Result.Endpoints[timed:], func(a, b measure.Measured) int {
		return cmp.Compare(s.Counts.Of(b.Operation).AddedWork(), s.Counts.Of(a.Operation).AddedWork())
	})
}
