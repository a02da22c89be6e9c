package run

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// diagnosed takes a measurement with that verdict from detect_anomalies to the report, by way of its
// journalled form. Head runs 51 queries a request, and its change adds a query in a loop.
func diagnosed(t *testing.T, verdict report.Verdict) report.Report {
	t.Helper()
	const before = "def orders():\n    rows = latest()\n    return rows\n"
	options := committed(t, files{".loadgate.yml": fixtureConfig(t, ""), "orders.py": before},
		files{"orders.py": strings.Replace(before, "    return", "    for row in rows:\n        db.execute(find, row)\n    return", 1)})
	driver, facts := selected(t, options)
	row := measure.Measured{
		Endpoint: report.Endpoint{Method: "GET", Path: "/orders", Verdict: verdict, Class: report.Latency, Finding: "is slower"},
		Timeline: []measure.Point{{Seconds: 1, Base: measure.Moment{P50: 2}, Head: measure.Moment{P50: 9}}},
	}
	calls := probe.Pair{Base: 2, Head: 51}
	s := &state.Service{Result: &measure.Result{Endpoints: []measure.Measured{row}}}
	s.Evidence = &probe.Evidence{Postgres: true, Endpoints: []probe.Endpoint{
		{Name: "GET /orders", Counted: &probe.Queries{Calls: calls, Statements: []probe.Statement{{Text: "SELECT ?", Calls: calls}}}},
	}}
	s.Profiles = &profile.Capture{Missing: "base does not have this endpoint"}
	facts.Services = []*state.Service{s}
	for _, action := range []pipeline.Action{pipeline.DetectAnomalies, pipeline.Analyze, pipeline.Screen} {
		facts = perform(t, driver, facts, action, pipeline.Inputs{})
	}
	return facts.Assemble()
}

func TestTheCauseNamesTheChangedLineAndCitesItsFindings(t *testing.T) {
	rep := diagnosed(t, report.Regression)
	text := strings.Join(strings.Fields(rep.Text()), " ")
	if !strings.HasPrefix(rep.Cause, "Head runs 51 queries a request where base runs 2, from orders.py:4.") || strings.Contains(text, "replaced") {
		t.Fatal(rep.Text())
	}
	if strings.Count(text, "There is no profile, since base does not have this endpoint.") != 1 {
		t.Errorf("the report does not say once why there is no profile:\n%s", text)
	}
	if first := rep.Findings[0]; first.ID != "F1" || first.Kind != "anomaly" || *first.At != 1 {
		t.Errorf("the timeline starts with %+v", first)
	}
	if want := rep.Diagnosis.Evidence[0] + " postgres GET /orders head runs 51 queries"; !strings.Contains(text, want) {
		t.Errorf("the report lacks %q:\n%s", want, rep.Text())
	}
}

func TestARunThatDidNotRegressHasNoCause(t *testing.T) {
	for _, verdict := range []report.Verdict{report.Pass, report.Inconclusive} {
		if rep := diagnosed(t, verdict); rep.Cause != "" || rep.Diagnosis != nil || len(rep.Findings) > 0 {
			t.Errorf("%s:\n%s", verdict, rep.Text())
		}
	}
}
