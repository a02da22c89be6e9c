package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func edit(file, old, replacement string) string {
	return fmt.Sprintf("FILE: %s\n<<<<<<< SEARCH\n%s\n=======\n%s\n>>>>>>> REPLACE\n", file, old, replacement)
}

// proposing is a model that answers a request for a patch, and has nothing else to say.
func proposing(t *testing.T, answer string) *llmtest.Server {
	t.Helper()
	return llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Text(), fix.Format) {
			return llmtest.Reply{Content: "Trust me, this is perfect.\n" + answer}
		}
		return llmtest.Reply{Status: 400}
	})
}

// failingChange makes a third of the requests to /orders fail.
func failingChange(t *testing.T, moreConfig string) Options {
	t.Helper()
	cfg := "service:\n  " + fixtureService(t) + "\n  test: sh check.sh\n" + moreConfig + "\nendpoints: {never: GET /basket}\n" + coarse
	return committed(t, files{config.FileName: cfg, "mode": "sound", "check.sh": "grep -vq untested mode"}, files{"mode": "fails"})
}

// expectMended runs a change whose model sets the mode to "mended".
func expectMended(t *testing.T, options Options) report.Report {
	t.Helper()
	result, err := Run(t.Context(), newJournal(t, options), options)
	if err != nil || result.Verdict != report.Regression || result.Fix == nil || !result.Fix.Tested || !strings.Contains(result.Text(), "+mended") {
		t.Fatalf("%v\n%s", err, result.Text())
	}
	return result
}

func TestAFixThatWorksIsOfferedWithItsFigures(t *testing.T) {
	t.Parallel()
	options := failingChange(t, "fix: true")
	options.Integrations.Models = proposing(t, edit("mode", "fails", "mended")).Models()
	result := expectMended(t, options)
	fixed := result.Fix.Endpoints
	if len(fixed) != 1 || fixed[0].Head.ErrorRate < 0.3 || fixed[0].Fixed.ErrorRate != 0 || fixed[0].Fixed.Requests == 0 || strings.Contains(result.Text(), "Trust me") {
		t.Errorf("fix = %+v\n%s", result.Fix, result.Text())
	}
}

func TestJudgeFix(t *testing.T) {
	t.Parallel()
	row := func(path string, verdict report.Verdict, class report.Class, low, high float64) measure.Measured {
		change := &report.Change{Low: low, High: high}
		return measure.Measured{Endpoint: report.Endpoint{Path: path, Verdict: verdict, Class: class, Latency: change, Tail: change}}
	}
	slow, steady := row("/a", report.Regression, report.Latency, 4, 5), row("/b", report.Pass, "", 0, 0.04)
	otherVariant := row("/a", report.Pass, "", 0, 0.04)
	otherVariant.Variant = "limit=1"
	for name, c := range map[string]struct {
		patched []measure.Measured
		refusal string
	}{
		"gone":                   {[]measure.Measured{row("/a", report.Pass, "", 0, 0.04), steady}, ""},
		"nearly gone":            {[]measure.Measured{row("/a", report.Regression, report.Latency, 0.1, 0.3), steady}, ""},
		"halved":                 {[]measure.Measured{row("/a", report.Regression, report.Latency, 2, 2.5), steady}, "does not help"},
		"too noisy":              {[]measure.Measured{row("/a", report.Inconclusive, "", -0.5, 3), steady}, "does not help"},
		"now it leaks":           {[]measure.Measured{row("/a", report.Regression, report.Memory, 0, 0.04), steady}, "does not help"},
		"another suffers":        {[]measure.Measured{row("/a", report.Pass, "", 0, 0.04), row("/b", report.Regression, report.Latency, 1, 2)}, "does harm"},
		"another variant passes": {[]measure.Measured{otherVariant, slow, steady}, "does not help"},
		"not measured":           {[]measure.Measured{steady}, "ended before it reached"},
		"one that head never reached suffers": {
			[]measure.Measured{row("/a", report.Pass, "", 0, 0.04), steady, row("/c", report.Regression, report.Latency, 1, 2)}, "does harm",
		},
	} {
		fixed, err := judgeFix("", []measure.Measured{slow, steady}, c.patched)
		if c.refusal == "" && (err != nil || len(fixed) != 1) || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: %+v, %v", name, fixed, err)
		}
	}
}

func TestATrialCannotChangeTheRunsPlan(t *testing.T) {
	t.Parallel()
	s := &state.Service{Script: state.Script{Plan: &traffic.Plan{Operations: []traffic.Operation{{}, {Problem: &traffic.Problem{Message: "refused"}}}}}}
	scratch, err := scratchCopy(s)
	if err != nil {
		t.Fatal(err)
	}
	scratch.Plan.Operations[0].Problem = &traffic.Problem{Message: "the patch broke it"}
	scratch.Plan.Operations[1].Problem.Message = "mended"
	if ops := s.Plan.Operations; ops[0].Problem != nil || ops[1].Problem.Message != "refused" {
		t.Errorf("the run's operations became %+v", ops)
	}
}

func TestFixFalseTurnsOffTheDefaultTries(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setting      string
		asked, tried bool
	}{{"", false, true}, {"fix: false", false, false}, {"fix: false", true, true}, {"fix: true", false, true}} {
		cfg := "service: {start: ./app}\n" + c.setting
		options := committed(t, files{config.FileName: cfg, "app.ini": "workers = 8\n"}, files{"app.ini": "workers = 1\n"})
		facts, driver := &state.Run{}, &Driver{options: options, redactor: redact.New()}
		if err := driver.act(t.Context(), pipeline.SelectMode, pipeline.Inputs{Ref: options.Base}, false, facts); err != nil {
			t.Fatal(err)
		}
		slow := measure.Measured{Endpoint: report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Latency}}
		s := &state.Service{}
		s.Plan, s.Result = &traffic.Plan{Operations: []traffic.Operation{{}}}, &measure.Result{Endpoints: []measure.Measured{slow}}
		facts.Services = append(facts.Services, s)
		if tried := hasFixToTry(t.Context(), facts, driver.workspace, llm.Models{}, c.asked); tried != c.tried {
			t.Errorf("%+v: tried is %t", c, tried)
		}
		if off := facts.Assemble().Policy.FixesOff; off != (c.setting == "fix: false") {
			t.Errorf("%+v: the report's FixesOff is %t", c, off)
		}
		driver.workspace.Close()
	}
}
