package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// detectAnomalies lays each service's findings on one timeline, with the moment when head left base's band.
func detectAnomalies(ctx context.Context, facts *state.Run, sources inquiry) {
	for _, s := range facts.Services {
		if s.Result == nil {
			continue
		}
		forecasts := forecast(ctx, facts, s, sources)
		began := time.Now()
		known := s.Known()
		facts.AddFindings(s, func(ledger *diagnosis.Ledger) {
			ledger.EnterTimeline(slices.Concat(diagnosis.Departures(known.Result), readLocalSources(ctx, s, known), s.Readings, forecasts))
		})
		s.TimeDiagnosis(began)
	}
}

// forecast has Splunk's own methods look at the worst regression's latency.
func forecast(ctx context.Context, facts *state.Run, s *state.Service, sources inquiry) []report.Finding {
	regressed := s.Regressed()
	if len(s.Sources) == 0 || len(regressed) == 0 {
		return nil
	}
	findings := sources.Anomalies(ctx, sources.test(ctx, facts, s), s.Sources, diagnosis.NameOf(regressed[0]))
	for i := range findings {
		findings[i].Service = s.Name
	}
	return findings
}

func readLocalSources(ctx context.Context, s *state.Service, known diagnosis.Facts) []report.Finding {
	var findings []report.Finding
	s.LocalSources = nil
	for _, local := range diagnosis.LocalSources(known) {
		reading, err := local.Read(ctx, source.Query{Start: known.Result.Start, End: known.Result.End})
		if err != nil {
			reading.Gaps = []string{err.Error()}
		}
		findings = append(findings, reading.Findings...)
		s.LocalSources = append(s.LocalSources, report.Source{Name: local.Name(), Service: s.Name, Problem: strings.Join(reading.Gaps, "; ")})
	}
	return findings
}
