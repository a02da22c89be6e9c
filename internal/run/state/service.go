package state

import (
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// Service is the facts on one service, or on the deployed target.
type Service struct {
	// Name is empty unless the repository has several services.
	Name    string           `json:"name,omitempty"`
	Picks   []Pick           `json:"picks,omitempty"`
	LeftOut []report.LeftOut `json:"left_out,omitempty"`
	// Prefix is where the code mounts a spec that does not say so itself.
	Prefix string `json:"prefix,omitempty"`
	// Stop is why this service was not measured.
	Stop *Stop `json:"stop,omitempty"`

	Result *measure.Result `json:"result,omitempty"`
	Cause  string          `json:"cause,omitempty"`
	// Log is the end of the output of a side that died.
	Log string `json:"log,omitempty"`
	Script
	Telemetry
	Filling
	Counting
	Diagnosing
}

// Diagnosing is the evidence on one service, and what was made of it.
type Diagnosing struct {
	// Reach is the changed code that each endpoint is known to run.
	Reach    map[string][]trace.Span `json:"reach,omitempty"`
	Logs     Logs                    `json:"logs,omitzero"`
	Evidence *probe.Evidence         `json:"evidence,omitempty"`
	Findings []report.Finding        `json:"findings,omitempty"`
	// Profiles is nil unless the service has a regression that a profile could explain.
	Profiles *profile.Capture `json:"profiles,omitempty"`
	// LocalSources says how reading those that need no set-up went.
	LocalSources []report.Source   `json:"local_sources,omitempty"`
	Diagnosis    *report.Diagnosis `json:"diagnosis,omitempty"`
	// DiagnosisSeconds is the time spent on all of this, without that of the telemetry sources.
	DiagnosisSeconds float64 `json:"diagnosis_seconds,omitempty"`
}

// Logs are the ends of the sides' output.
type Logs struct {
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
}

// LeaveOut lists an endpoint as not tested on purpose.
func (s *Service) LeaveOut(e endpoint.Endpoint, reason string) {
	s.LeftOut = append(s.LeftOut, report.LeftOut{Service: s.Name, Method: e.Method, Path: e.Path, Reason: reason})
}

// WorstFirst orders a copy of the result's endpoints as the report does.
func (s *Service) WorstFirst() measure.Result {
	ordered := *s.Result
	ordered.Endpoints = slices.SortedStableFunc(slices.Values(ordered.Endpoints), func(a, b measure.Measured) int { return worseFirst(a.Endpoint, b.Endpoint) })
	return ordered
}

// Regressed lists the endpoints that regressed, worst first.
func (s *Service) Regressed() []measure.Measured {
	return slices.DeleteFunc(s.WorstFirst().Endpoints, func(m measure.Measured) bool { return m.Verdict != report.Regression })
}

// Known is what the diagnosis has to go on, for a service that was measured.
func (s *Service) Known() diagnosis.Facts {
	facts := diagnosis.Facts{Result: s.WorstFirst(), Readings: s.Readings, Counts: s.Counts}
	if s.Evidence != nil {
		facts.Local = *s.Evidence
	}
	return facts
}

// TimeDiagnosis adds the time since began to DiagnosisSeconds.
func (s *Service) TimeDiagnosis(began time.Time) { s.DiagnosisSeconds += time.Since(began).Seconds() }
