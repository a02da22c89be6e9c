package sides

import (
	"context"
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/otlp"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
)

// receivers take the sides' traces. Each is nil unless its side is pointed at it.
type receivers struct{ baseTraces, headTraces *otlp.Receiver }

// telemetryEnv tells a side which one it is, for any source to record, and points it at a receiver
// of its own. Both sides call it at once.
func (p *Pair) telemetryEnv(ctx context.Context, side string) []string {
	commit, receiver := p.Change.Head, &p.headTraces
	if side == source.Base {
		commit, receiver = p.Change.Base, &p.baseTraces
	}
	env := []string{
		"LOADGATE_SIDE=" + side, "LOADGATE_COMMIT=" + commit,
		fmt.Sprintf("OTEL_RESOURCE_ATTRIBUTES=loadgate.side=%s,service.version=%s", side, commit),
	}
	(*receiver).Close()
	*receiver = nil
	// Both sides or neither, or one alone would pay for exporting here.
	if p.Change.Settings.Telemetry.NoOTLP || p.setsEndpoint("") || p.setsEndpoint("TRACES_") {
		return env
	}
	dir, err := p.workspace.scratch("traces")
	if err != nil {
		return env
	}
	listener, err := p.workspace.Listen(ctx)
	if err != nil {
		return env
	}
	*receiver = otlp.Listen(listener, dir)
	// The receiver would discard these, so the sides are spared making them.
	for _, signal := range []string{"METRICS_", "LOGS_"} {
		if !p.setsEndpoint(signal) {
			env = append(env, "OTEL_"+signal+"EXPORTER=none")
		}
	}
	return append(env, (*receiver).Env()...)
}

// setsEndpoint reports whether either side has a collector of its own for a signal, or with "" for all.
func (p *Pair) setsEndpoint(signal string) bool {
	name := "OTEL_EXPORTER_OTLP_" + signal + "ENDPOINT"
	_, base := p.Base.Env[name]
	_, head := p.Head.Env[name]
	return base || head
}

// Traces reads the spans that the sides sent. It finds nothing when they were not pointed at a receiver.
func (p *Pair) Traces(ctx context.Context, query source.Query) telemetry.Correlation {
	if p.headTraces == nil {
		return telemetry.Correlation{}
	}
	return telemetry.Traced(ctx, otlp.New(p.baseTraces, p.headTraces, p.Redactor), query)
}

// TracedCalls lists what head's spans show each endpoint to call, by the endpoint's name.
func TracedCalls(ctx context.Context, p *Pair, query source.Query) (map[string][]string, error) {
	if p.headTraces == nil {
		return nil, nil
	}
	return otlp.New(nil, p.headTraces, p.Redactor).Calls(ctx, query)
}

func (p *Pair) closeTelemetry() {
	p.baseTraces.Close()
	p.headTraces.Close()
}
