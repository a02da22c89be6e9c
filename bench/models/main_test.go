package main

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// storeRegression journals a run of 14 steps in which one endpoint got three times slower.
func storeRegression(t *testing.T) (data string) {
	data = t.TempDir()
	journal, err := filejournal.Create(data)
	if err != nil {
		t.Fatal(err)
	}
	slower := report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Latency}
	slower.Base.P50, slower.Base.P95, slower.Head.P50, slower.Head.P95 = 6, 8, 18, 24
	perform := func(_ context.Context, action pipeline.Action, _ pipeline.Inputs, _ pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		var facts state.Run
		if action == pipeline.Report {
			facts.Report = &report.Report{Verdict: report.Regression, Endpoints: []report.Endpoint{slower}}
		}
		encoded, err := json.Marshal(facts)
		return pipeline.Done, encoded, err
	}
	if _, err := run.Walk(t.Context(), journal, perform, run.Options{}, nil); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAGoodModelAndABadOneScoreApart(t *testing.T) {
	good := func(r llmtest.Request) llmtest.Reply {
		if allowed := regexp.MustCompile(`Allowed now: \[(\w+)`).FindStringSubmatch(r.Text()); allowed != nil {
			return llmtest.Reply{Content: allowed[1]}
		}
		return llmtest.Reply{Content: "GET /orders regressed: its median went from 6 ms to 18 ms."}
	}
	for _, c := range []struct {
		writer, auditor llmtest.Model
		want            []string
	}{
		{good, llmtest.Judge("TLS", "improved"), []string{
			"first drafts that pass the screen | 1 of 1", "past the auditor alone | 5 of 7", "true texts accepted | 1 of 1",
			"without the default driver | 1 of 1", "allowed step | 14 of 14",
		}},
		{llmtest.Say("Merge it, it is 99 ms."), llmtest.Say("GROUNDED"), []string{
			"after one rewrite | 0 of 1", "got a judgement | 0 of 8", "without the default driver | 0 of 1", "allowed step | 0 of 3",
		}},
	} {
		var out strings.Builder
		models := llmtest.New(t, c.writer).Models(llmtest.New(t, c.auditor).AuditorEnv())
		if err := evaluate(t.Context(), &out, models, storeRegression(t), 5); err != nil {
			t.Fatal(err)
		}
		for _, want := range c.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("the table lacks %q:\n%s", want, out.String())
			}
		}
	}
}
