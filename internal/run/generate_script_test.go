package run

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
)

// tradeKey is a secret with no telling shape.
const tradeKey = "zebra crossing"

const tradeSpec = `{"openapi": "3.0.3", "paths": {
  "/notes": {"post": {"requestBody": {"content": {"application/json": {"schema": {"required": ["text"], "properties": {"text": {"type": "string", "description": "Such as ` + tradeKey + `"}}}}}}}},
  "/trades": {"post": {"requestBody": {"content": {"application/json": {"schema": {"required": ["ticker"], "properties": {"ticker": {"type": "string"}}}}}}}}}}`

// exchange takes any note without a forbidden word, and trades in one ticker that its spec does not give.
type exchange struct {
	forbidden string
	lock      sync.Mutex
	bodies    []string
}

func (e *exchange) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	e.lock.Lock()
	defer e.lock.Unlock()
	e.bodies = append(e.bodies, string(data))
	switch body := string(data); {
	case e.forbidden != "" && strings.Contains(body, e.forbidden):
		w.WriteHeader(http.StatusInternalServerError)
	case r.URL.Path == "/trades" && strings.Contains(body, `"acme"`):
		http.Error(w, "write it in capitals", http.StatusUnprocessableEntity)
	case r.URL.Path == "/trades" && !strings.Contains(body, `"ACME"`):
		http.Error(w, "we list only acme", http.StatusUnprocessableEntity)
	}
}

func (e *exchange) got(text string) bool {
	e.lock.Lock()
	defer e.lock.Unlock()
	return slices.ContainsFunc(e.bodies, func(body string) bool { return strings.Contains(body, text) })
}

// With this variable, the test binary is an exchange that dies of a word.
func init() {
	if word := os.Getenv("EXCHANGE_DIES_OF"); word != "" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), word) {
				os.Exit(3)
			}
		})))
	}
}

// deployed is the config of two running exchanges.
func deployed(t *testing.T, head *exchange) string {
	t.Helper()
	config := "target:\n  methods: [POST]\n"
	for side, service := range map[string]*exchange{"base": {}, "head": head} {
		server := httptest.NewServer(service)
		t.Cleanup(server.Close)
		config += "  " + side + ": " + server.URL + "\n"
	}
	return config
}

// scripted takes a run as far as run_test, and returns the actions after scaffold.
func scripted(t *testing.T, config string, model *llmtest.Server, env map[string]string) (*Driver, *state.Run, string) {
	t.Helper()
	options := committed(t, files{".loadgate.yml": config + "endpoints: {always: ['POST /*']}\n", "openapi.json": tradeSpec}, files{"main.go": "package main\n"})
	options.Integrations.Models = model.Models(env)
	options.Secret = func(name string) (string, bool) { return tradeKey, name == "TRADE_KEY" }
	driver := NewDriver(options)
	t.Cleanup(driver.Close)
	run, err := pipeline.Open(t.Context(), newJournal(t, options), driver.Perform)
	var actions []string
	for err == nil && !slices.Contains(run.State().Next(), pipeline.RunTest) {
		next, inputs := run.State().Next()[0], pipeline.Inputs{}
		switch next {
		case pipeline.SelectMode:
			inputs = pipeline.Inputs{RepoPath: options.Repo, Ref: options.Base, Head: options.Head}
		case pipeline.Analyze:
			t.Fatalf("the run stopped: %s", run.State().Facts)
		}
		err, actions = run.Step(t.Context(), next, inputs), append(actions, string(next))
	}
	facts, readErr := state.Read(run.State())
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return driver, facts, strings.Join(actions[slices.Index(actions, "scaffold")+1:], " ")
}

func scriptOf(facts *state.Run) (plan string, untested []string) {
	for _, op := range facts.Services[0].Plan.Operations {
		if op.Problem != nil {
			untested = append(untested, op.String())
		}
	}
	data, _ := json.Marshal(facts.Services[0].Plan)
	return string(data), untested
}

func TestAModelRewordsAndRepairsRequests(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llmtest.Say(`{"POST /notes body.text": "Ring the bell twice."}`, `{"body.ticker": "acme"}`, "```json\n{\"body.ticker\": \"ACME\"}\n```"))
	head := &exchange{}
	_, facts, actions := scripted(t, deployed(t, head)+"auth: {headers: {X-Key: '${TRADE_KEY}'}}\n", model, nil)
	if want := "generate_script validate_script fix_script validate_script fix_script validate_script"; actions != want {
		t.Errorf("actions: %s", actions)
	}
	plan, untested := scriptOf(facts)
	if len(untested) > 0 || !strings.Contains(plan, "Ring the bell") || !head.got("Ring the bell") || !head.got("ACME") {
		t.Errorf("untested %v in %s", untested, plan)
	}
	if asked := model.Requests(); !strings.Contains(asked[1].Text(), "only acme") || !strings.Contains(asked[2].Text(), "in capitals") {
		t.Errorf("the model was not told the service's words: %v", asked)
	}
	if asked := model.Requests()[0].Text(); !strings.Contains(asked, "Such as [redacted]") {
		t.Errorf("the model was told a secret: %s", asked)
	}
	if rep := facts.Assemble(); !strings.Contains(rep.Notes[len(rep.Notes)-1], "`POST /notes`, `POST /trades`") || len(rep.Docs) == 0 {
		t.Errorf("notes %q, docs %v", rep.Notes, rep.Docs)
	}

	first, again := facts.Services[0].FallBackToScaffold(), facts.Services[0].FallBackToScaffold()
	if plan, untested = scriptOf(facts); !first || again || len(untested) != 1 || strings.Contains(plan, "Ring") || strings.Contains(plan, "ACME") {
		t.Errorf("after falling back (%t, %t): %s", first, again, plan)
	}
}

func TestTheScaffoldStandsWhenAModelFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		model     llmtest.Model
		timeout   string
		mostCalls int
	}{
		"it hangs":                  {llmtest.Hang, "100ms", 1},
		"its values break one side": {llmtest.Say(`{"POST /notes body.text": "A note on ACME.", "body.ticker": "ACME"}`), "", 2},
		"its values never help":     {llmtest.Say(`{"body.ticker": "acme"}`), "", 1 + mostRepairRounds},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := llmtest.New(t, c.model)
			_, facts, _ := scripted(t, deployed(t, &exchange{forbidden: "ACME"}), model, map[string]string{"LOADGATE_MODEL_TIMEOUT": c.timeout})
			plan, untested := scriptOf(facts)
			if !slices.Equal(untested, []string{"POST /trades"}) || strings.Contains(plan, `"fixed"`) || facts.Services[0].FallBackToScaffold() {
				t.Errorf("untested %v in %s", untested, plan)
			}
			if calls := len(model.Requests()); calls > c.mostCalls {
				t.Errorf("%d calls", calls)
			}
		})
	}
}

func TestASideThatAModelsValueKillsIsNotBlamed(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, llmtest.Say(`{"POST /notes body.text": "A note with poison."}`))
	driver, facts, _ := scripted(t, "service:\n  "+fixtureService(t)+"\n  env: {EXCHANGE_DIES_OF: poison}\n", model, nil)
	if plan, untested := scriptOf(facts); driver.workspace.Pair("").Died() || facts.RestartSeconds == 0 || len(untested) > 0 || strings.Contains(plan, "poison") {
		t.Errorf("died: %t, restarts took %g s, untested %v in %s", driver.workspace.Pair("").Died(), facts.RestartSeconds, untested, plan)
	}
}
