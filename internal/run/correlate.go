package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/run/state"
)

// correlate reads every source over the test's window.
func correlate(ctx context.Context, facts *state.Run, sources inquiry, spl string) {
	if spl != "" && len(sources.Names()) == 0 {
		facts.Note("`splunk_spl` was not run, since no source is set up.")
	}
	sources.eachMeasured(ctx, facts, func(s *state.Service, test telemetry.Test) {
		test.SPL = spl
		found := sources.Correlate(ctx, test, s.Sources)
		s.SetSources(found.Statuses)
		s.AddReadings(found.Findings)
		s.AddReadings(telemetry.CrossCheck(test.Query, slices.Concat(s.TraceCounts, found.Counts)))
	})
}
