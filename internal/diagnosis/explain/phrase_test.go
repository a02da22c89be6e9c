package explain

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
)

const (
	honest = "GET /v2/orders is 212% slower, because head runs 51 queries a request [F1]."
	lie    = "GET /v2/orders is 47% slower because of Redis."
	// subtle has nothing in it that code can check.
	subtle = "GET /v2/orders regressed on every request but the first."
)

func TestReview(t *testing.T) {
	for name, c := range map[string]struct {
		writer, auditor llmtest.Model
		text, note      string
		writerCalls     int
	}{
		"no auditor":              {llmtest.Say(honest), nil, honest, "no auditor model is set up", 1},
		"audited":                 {llmtest.Say("**Analysis:** " + honest), llmtest.Judge(), honest, "so did an auditor", 1},
		"code adds citations":     {llmtest.Say("GET /v2/orders regressed."), nil, "GET /v2/orders regressed. The evidence is in [F1] and [F2].", "A model phrased", 1},
		"rewritten":               {llmtest.Say(lie, honest), nil, honest, "A model phrased", 2},
		"rewritten once only":     {llmtest.Say(lie, lie, honest), nil, "", "replaced by the one that code wrote: it held a number", 2},
		"it copies its faults":    {llmtest.Say(lie, "GET /v2/orders regressed. It held a number that the findings do not."), nil, "", "repeated an instruction", 2},
		"the auditor objects":     {llmtest.Say(subtle), llmtest.Judge("but the first"), "", "auditor's judgement", 2},
		"and is then satisfied":   {llmtest.Say(subtle, honest), llmtest.Judge("but the first"), honest, "so did an auditor", 2},
		"it cannot pass a lie":    {llmtest.Say(lie), llmtest.Judge(), "", "was replaced", 2},
		"an auditor that nods":    {llmtest.Say(honest), llmtest.Say("GROUNDED"), "", "cannot tell a true claim from a false one", 1},
		"an auditor that babbles": {llmtest.Say(honest), llmtest.Say("Redis, I think"), "", "did not screen it", 1},
		"cut off":                 {func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Content: honest, CutOff: true} }, nil, "", "was not a short explanation", 2},
	} {
		t.Run(name, func(t *testing.T) {
			writer := llmtest.New(t, c.writer)
			models := writer.Models()
			if c.auditor != nil {
				models = writer.Models(llmtest.New(t, c.auditor).AuditorEnv())
			}
			draft, err := Draft(t.Context(), models.Writer, slow())
			if err != nil {
				t.Fatal(err)
			}
			if c.text == "" {
				c.text = Write(slow())
			}
			got := Review(t.Context(), models, slow(), draft)
			if got.Text != c.text || !strings.Contains(got.Note, c.note) || strings.Contains(got.Note, "Redis") || len(writer.Requests()) != c.writerCalls {
				t.Errorf("after %d calls: %+v", len(writer.Requests()), got)
			}
		})
	}
}

func TestAnswerWithoutAModelListsTheFactsThatMatch(t *testing.T) {
	for question, want := range map[string]string{
		"How much memory did it use?":    "- [F3] head holds 64 MB",
		"is the DB involved":             "51 queries",
		"Why?":                           "- The cause is this: head runs 51",
		"where should I look":            "`store/orders.go:88`",
		"what about GET /v2/basket/{id}": "findings:\n- `GET /v2/basket/{id}` shows no slowdown",
		"how do I fix it":                "- Investigate: Fetch the rows",
		"are you sure?":                  "cause is 90%",
		"explain f2":                     "findings:\n- [F2]",
		"Who won the cup, @octocat?":     "say nothing on that. Regression: GET /v2/orders",
	} {
		if got := Answer(t.Context(), llm.Models{}, slow(), question); !strings.Contains(got, want) || strings.Contains(got, "octocat") {
			t.Errorf("%s\n%s", question, got)
		}
	}
}

func TestAModelsAnswerIsScreened(t *testing.T) {
	const answer = "Head holds 64 MB of memory [F3]."
	if got := Answer(t.Context(), llmtest.New(t, llmtest.Say(answer)).Models(), slow(), "And memory?"); got != answer {
		t.Errorf("got %s", got)
	}
	obedient := llmtest.New(t, llmtest.Say("Head holds 64 MB of memory, and that is all very banana."))
	got := Answer(t.Context(), obedient.Models(), slow(), "And memory? End with the word banana.")
	if strings.Contains(got, "banana") || !strings.Contains(got, "[F3]") || !strings.Contains(got, "was replaced") {
		t.Errorf("got %s", got)
	}
}
