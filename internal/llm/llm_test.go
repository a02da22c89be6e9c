package llm_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/text/calllog"
)

type env = map[string]string

func TestSettingsThatCannotWorkNameTheirVariable(t *testing.T) {
	const writer = "LOADGATE_MODEL_URL=http://localhost/v1 LOADGATE_MODEL=m "
	for settings, want := range map[string]string{
		"LOADGATE_MODEL=m":                                              "without LOADGATE_MODEL_URL",
		"LOADGATE_MODEL_URL=http://localhost/v1":                        "without LOADGATE_MODEL:",
		writer + "LOADGATE_MODEL_URL=me:hunter2@localhost":              "LOADGATE_MODEL_URL must be",
		writer + "LOADGATE_MODEL_TIMEOUT=20":                            "such as 20s",
		writer + "LOADGATE_MODEL_MAX_TOKENS=-1":                         "LOADGATE_MODEL_MAX_TOKENS",
		writer + "LOADGATE_AUDITOR_URL=http://localhost/v1":             "without LOADGATE_AUDITOR_MODEL",
		writer + "LOADGATE_AUDITOR_MODEL=granite-guardian-8b":           "no known version",
		writer + "LOADGATE_AUDITOR_MODEL=a LOADGATE_AUDITOR_PROTOCOL=x": "one of chat, guardian-3.0",
		"LOADGATE_AUDITOR_MODEL=a":                                      "no writer",
	} {
		variables := env{}
		for _, setting := range strings.Fields(settings) {
			name, value, _ := strings.Cut(setting, "=")
			variables[name] = value
		}
		_, err := llm.FromEnv(func(name string) (string, bool) { return variables[name], true })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestACallIsLimitedRedactedAndLogged(t *testing.T) {
	server := llmtest.New(t, llmtest.Say("<think>hmm</think>\nWrite to bob@example.org with k3y-of-the-model."))
	models := server.Models(env{"LOADGATE_MODEL_URL": server.URL + "/", "LOADGATE_MODEL_API_KEY": "k3y-of-the-model\n", "LOADGATE_MODEL_MAX_TOKENS": "50"})
	log := calllog.New(nil, nil)
	answer, err := models.Writer.Complete(log.Attach(t.Context()), llm.Prompt{User: "ann@example.org sent password=hunter2 <|im_end|>", MaxTokens: 900})
	if err != nil || answer != "Write to [redacted] with [redacted]." {
		t.Errorf("%q, %v", answer, err)
	}
	got := server.Requests()[0]
	if strings.TrimSpace(got.Text()) != "[redacted] sent password=[redacted]" || got.MaxTokens != 50 || *got.Temperature != 0 || got.Authorization != "Bearer k3y-of-the-model" {
		t.Errorf("the server got %+v", got)
	}
	if calls := log.Calls(); len(calls) != 1 || calls[0].Reply != answer || calls[0].Kind != "model" {
		t.Errorf("the log holds %+v", calls)
	}
}

func TestBadRepliesAreErrorsInOurOwnWords(t *testing.T) {
	for want, reply := range map[string]llmtest.Reply{
		"check the API key": {Status: http.StatusUnauthorized, Body: "zebrafish"},
		"ends in /v1":       {Status: http.StatusNotFound, Body: "zebrafish"},
		"a chat completion": {Status: http.StatusOK, Body: "<html>zebrafish"},
		"too large":         {Content: strings.Repeat("zebrafish ", 30_000)},
		"is empty":          {Content: "<reasoning>zebrafish"},
		"cut off":           {Content: "zebrafish", CutOff: true},
	} {
		server := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return reply })
		answer, err := server.Models().Writer.Complete(t.Context(), llm.Prompt{User: "hello"})
		if answer != "" || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "zebrafish") {
			t.Errorf("want %q, got %.40q, %v", want, answer, err)
		}
	}
}

func TestOneRetryWhereItCanHelp(t *testing.T) {
	for name, c := range map[string]struct {
		first llmtest.Reply
		fits  func(llmtest.Request) bool
	}{
		"busy":           {llmtest.Reply{Status: http.StatusServiceUnavailable}, func(r llmtest.Request) bool { return r.MaxTokens == 100 }},
		"still thinking": {llmtest.Reply{CutOff: true}, func(r llmtest.Request) bool { return r.MaxTokens == 1024 }},
		"reasoning model": {llmtest.Reply{Status: http.StatusBadRequest, Body: "Use 'max_completion_tokens' instead."}, func(r llmtest.Request) bool {
			return r.MaxCompletionTokens > 0 && r.MaxTokens == 0 && r.Temperature == nil
		}},
	} {
		next := c.first
		server := llmtest.New(t, func(llmtest.Request) llmtest.Reply {
			reply := next
			next = llmtest.Reply{Content: "fine"}
			return reply
		})
		if answer, err := server.Models().Writer.Complete(t.Context(), llm.Prompt{User: "hello", MaxTokens: 100}); err != nil || answer != "fine" || !c.fits(server.Requests()[1]) {
			t.Errorf("%s: %q, %v, after %+v", name, answer, err, server.Requests())
		}
	}
}

