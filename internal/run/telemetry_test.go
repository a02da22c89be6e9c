package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk/splunktest"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// readSources takes the test that sourcetest describes from the end of run_test through the sources.
func readSources(t *testing.T, start time.Time, integrations Integrations, moreConfig, spl string) *state.Run {
	t.Helper()
	options := committed(t, files{config.FileName: "service: {start: ./app}\n" + moreConfig}, files{"app.rb": "1"})
	options.Repository, options.PullRequest, options.Integrations = "acme/orders", &PullRequest{Number: 1}, integrations
	driver, facts := selected(t, options)
	q := sourcetest.NewQuery(start)
	s := &state.Service{Picks: []state.Pick{{Endpoint: endpoint.Endpoint{Method: "POST", Path: "/orders"}}}, Result: &measure.Result{
		Start: q.Start, End: q.End, Sent: measure.Sent{Base: measure.Tally{Requests: 40}, Head: measure.Tally{Requests: 40, Failures: 20}},
		Endpoints: []measure.Measured{{Endpoint: report.Endpoint{Method: "POST", Path: "/orders", Verdict: report.Regression, Class: report.Errors}}},
	}}
	facts.Base, facts.Head, facts.Services = q.Base.Commit, q.Head.Commit, []*state.Service{s}
	keepTraces(t.Context(), facts, s, driver.workspace.Pair(""))
	for _, action := range []pipeline.Action{pipeline.Preflight, pipeline.Correlate, pipeline.DetectAnomalies} {
		facts = perform(t, driver, facts, action, pipeline.Inputs{SplunkSPL: spl})
	}
	return facts
}

func TestSourcesAreReadFromPreflightToTheForecast(t *testing.T) {
	t.Parallel()
	start := time.Unix(1_700_000_000, 0)
	splunk := new(splunktest.Server).Start(t)
	splunk.Add(splunktest.Events(sourcetest.Requests(start)...)...)
	file := filepath.Join(t.TempDir(), "sources.yml")
	if err := os.WriteFile(file, fmt.Appendf(nil, `sources:
  splunk: &splunk {kind: splunk, url: %q, token: %s, indexes: web, repositories: acme/*}
  locked: {<<: *splunk, token: wrong-token}
  theirs: {<<: *splunk, repositories: other/*}`, splunk.URL, splunktest.Token), 0o600); err != nil {
		t.Fatal(err)
	}
	integrations, err := ReadIntegrations(func(name string) (string, bool) {
		value, ok := map[string]string{telemetry.FileVariable: file}[name]
		return value, ok
	})
	if err != nil {
		t.Fatal(err)
	}
	facts := readSources(t, start, integrations, "telemetry: {sources: {theirs: {service: orders}}}", "index=web | stats count as events")
	rep := facts.Assemble()
	found := fmt.Sprint(rep.Sources, facts.Services[0].SourceNames, rep.Notes, rep.Findings)
	for _, want := range []string{
		"[{splunk  } {locked  it answered 401", "map[splunk:orders-svc]", "names `theirs`, which is not among", "20 of 20 server errors of head read",
		"`events=240`", "Splunk's `predict`",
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
	t.Parallel()
	facts := readSources(t, time.Now(), Integrations{}, "", "")
	if s := facts.Services[0]; len(s.Sources)+len(s.Traces)+len(s.Readings)+len(facts.Notes) > 0 {
		t.Errorf("got %v %v %v %v", s.Sources, s.Traces, s.Readings, facts.Notes)
	}
}
