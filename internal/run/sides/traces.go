package sides

import (
	"context"
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/otlp"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// Traces receives the spans of one service's sides.
type Traces struct {
	workspace *Workspace
	unit      *policy.Unit
	// Each receiver is nil unless its side is pointed at it.
	base, head *otlp.Receiver
}

// env tells a side which one it is, for any source to record, and points it at a receiver
// of its own. Both sides call it at once.
func (t *Traces) env(ctx context.Context, side string) []string {
	commit, receiver := t.workspace.Change.Head, &t.head
	if side == source.Base {
		commit, receiver = t.workspace.Change.Base, &t.base
	}
	env := []string{
		"LOADGATE_SIDE=" + side, "LOADGATE_COMMIT=" + commit,
		fmt.Sprintf("OTEL_RESOURCE_ATTRIBUTES=loadgate.side=%s,service.version=%s", side, commit),
	}
	(*receiver).Close()
	*receiver = nil
	// Both sides or neither, or one alone would pay for exporting here.
	if t.workspace.Change.Settings.Telemetry.NoOTLP || t.setsEndpoint("") || t.setsEndpoint("TRACES_") {
		return env
	}
	dir, err := t.workspace.scratch("traces")
	if err != nil {
		return env
	}
	listener, err := t.workspace.Listen(ctx)
	if err != nil {
		return env
	}
	*receiver = otlp.Listen(listener, dir)
	// The receiver would discard these, so the sides are spared making them.
	for _, signal := range []string{"METRICS_", "LOGS_"} {
		if !t.setsEndpoint(signal) {
			env = append(env, "OTEL_"+signal+"EXPORTER=none")
		}
	}
	return append(env, (*receiver).Env()...)
}

// setsEndpoint reports whether either side has a collector of its own for a signal, or with "" for all.
func (t *Traces) setsEndpoint(signal string) bool {
	name := "OTEL_EXPORTER_OTLP_" + signal + "ENDPOINT"
	_, base := t.unit.Base.Env[name]
	_, head := t.unit.Head.Env[name]
	return base || head
}

// Read reads the spans that the sides sent. It finds nothing when they were not pointed at a receiver.
func (t *Traces) Read(ctx context.Context, query source.Query) telemetry.Correlation {
	if t.head == nil {
		return telemetry.Correlation{}
	}
	return telemetry.Traced(ctx, otlp.New(t.base, t.head, t.workspace.Redactor), query)
}

// Calls lists what head's spans show each endpoint to call, by the endpoint's name.
func (t *Traces) Calls(ctx context.Context, query source.Query) (map[string][]string, error) {
	if t.head == nil {
		return nil, nil
	}
	return otlp.New(nil, t.head, t.workspace.Redactor).Calls(ctx, query)
}

func (t *Traces) close() {
	t.base.Close()
	t.head.Close()
}
