package export

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

type env map[string]string

func (e env) lookup(name string) (string, bool) { value, ok := e[name]; return value, ok }

func (e env) send(t *testing.T, run Run) error {
	t.Helper()
	targets, err := FromEnv(e.lookup)
	if err != nil {
		t.Fatal(err)
	}
	targets.patience = time.Minute
	return targets.Send(t.Context(), run)
}

type journal struct{ run *Run }

func (j journal) Append(_ context.Context, record pipeline.Record) error {
	j.run.Records = append(j.run.Records, record)
	return nil
}

func (journal) Records(context.Context) ([]pipeline.Record, error) { return nil, nil }

// walked is a run with that many reports, each after a refusal and three steps.
func walked(t *testing.T, reports int) Run {
	t.Helper()
	run := Run{ID: "run-1", Repository: "acme/shop", Report: report.Report{
		Verdict: report.Regression, Cause: "locked \xff", Endpoints: []report.Endpoint{{Method: "GET", Path: "/orders"}},
	}}
	machine, err := pipeline.Open(t.Context(), journal{&run}, func(context.Context, pipeline.Action, pipeline.Inputs, pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		return pipeline.Stopped, nil, nil
	})
	for i := 0; i < reports && err == nil; i++ {
		if i > 0 {
			err = machine.Restore(t.Context(), "reset_session", nil, pipeline.State{})
		}
		_ = machine.Step(t.Context(), pipeline.RunTest, pipeline.Inputs{})
		for next := machine.State().Next(); len(next) > 0 && err == nil; next = machine.State().Next() {
			err = machine.Step(t.Context(), next[0], pipeline.Inputs{})
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// receiver answers every request alike, and passes on the bodies of those with the path and header.
func receiver(t *testing.T, path, header, value, reply string) (*httptest.Server, <-chan []byte) {
	bodies := make(chan []byte, 8)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != path || r.Header.Get(header) != value {
			http.Error(w, "refused "+r.Header.Get(header), http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	return server, bodies
}

func TestRunAndStepsReachTheCollector(t *testing.T) {
	server, bodies := receiver(t, "/services/collector/event", "Authorization", "Splunk hec-token", `{"text":"Success","code":0}`)
	server.StartTLS()
	e := env{"LOADGATE_HEC_URL": server.URL + "/", "LOADGATE_HEC_TOKEN": "hec-token\n", "LOADGATE_HEC_INDEX": "ci"}
	if err := e.send(t, walked(t, 1)); err == nil || !strings.Contains(err.Error(), "LOADGATE_EXPORT_CA_FILE") {
		t.Errorf("with an unknown certificate, error = %v", err)
	}
	e["LOADGATE_EXPORT_CA_FILE"] = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(e["LOADGATE_EXPORT_CA_FILE"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := e.send(t, walked(t, 2)); err != nil {
		t.Fatal(err)
	}

	var got []string
	for decoder := json.NewDecoder(bytes.NewReader(<-bodies)); decoder.More(); {
		var e envelope[map[string]any]
		if err := decoder.Decode(&e); err != nil || e.Index != "ci" || e.Time < 1e9 || e.Time > 1e10 || e.Event["run_id"] != "run-1" {
			t.Fatalf("envelope %+v, error %v", e, err)
		}
		field := map[string]string{"loadgate:run": "verdict", "loadgate:step": "action", "loadgate:endpoint": "path"}[e.SourceType]
		got = append(got, fmt.Sprint(e.Event[field]))
	}
	if want := "regression reset_session run_test select_mode analyze screen report /orders"; strings.Join(got, " ") != want {
		t.Errorf("events %q, want %q", got, want)
	}
}

func TestRunIsOneTrace(t *testing.T) {
	server, bodies := receiver(t, "/v1/traces", "Authorization", "Bearer otlp-token", "")
	server.Start()
	if err := (env{"LOADGATE_OTLP_URL": server.URL, "LOADGATE_OTLP_HEADERS": "a=b, authorization=Bearer%20otlp-token"}).send(t, walked(t, 1)); err != nil {
		t.Fatal(err)
	}
	var request collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(<-bodies, &request); err != nil {
		t.Fatal(err)
	}
	spans := request.ResourceSpans[0].ScopeSpans[0].Spans
	root, ids := spans[0], map[string]bool{string(spans[0].SpanId): true}
	for _, span := range spans[1:] {
		ids[string(span.SpanId)] = true
		inside := root.StartTimeUnixNano <= span.StartTimeUnixNano && span.StartTimeUnixNano <= span.EndTimeUnixNano
		if len(span.TraceId) != 16 || len(span.SpanId) != 8 || !bytes.Equal(span.TraceId, root.TraceId) || !bytes.Equal(span.ParentSpanId, root.SpanId) || !inside {
			t.Errorf("span %v is no child of %v", span, root)
		}
	}
	if len(ids) != 6 || spans[1].Status.GetCode() != trace.Status_STATUS_CODE_ERROR || spans[5].Name != "report" || !strings.Contains(root.String(), "regression") {
		t.Errorf("spans: %v", spans)
	}
}

func TestRefusalIsExplainedWithoutTheToken(t *testing.T) {
	server, _ := receiver(t, "/nowhere", "Authorization", "", "")
	server.Start()
	err := env{
		"LOADGATE_HEC_URL": server.URL, "LOADGATE_HEC_TOKEN": "s3cr3t-one", "LOADGATE_OTLP_URL": server.URL, "LOADGATE_OTLP_HEADERS": "Authorization=Key s3cr3t-two",
	}.send(t, walked(t, 1))
	if err == nil || strings.Count(err.Error(), "403") != 2 || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("error = %v", err)
	}
}

func TestBusyCollectorIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	if err := (env{"LOADGATE_HEC_URL": server.URL, "LOADGATE_HEC_TOKEN": "token"}).send(t, walked(t, 1)); err != nil || asked.Load() != 2 {
		t.Errorf("error = %v, after %d requests", err, asked.Load())
	}
}

func TestSilentReceiverIsLeft(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	targets, err := FromEnv(env{"LOADGATE_OTLP_URL": server.URL}.lookup)
	if err != nil {
		t.Fatal(err)
	}
	targets.patience = 50 * time.Millisecond
	if err := targets.Send(t.Context(), walked(t, 1)); err == nil || !strings.Contains(err.Error(), "LOADGATE_OTLP_URL: it gave no answer") {
		t.Errorf("error = %v", err)
	}
}

func TestMistakesNameTheirVariable(t *testing.T) {
	for want, e := range map[string]env{
		"LOADGATE_HEC_TOKEN":      {"LOADGATE_HEC_URL": "https://splunk.example.com"},
		"LOADGATE_HEC_URL":        {"LOADGATE_HEC_TOKEN": "s3cr3t"},
		"LOADGATE_OTLP_URL":       {"LOADGATE_OTLP_URL": "user:s3cr3t@collector:4318"},
		"LOADGATE_OTLP_HEADERS":   {"LOADGATE_OTLP_URL": "http://collector", "LOADGATE_OTLP_HEADERS": "Bearer s3cr3t"},
		"LOADGATE_EXPORT_CA_FILE": {"LOADGATE_OTLP_URL": "http://collector", "LOADGATE_EXPORT_CA_FILE": os.DevNull},
	} {
		if _, err := FromEnv(e.lookup); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("error = %v, want one that names %s", err, want)
		}
	}
	if targets, err := FromEnv(env{}.lookup); err != nil || targets != (Targets{}) {
		t.Errorf("with nothing set: %+v, error %v", targets, err)
	}
}
