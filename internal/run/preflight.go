package run

import (
	"context"
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
)

// preflight checks that each source answers and knows the service.
func preflight(ctx context.Context, facts *state.Run, sources inquiry) {
	for _, name := range sources.Unknown(sources.change.Settings.Telemetry) {
		facts.Note(fmt.Sprintf("`telemetry.sources` names %s, which is not among the sources that this run may read.", format.Quote(name)))
	}
	if len(sources.Names()) == 0 {
		if facts.SplunkIndex != "" {
			facts.Note(fmt.Sprintf("`splunk_index` was given, but no source is set up: list Splunk in the file that %s names.", telemetry.FileVariable))
		}
		return
	}
	sources.eachMeasured(ctx, facts, func(s *state.Service, test telemetry.Test) { s.SetSources(sources.Preflight(ctx, test)) })
}
