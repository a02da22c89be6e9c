package sides

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/text/redact"
)

func idlePair(t *testing.T) *Pair {
	w := NewWorkspace(Grants{Redactor: redact.New()}, &change.Change{Settings: &policy.Settings{Units: []policy.Unit{{}}}})
	t.Cleanup(w.Close)
	return w.Pair("")
}

func variable(env []string, name string) string {
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

func TestAServiceKeepsItsProtocolAndItsOwnMetrics(t *testing.T) {
	p := idlePair(t)
	p.Head.Env = map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://127.0.0.1:1"}
	env := p.Traces.env(t.Context(), "base")
	if all := fmt.Sprint(env); variable(env, "OTEL_EXPORTER_OTLP_ENDPOINT") == "" || variable(env, "OTEL_LOGS_EXPORTER") != "none" ||
		strings.Contains(all, "PROTOCOL") || strings.Contains(all, "METRICS") {
		t.Errorf("base gets %v", env)
	}
}

func TestNeitherSideGetsAReceiverWhenOneExportsElsewhere(t *testing.T) {
	for name, set := range map[string]func(*Pair){
		"off": func(p *Pair) { p.Change.Settings.Telemetry.NoOTLP = true },
		"endpoint": func(p *Pair) {
			p.Head.Env = map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:${COLLECTOR_PORT}"}
		},
		"for traces": func(p *Pair) {
			p.Base.Env = map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:1"}
		},
	} {
		p := idlePair(t)
		set(p)
		for _, side := range []string{"base", "head"} {
			if env := p.Traces.env(t.Context(), side); variable(env, "LOADGATE_SIDE") != side || strings.Contains(fmt.Sprint(env), "OTEL_EXPORTER") {
				t.Errorf("%s: %s gets %v", name, side, env)
			}
		}
	}
}

func TestSpansThatASideSendsAreRead(t *testing.T) {
	p, query := idlePair(t), sourcetest.NewQuery(time.Unix(1_700_000_000, 0))
	p.Traces.env(t.Context(), "base")
	endpoint := variable(p.Traces.env(t.Context(), "head"), "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if found := p.Traces.Read(t.Context(), query); len(found.Statuses)+len(found.Findings) > 0 {
		t.Errorf("with no span: %+v", found)
	}
	response, err := http.Post(endpoint, "application/json", strings.NewReader(
		`{"resourceSpans": [{"scopeSpans": [{"spans": [{"spanId": "0000000000000001", "kind": 2, "name": "POST /orders", "startTimeUnixNano": "1700000001000000000"}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	found := p.Traces.Read(t.Context(), query)
	checks := fmt.Sprint(telemetry.CrossCheck(query, found.Counts))
	if len(found.Statuses) != 1 || found.Statuses[0].Name != "otlp" || found.Statuses[0].Problem != "" || !strings.Contains(checks, "`otlp` counted 1 request to head") {
		t.Errorf("statuses %+v, and checks %s", found.Statuses, checks)
	}
}
