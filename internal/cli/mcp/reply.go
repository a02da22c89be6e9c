package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// The codes of refusals, as kassi's clients know them.
const (
	invalidTransition = "invalid_transition"
	unknownAction     = "unknown_action"
	validationFailed  = "validation_failed"
	unknownSeq        = "unknown_sequence_id"
	forkToRefusal     = "cannot_fork_to_refusal"
	forkToMarker      = "cannot_fork_to_meta_entry"
	unknownPastRun    = "unknown_past_run"
	damagedPastRun    = "damaged_past_run"
	actionError       = "action_error"
)

// reply is the answer of step, reset_session and the forks.
type reply struct {
	*refusal
	Action pipeline.Action `json:"action"`
	// Seq is the call's entry in the history, if it made one.
	Seq      *int             `json:"seq,omitempty"`
	Outcome  pipeline.Outcome `json:"outcome,omitempty"`
	Result   *found           `json:"result,omitempty"`
	Report   *report.Report   `json:"report,omitempty"`
	From     *pipeline.Origin `json:"from,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`

	AppID string            `json:"app_id,omitempty"`
	Stage pipeline.Action   `json:"stage"`
	Next  []pipeline.Action `json:"valid_next_actions"`
}

// refusal says why a call changed nothing, and what would be valid.
type refusal struct {
	Code         string            `json:"error"`
	Message      string            `json:"message"`
	KnownActions []pipeline.Action `json:"known_actions,omitempty"`
	ValidInputs  []string          `json:"valid_inputs,omitzero"`
	ValidSeqs    []int             `json:"valid_seqs,omitzero"`
}

func refuse(code, format string, args ...any) *refusal {
	return &refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// at completes a reply with where the session stands.
func (r reply) at(now snapshot) reply {
	r.AppID, r.Stage, r.Next = now.id, now.state.Stage, now.next()
	return r
}

// journalled completes the reply of a call that has the turn, and has just made an entry.
func (s *session) journalled(r reply) reply {
	now := s.snapshot()
	now.state = s.run.State()
	r.Seq = new(len(now.records) - 1)
	return r.at(now)
}

// answer makes a tool's result. A refusal is no tool error, on which some clients throw and so lose
// valid_next_actions.
func (s *session) answer(r reply, err error) (*sdk.CallToolResult, error) {
	if err != nil {
		r = reply{Action: r.Action, refusal: refuse(actionError, "%v; the run is as it was, so the call can be made again", err)}
	}
	if r.Next == nil {
		r = r.at(s.snapshot())
	}
	encoded, encodeErr := encode(r)
	return &sdk.CallToolResult{Content: textContent(string(encoded)), StructuredContent: encoded, IsError: err != nil}, encodeErr
}

func textContent(text string) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: text}} }

// encode leaves <, > and & as they are, for a model to read.
func encode[T any](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}
