package otlp

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/text/redact"
)

func TestCallsNameServicesAndNotDatabases(t *testing.T) {
	t.Parallel()
	head, at := listen(t), start.Add(time.Second)
	export(t, head, []*trace.Span{
		newSpan(1, 1, 0, trace.Span_SPAN_KIND_SERVER, at, 5, "POST /orders"),
		newSpan(1, 2, 1, trace.Span_SPAN_KIND_CLIENT, at, 1, "GET", "server.address", "rates.invalid"),
		newSpan(1, 3, 1, trace.Span_SPAN_KIND_CLIENT, at, 1, "POST", "server.address", "rates.invalid"),
		newSpan(1, 4, 1, trace.Span_SPAN_KIND_CLIENT, at, 1, "SELECT", "db.system.name", "postgresql"),
	})
	calls, err := New(nil, head, redact.New()).Calls(t.Context(), sourcetest.NewQuery(start))
	if diff := cmp.Diff(map[string][]string{"POST /orders": {"rates.invalid"}}, calls); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
