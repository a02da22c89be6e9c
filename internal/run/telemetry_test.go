package run

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk/splunktest"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/report"
)

// measuredOrders is a runner just after the test that sourcetest describes.
func measuredOrders(t *testing.T, start time.Time) (*runner, *subject, *stage) {
	t.Helper()
	q := sourcetest.NewQuery(start)
	r := newRunner(Options{Repository: "acme/orders"})
	t.Cleanup(r.close)
	r.settings = &policy.Settings{Units: []policy.Unit{{}}}
	s := &subject{Picks: []pick{{Endpoint: endpoint.Endpoint{Method: "POST", Path: "/orders"}}}, Result: &measure.Result{
		Start: q.Start, End: q.End, Sent: measure.Sent{Base: measure.Tally{Requests: 40}, Head: measure.Tally{Requests: 40, Failures: 20}},
		Endpoints: []measure.Measured{{Endpoint: report.Endpoint{Method: "POST", Path: "/orders", Verdict: report.Regression, Class: report.Errors}}},
	}}
	r.facts.Base, r.facts.Head, r.facts.Subjects = q.Base.Commit, q.Head.Commit, []*subject{s}
	return r, s, r.stage("")
}

func variable(env []string, name string) string {
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

func TestSourcesAreReadFromTheTracesToTheForecast(t *testing.T) {
	start := time.Unix(1_700_000_000, 0)
	r, s, st := measuredOrders(t, start)
	splunk := new(splunktest.Server).Start(t)
	splunk.Add(splunktest.Events(sourcetest.Requests(start)...)...)
	file := filepath.Join(t.TempDir(), "sources.yml")
	if err := os.WriteFile(file, fmt.Appendf(nil, `sources:
  splunk: &splunk {kind: splunk, url: %q, token: %s, indexes: web}
  locked: {<<: *splunk, token: wrong-token}
  theirs: {<<: *splunk, repositories: other/*}`, splunk.URL, splunktest.Token), 0o600); err != nil {
		t.Fatal(err)
	}
	var err error
	if r.Integrations, err = ReadIntegrations(func(name string) (string, bool) {
		value, ok := map[string]string{telemetry.FileVariable: file}[name]
		return value, ok
	}); err != nil {
		t.Fatal(err)
	}
	r.settings.Telemetry.Sources = map[string]config.SourceUse{"theirs": {}}

	st.telemetryEnv(t.Context(), "base")
	response, err := http.Post(variable(st.telemetryEnv(t.Context(), "head"), "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), "application/json", strings.NewReader(
		`{"resourceSpans": [{"scopeSpans": [{"spans": [{"spanId": "0000000000000001", "kind": 2, "name": "POST /orders", "startTimeUnixNano": "1700000001000000000"}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, response.Body)
	response.Body.Close()
	st.collectTraces(t.Context(), s)
	r.preflight(t.Context())
	r.correlate(t.Context(), "index=web | stats count as events")

	var rep report.Report
	r.addSources(&rep)
	found := fmt.Sprint(rep.Sources, s.SourceNames, r.facts.Notes, s.Readings, r.forecast(t.Context(), s))
	for _, want := range []string{
		"[{otlp  } {splunk  } {locked  it answered 401", "map[splunk:orders-svc]", "names `theirs`, which is not among", "20 of 20 server errors of head read",
		"`events=240`", "`otlp` counted 1 request to head, where k6 sent 40", "Splunk's `predict`",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is missing from %s", want, found)
		}
	}
	if strings.Contains(found, "`splunk` counted") {
		t.Errorf("Splunk is said to disagree: %s", found)
	}
}

func TestWithNothingSetUpTelemetryAddsNothing(t *testing.T) {
	r, s, st := measuredOrders(t, time.Now())
	st.telemetryEnv(t.Context(), "head")
	st.collectTraces(t.Context(), s)
	r.preflight(t.Context())
	r.correlate(t.Context(), "")
	var rep report.Report
	if r.addSources(&rep); len(rep.Sources)+len(s.Readings)+len(r.facts.Notes)+len(r.forecast(t.Context(), s)) > 0 {
		t.Errorf("got %v %v %v", rep.Sources, s.Readings, r.facts.Notes)
	}
}

func TestAServiceKeepsItsProtocolAndItsOwnMetrics(t *testing.T) {
	_, _, st := measuredOrders(t, time.Now())
	st.Head.Env = files{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://127.0.0.1:1"}
	env := st.telemetryEnv(t.Context(), "base")
	if all := fmt.Sprint(env); variable(env, "OTEL_EXPORTER_OTLP_ENDPOINT") == "" || variable(env, "OTEL_LOGS_EXPORTER") != "none" ||
		strings.Contains(all, "PROTOCOL") || strings.Contains(all, "METRICS") {
		t.Errorf("base gets %v", env)
	}
}

func TestNeitherSideGetsAReceiverWhenOneExportsElsewhere(t *testing.T) {
	for name, set := range map[string]func(*stage){
		"off": func(st *stage) { st.settings.Telemetry.NoOTLP = true },
		"endpoint": func(st *stage) {
			st.Head.Env = files{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:${COLLECTOR_PORT}"}
		},
		"for traces": func(st *stage) { st.Base.Env = files{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:1"} },
	} {
		_, _, st := measuredOrders(t, time.Now())
		set(st)
		for _, side := range []string{"base", "head"} {
			if env := st.telemetryEnv(t.Context(), side); variable(env, "LOADGATE_SIDE") != side || strings.Contains(fmt.Sprint(env), "OTEL_EXPORTER") {
				t.Errorf("%s: %s gets %v", name, side, env)
			}
		}
	}
}
