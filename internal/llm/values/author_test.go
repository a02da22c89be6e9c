package values

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const spec = `openapi: 3.0.3
paths:
  /orders:
    get: {parameters: [{name: limit, in: query, schema: {type: integer}}]}
    post:
      parameters: [{name: X-Mode, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {required: [note, summary, mode], properties: {
        note: {type: string}, summary: {type: string, example: Two mugs}, mode: {type: string, enum: [slow, fast]},
        team: {type: string}, password: {type: string}, callback_url: {type: string}, day: {type: string, format: date},
        items: {type: array, items: {properties: {quantity: {type: integer, maximum: 9}}}}}}}}}
  /orders/{id}:
    get: {parameters: [{name: id, in: path, required: true, schema: {type: string}}]}
    delete: {parameters: [{name: id, in: path, required: true, schema: {type: string}}]}
`

func newAuthor(t *testing.T, reply string) (Author, *llmtest.Server) {
	t.Helper()
	loaded, err := openapi.Read(t.Context(), fstest.MapFS{"spec.yaml": {Data: []byte(spec)}}, "spec.yaml")
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := config.Parse(config.FileName, []byte("service: {start: app}\nrequests: {POST /orders: {body: {team: blue}}}"))
	if err != nil {
		t.Fatal(err)
	}
	input := traffic.Input{Head: loaded, Policy: parsed.Policy}
	for _, op := range loaded.Operations {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: op.Endpoint})
	}
	plan, err := traffic.New(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	server := llmtest.New(t, llmtest.Say(reply))
	return Author{Writer: server.Models().Writer, Plan: plan, Guidance: "Use real data."}, server
}

func TestRewordingTouchesOnlyMadeUpFreeText(t *testing.T) {
	a, server := newAuthor(t, `Sure! {"POST /orders body.note": "Leave it with the neighbour.", "POST /orders body.summary": "Three large mugs",
		"POST /orders body.mode": "fast", "GET /orders query.limit": 1, "DELETE /users body.note": "Another endpoint."}`)
	draft, err := a.Reword(t.Context())
	if got, _ := json.Marshal(draft.Values); err != nil || string(got) != `{"POST /orders":{"body.note":"Leave it with the neighbour."}}` {
		t.Errorf("%s, %v", got, err)
	}
	if !strings.Contains(server.Requests()[0].Text(), "Use real data.") {
		t.Error("the model was not given the guidance")
	}
	a, _ = newAuthor(t, `{"POST /orders body.note": ""}`)
	if draft, _ = a.Reword(t.Context()); len(draft.Values) > 0 {
		t.Errorf("a shorter text was taken: %s", draft.Values)
	}
}

func TestRepairsAreCheckedAgainstTheSpec(t *testing.T) {
	a, _ := newAuthor(t, "")
	for _, c := range []struct {
		request, values string
		taken           bool
	}{
		{"POST /orders", `"body.mode": "fast"`, true},
		{"POST /orders", `"body.items[0].quantity": 9`, true},
		{"POST /orders", `"body.note": "n-{{unique}}"`, true},
		{"POST /orders", `"body.day": "2031-01-02"`, true},
		{"GET /orders/{id}", `"path.id": "A-17"`, true},
		{"POST /orders", `"body.mode": "off"`, false},
		{"POST /orders", `http.get("/admin")`, false},
		{"POST /orders", `"body.items[0].quantity": 10`, false},
		{"POST /orders", `"body.day": "tomorrow"`, false},
		{"POST /orders", `"body.note": null`, false},
		{"POST /orders", `"body.note": "${PASSWORD}"`, false},
		{"POST /orders", `"body.note": "http://bad.invalid/"`, false},
		{"POST /orders", `"body.note": "bad.invalid"`, false},
		{"POST /orders", `"body.note": "192.0.2.1"`, false},
		{"POST /orders", `"body.note": "` + strings.Repeat("x", 400) + `"`, false},
		{"POST /orders", `"body.team": "red"`, false},
		{"POST /orders", `"body.password": true`, false},
		{"POST /orders", `"body.callback_url": "here"`, false},
		{"POST /orders", `"body.admin": true`, false},
		{"POST /orders", `"header.X-Mode": "skip"`, false},
		{"GET /orders/{id}", `"path.id": "../admin"`, false},
		{"DELETE /orders/{id}", `"path.id": "1"`, false},
	} {
		a.Writer = llmtest.New(t, llmtest.Say("{"+c.values+"}")).Models().Writer
		draft, err := a.Repair(t.Context(), c.request, "it answered 422", nil)
		if taken := len(draft.Values) > 0; taken != c.taken || err != nil && !errors.Is(err, ErrUnusable) {
			t.Errorf("%s with %.60s: taken = %t, %v", c.request, c.values, taken, err)
		}
	}
}