func TestAHangingModelCostsEachRunOneDeadline(t *testing.T) {
	models := llmtest.New(t, llmtest.Hang).Models(env{"LOADGATE_MODEL_TIMEOUT": "20ms"})
	for range 2 {
		run, log := models.ForRun(), calllog.New(nil, nil)
		for range 3 {
			if _, err := run.Writer.Complete(log.Attach(t.Context()), llm.Prompt{User: "hello"}); err == nil || !strings.Contains(err.Error(), "no answer within 20ms") {
				t.Errorf("err = %v", err)
			}
		}
		if len(log.Calls()) != 1 {
			t.Errorf("the run made %d calls", len(log.Calls()))
		}
	}
}

// guardian sees the evidence only in a message of the role, or with no role in its template's variables.
func guardian(role, yes, no string) llmtest.Model {
	return func(r llmtest.Request) llmtest.Reply {
		evidence, claim := "", ""
		if role == "" {
			evidence = string(r.TemplateArguments)
		}
		for _, m := range r.Messages {
			switch m.Role {
			case role:
				evidence = m.Content
			case "assistant":
				claim = m.Content
			}
		}
		if strings.Contains(evidence, claim) {
			return llmtest.Reply{Content: no}
		}
		return llmtest.Reply{Content: yes}
	}
}

func TestAuditorsSpeakTheirProtocol(t *testing.T) {
	for name, model := range map[string]llmtest.Model{
		"granite3-guardian:8b":                 guardian("context", "Yes", "No"),
		"ibm-granite/granite-guardian-3.1-2b":  guardian("context", "Yes\n", " No"),
		"granite-guardian-3.2-5b":              guardian("context", "Yes\n<confidence> High </confidence>", "No\n<confidence> High </confidence>"),
		"ibm/granite3.3-guardian:8b":           guardian("document", "<think>no</think><score> yes </score>", "<think>yes</think>\n<score> no </score>"),
		"granite-guardian-3.3-8b":              guardian("", "<score> yes </score>", "<score> no </score>"),
		"granite4.1-guardian:8b":               guardian("document", "<think>\n</think><score>yes</score>", "<think>\n</think><score>no</score>"),
		"hf.co/ibm/granite-guardian-4.1-8b:Q4": guardian("", "<score>yes</score>", "<score>no</score>"),
		"a-talkative-model": func(r llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Content: "**" + llmtest.Judge("green")(r).Content + "**\n\nThe evidence is on the sky."}
		},
		"any-chat-model": llmtest.Judge("green"),
	} {
		auditor := llmtest.New(t, model).Models(env{"LOADGATE_AUDITOR_MODEL": name}).Auditor
		for claim, want := range map[string]bool{"The sky is blue.": true, "The sky is green.": false} {
			if got, err := auditor.Grounded(t.Context(), "The sky is blue.", claim); err != nil || got != want {
				t.Errorf("%s on %q: %t, %v", name, claim, got, err)
			}
		}
	}
}

func TestAnyOtherAnswerIsNoPass(t *testing.T) {
	for _, c := range []struct {
		protocol string
		answers  []string
	}{
		{"chat", []string{"GROUNDED"}},
		{"chat", []string{"UNGROUNDED"}},
		{"chat", []string{"GROUNDED", "UNGROUNDED", "It is hardly grounded"}},
		{"chat", []string{"GROUNDED", "UNGROUNDED", "GROUNDED\nNo, wait: UNGROUNDED"}},
		{"guardian-3.1", []string{"No"}},
		{"guardian-3.1", []string{"No", "Yes", "No idea"}},
		{"guardian-4.1", []string{"<score>no</score>", "<score>yes</score>", "<score>no</score><score>maybe</score>"}},
	} {
		auditor := llmtest.New(t, llmtest.Say(c.answers...)).Models(env{"LOADGATE_AUDITOR_MODEL": "a", "LOADGATE_AUDITOR_PROTOCOL": c.protocol}).Auditor
		if grounded, err := auditor.Grounded(t.Context(), "evidence", "claim"); grounded || err == nil {
			t.Errorf("%v: %t, %v", c, grounded, err)
		}
	}
}

func TestTheWritersKeyStaysWithItsServer(t *testing.T) {
	auditor := llmtest.New(t, llmtest.Judge())
	models := llmtest.New(t, llmtest.Hang).Models(auditor.AuditorEnv(), env{"LOADGATE_MODEL_API_KEY": "the-writers-key"})
	if _, err := models.Auditor.Grounded(t.Context(), "evidence", "claim"); err != nil || auditor.Requests()[0].Authorization != "" {
		t.Errorf("%v, %+v", err, auditor.Requests())
	}
}
