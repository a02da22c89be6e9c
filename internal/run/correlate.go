package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

func (r *runner) correlate(ctx context.Context, spl string) {
	if r.loadSettings(ctx) != nil {
		return
	}
	if spl != "" && len(r.sources().Names()) == 0 {
		r.facts.note("`splunk_spl` was not run, since no source is set up.")
	}
	r.eachMeasured(ctx, func(s *subject, test telemetry.Test) {
		test.SPL = spl
		found := r.sources().Correlate(ctx, test, s.Sources)
		s.Sources = found.Statuses
		s.noteNames()
		s.addReadings(found.Findings)
		s.addReadings(telemetry.CrossCheck(test.Query, slices.Concat(s.TraceCounts, found.Counts)))
	})
}

func (s *subject) addReadings(findings []report.Finding) {
	for _, finding := range findings {
		finding.Service = s.Name
		s.Readings = append(s.Readings, finding)
	}
}

// forecast has Splunk's own methods look at the worst regression's latency.
func (r *runner) forecast(ctx context.Context, s *subject) []report.Finding {
	if len(s.Sources) == 0 || r.loadSettings(ctx) != nil {
		return nil
	}
	regressed := slices.DeleteFunc(slices.Clone(s.Result.Endpoints), func(e measure.Measured) bool { return e.Verdict != report.Regression })
	if len(regressed) == 0 {
		return nil
	}
	worst := slices.MinFunc(regressed, func(a, b measure.Measured) int { return worseFirst(a.Endpoint, b.Endpoint) })
	findings := r.sources().Anomalies(ctx, r.telemetryTest(ctx, s), s.Sources, worst.Method+" "+worst.Path)
	for i := range findings {
		findings[i].Service = s.Name
	}
	return findings
}
