package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/report"
)

// detectAnomalies lays each service's findings on one timeline, with the moment when head left base's band.
func (r *runner) detectAnomalies(ctx context.Context) {
	for _, s := range r.facts.Subjects {
		if s.Result == nil {
			continue
		}
		forecasts := r.forecast(ctx, s)
		began := time.Now()
		facts := s.known()
		r.enter(s, func(ledger *diagnosis.Ledger) {
			ledger.EnterTimeline(slices.Concat(diagnosis.Departures(facts.Result), s.readLocalSources(ctx, facts), s.Readings, forecasts))
		})
		addTime(&s.DiagnosisSeconds, began)
	}
}

// known is what the diagnosis has to go on, for a subject that was measured.
func (s *subject) known() diagnosis.Facts {
	facts := diagnosis.Facts{Result: worstFirst(s.Result), Readings: s.Readings}
	if s.Evidence != nil {
		facts.Local = *s.Evidence
	}
	return facts
}

func (s *subject) readLocalSources(ctx context.Context, facts diagnosis.Facts) []report.Finding {
	var findings []report.Finding
	s.LocalSources = nil
	for _, local := range diagnosis.LocalSources(facts) {
		reading, err := local.Read(ctx, source.Query{Start: facts.Result.Start, End: facts.Result.End})
		if err != nil {
			reading.Gaps = []string{err.Error()}
		}
		findings = append(findings, reading.Findings...)
		s.LocalSources = append(s.LocalSources, report.Source{Name: local.Name(), Service: s.Name, Problem: strings.Join(reading.Gaps, "; ")})
	}
	return findings
}

// enter adds to a subject's findings, with ids that no other subject's have.
func (r *runner) enter(s *subject, add func(*diagnosis.Ledger)) {
	ledger := diagnosis.Ledger{Service: s.Name, Findings: s.Findings}
	for _, other := range r.facts.Subjects {
		if other != s {
			ledger.Elsewhere += len(other.Findings)
		}
	}
	add(&ledger)
	s.Findings = ledger.Findings
}
