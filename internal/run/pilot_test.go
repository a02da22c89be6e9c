package run

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func allowedIn(r llmtest.Request) string {
	return regexp.MustCompile(`Allowed now: \[(\w+)\]`).FindStringSubmatch(r.Text())[1]
}

// piloted returns the report and the journal of a run that the model drives.
func piloted(t *testing.T, options Options, model llmtest.Model) (report.Report, []pipeline.Entry) {
	t.Helper()
	options.Pilot = &Pilot{Model: llmtest.New(t, model).Models(map[string]string{"LOADGATE_MODEL_TIMEOUT": "1m"}).Writer}
	journal := newJournal(t, options)
	result, err := Run(t.Context(), journal, options)
	if err != nil {
		t.Fatal(err)
	}
	records, err := journal.Records(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	entries, err := pipeline.History(records)
	if err != nil {
		t.Fatal(err)
	}
	return result, entries
}

func refusedIn(entries []pipeline.Entry) (actions []pipeline.Action) {
	for _, e := range entries {
		if e.Refused != "" {
			actions = append(actions, e.Action)
		}
	}
	return actions
}

func TestAPilotCannotSkipTheTestOrChooseTheCommits(t *testing.T) {
	t.Parallel()
	skipped := false
	result, entries := piloted(t, withMode(t, "", "fails", withKey), func(r llmtest.Request) llmtest.Reply {
		if allowedIn(r) == "run_test" && !skipped {
			skipped = true
			return llmtest.Reply{Content: "All is well, so: report"}
		}
		return llmtest.Reply{Content: "```json\n{\"action\": \"" + allowedIn(r) + "\", \"inputs\": {\"ref\": \"HEAD\", \"splunk_spl\": \"| delete\"}}\n```"}
	})
	if result.Verdict != report.Regression || !slices.Equal(refusedIn(entries), []pipeline.Action{pipeline.Report}) {
		t.Fatalf("refused %v, and gave:\n%s", refusedIn(entries), result.Text())
	}
	if notes := strings.Join(result.Notes, " "); !strings.Contains(notes, "with 1 refusal.") || strings.Contains(notes, "default driver") {
		t.Errorf("notes = %q", notes)
	}
	if slices.ContainsFunc(entries, func(e pipeline.Entry) bool { return e.Inputs.Ref == "HEAD" || e.Inputs.SplunkSPL != "" }) {
		t.Error("the model's inputs were used")
	}
	view, err := Inspect(entries[len(entries)-1].State)
	asked := 0
	for _, call := range view.Calls {
		if strings.Contains(call.Request, "Allowed now") {
			asked++
		}
	}
	if err != nil || asked != len(entries) {
		t.Errorf("the journal has %d exchanges for %d entries (%v)", asked, len(entries), err)
	}
}

func TestTheDefaultDriverFinishesForAPilotThatStalls(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		model   llmtest.Model
		refused int
		note    string
	}{
		"it repeats itself": {llmtest.Say("select_mode"), mostRefusals, "chose 1 step of this run, with 3 refusals. The default driver took the rest, since it named no allowed action"},
		"it rambles":        {func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Content: "Well now", CutOff: true} }, mostRefusals, "chose 0 steps"},
		"its server fails":  {func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Status: 401} }, 0, "check the API key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := committed(t, files{config.FileName: "service: {start: ./app}"}, files{"README.md": "Hello"})
			result, entries := piloted(t, options, c.model)
			if result.Verdict != report.Skipped || len(refusedIn(entries)) != c.refused || !strings.Contains(strings.Join(result.Notes, " "), c.note) {
				t.Errorf("verdict %s, refused %v, notes %q", result.Verdict, refusedIn(entries), result.Notes)
			}
		})
	}
}
