package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/otlp"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/report"
)

// receivers take the sides' traces. Each is nil unless its side is pointed at it.
type receivers struct{ baseTraces, headTraces *otlp.Receiver }

// telemetryEnv tells a side which one it is, for any source to record, and points it at a receiver
// of its own. Both sides call it at once.
func (st *stage) telemetryEnv(ctx context.Context, side string) []string {
	commit, receiver := st.run.facts.Head, &st.headTraces
	if side == source.Base {
		commit, receiver = st.run.facts.Base, &st.baseTraces
	}
	env := []string{
		"LOADGATE_SIDE=" + side, "LOADGATE_COMMIT=" + commit,
		fmt.Sprintf("OTEL_RESOURCE_ATTRIBUTES=loadgate.side=%s,service.version=%s", side, commit),
	}
	(*receiver).Close()
	*receiver = nil
	// Both sides or neither, or one alone would pay for exporting here.
	if st.settings.Telemetry.NoOTLP || st.setsEndpoint("") || st.setsEndpoint("TRACES_") {
		return env
	}
	dir, err := st.run.scratch("traces")
	if err != nil {
		return env
	}
	listener, err := st.listen(ctx)
	if err != nil {
		return env
	}
	*receiver = otlp.Listen(listener, dir)
	// The receiver would discard these, so the sides are spared making them.
	for _, signal := range []string{"METRICS_", "LOGS_"} {
		if !st.setsEndpoint(signal) {
			env = append(env, "OTEL_"+signal+"EXPORTER=none")
		}
	}
	return append(env, (*receiver).Env()...)
}

// setsEndpoint reports whether either side has a collector of its own for a signal, or with "" for all.
func (st *stage) setsEndpoint(signal string) bool {
	name := "OTEL_EXPORTER_OTLP_" + signal + "ENDPOINT"
	_, base := st.Base.Env[name]
	_, head := st.Head.Env[name]
	return base || head
}

// collectTraces reads the spans, and notes what the later steps need to know of the live sides.
func (st *stage) collectTraces(ctx context.Context, s *subject) {
	var found telemetry.Correlation
	if st.headTraces != nil {
		found = telemetry.Traced(ctx, otlp.New(st.baseTraces, st.headTraces, st.run.redactor), st.run.telemetryQuery(s))
	}
	s.Traces, s.TraceCounts = found.Statuses, found.Counts
	s.addReadings(found.Findings)
	var traced string
	if i := slices.IndexFunc(found.Findings, func(f report.Finding) bool { return f.Kind == source.KindSource }); i >= 0 {
		traced = found.Findings[i].Subject
	}
	st.noteAliases(s, traced)
}

func (st *stage) closeTelemetry() {
	st.baseTraces.Close()
	st.headTraces.Close()
}
