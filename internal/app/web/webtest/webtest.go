// Package webtest replays a real run, an N+1 regression, into a journal for tests of its page.
package webtest

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"testing"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// HostileLine is in head's log.
const HostileLine = `</pre><script>document.title = "ran"</script><img src="/from-the-log"> & <b>bold</b>`

//go:embed testdata/facts.json
var recorded []byte

// Object is a JSON object whose fields a test edits.
type Object map[string]json.RawMessage

// Set replaces a field.
func Set[T any](t testing.TB, o Object, field string, value T) {
	t.Helper()
	encoded, err := json.Marshal(value)
	check(t, err)
	o[field] = encoded
}

// Get decodes a field.
func Get[T any](t testing.TB, o Object, field string) (value T) {
	t.Helper()
	check(t, json.Unmarshal(o[field], &value))
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Facts returns what the run had found at its end.
func Facts(t testing.TB) (facts Object) {
	t.Helper()
	check(t, json.Unmarshal(recorded, &facts))
	subjects := Get[[]Object](t, facts, "subjects")
	Set(t, subjects[0], "logs", map[string]string{"base": "listening", "head": "\x1b[31mlistening\x1b[0m\n" + HostileLine})
	Set(t, facts, "subjects", subjects)
	return facts
}

// Report returns the run's report.
func Report(t testing.TB) report.Report { return Get[report.Report](t, Facts(t), "report") }

// Walk goes on with the journal's run until it has taken the last action. The measurement and the
// report join the facts at their own steps.
func Walk(t testing.TB, journal pipeline.Journal, facts Object, last pipeline.Action) {
	t.Helper()
	run, err := pipeline.Open(t.Context(), journal, func(_ context.Context, action pipeline.Action, _ pipeline.Inputs, _ pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		known, err := json.Marshal(knownAfter(t, action, facts))
		return pipeline.Done, known, err
	})
	check(t, err)
	for run.State().Stage != last {
		check(t, run.Step(t.Context(), run.State().Next()[0], pipeline.Inputs{}))
	}
}

func knownAfter(t testing.TB, action pipeline.Action, facts Object) Object {
	known := Object{"repo": facts["repo"], "tip": facts["tip"], "base": facts["base"], "head": facts["head"], "config": facts["config"]}
	switch action {
	case pipeline.SelectMode, pipeline.ReadDiff:
	case pipeline.Analyze, pipeline.Screen:
		known = maps.Clone(facts)
		delete(known, "report")
	case pipeline.Report:
		return facts
	default:
		subjects := Get[[]Object](t, facts, "subjects")
		for i, s := range subjects {
			subjects[i] = Object{"name": s["name"], "picks": s["picks"], "plan": s["plan"]}
			if action == pipeline.RunTest || action == pipeline.Preflight || action == pipeline.Correlate || action == pipeline.DetectAnomalies {
				subjects[i]["result"], subjects[i]["logs"] = s["result"], s["logs"]
			}
		}
		Set(t, known, "subjects", subjects)
	}
	return known
}
