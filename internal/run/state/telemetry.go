package state

import (
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/report"
)

// Telemetry is what the sources said of one service.
type Telemetry struct {
	// SourceNames holds what each source calls the service, by the source's name.
	SourceNames map[string]string `json:"source_names,omitempty"`
	// Readings are the sources' findings, which have no ids yet.
	Readings []report.Finding `json:"readings,omitempty"`
	// Sources are the operator's, and Traces is the OTLP receiver if the service sent it anything.
	Sources     []telemetry.Status `json:"sources,omitempty"`
	Traces      []telemetry.Status `json:"traces,omitempty"`
	TraceCounts []telemetry.Count  `json:"trace_counts,omitempty"`
	// BaseHost, HeadHost and Aliases are what a source may know the sides by. They are noted while those are up.
	BaseHost string   `json:"base_host,omitempty"`
	HeadHost string   `json:"head_host,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`
}

// SetSources keeps how each source answered, and the names that they confirmed, for the next run.
func (s *Service) SetSources(statuses []telemetry.Status) {
	s.Sources, s.SourceNames = statuses, map[string]string{}
	for _, status := range statuses {
		if identity := status.Identity; identity != nil && identity.Field != "" {
			s.SourceNames[status.Name] = identity.Service
		}
	}
}

// AddReadings keeps a source's findings as this service's.
func (s *Service) AddReadings(findings []report.Finding) {
	for _, finding := range findings {
		finding.Service = s.Name
		s.Readings = append(s.Readings, finding)
	}
}

// Query describes a measured service's test to a telemetry source.
func (r *Run) Query(s *Service) source.Query {
	sent := s.Result.Sent
	q := source.Query{
		Names: s.Aliases, Start: s.Result.Start, End: s.Result.End,
		Base: source.Side{Commit: r.Base, Host: s.BaseHost, Sent: sent.Base.Requests, Failed: sent.Base.Failures},
		Head: source.Side{Commit: r.Head, Host: s.HeadHost, Sent: sent.Head.Requests, Failed: sent.Head.Failures},
	}
	// A source cannot tell the profiled requests from the timed ones just before them.
	if extra := s.Profiles; extra != nil && !extra.End.IsZero() {
		q.End = extra.End
		q.Base.Sent, q.Base.Failed = q.Base.Sent+extra.Sent.Base.Requests, q.Base.Failed+extra.Sent.Base.Failures
		q.Head.Sent, q.Head.Failed = q.Head.Sent+extra.Sent.Head.Requests, q.Head.Failed+extra.Sent.Head.Failures
	}
	for _, p := range s.Picks {
		q.Endpoints = append(q.Endpoints, p.Endpoint)
	}
	return q
}
