package state

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/pipeline"
)

// Script is one service's requests, and how far their validation has come. The scaffold is validated
// first and alone. A model's draft then enters the plan only through a trial of its own.
type Script struct {
	// Routes are the endpoints that both sides serve, from which a service with no spec gets its creators.
	Routes []endpoint.Endpoint `json:"routes,omitempty"`
	// Handlers hold the code of the writes.
	Handlers []impact.Handler `json:"handlers,omitempty"`
	Plan     *traffic.Plan    `json:"plan,omitempty"`
	// Validation is kept from validate_script for fix_script.
	Validation  *traffic.Validation `json:"validation,omitempty"`
	Validations uint32              `json:"validations,omitempty"`
	Validated   bool                `json:"validated,omitempty"`
	// Settled is set once the scaffold has been validated.
	Settled bool `json:"settled,omitempty"`
	// Drafts await their trial.
	Drafts []traffic.Draft `json:"drafts,omitempty"`
	// Refusals holds what the service last said to each request that a model may yet repair, and
	// Tried the values that it said this to.
	Refusals     map[string]string         `json:"refusals,omitempty"`
	Tried        map[string]traffic.Values `json:"tried,omitempty"`
	RepairRounds int                       `json:"repair_rounds,omitempty"`
	// Authored names the requests that hold a model's values, and Scaffold is the plan without them.
	Authored []string      `json:"authored,omitempty"`
	Scaffold *traffic.Plan `json:"scaffold,omitempty"`
	RanScript
}

// RanScript is the script that k6 was given, which a later loadgate would write differently.
type RanScript struct {
	ScriptHash string `json:"script_sha256,omitempty"`
	// ScriptText is large, so only the entry of the step that settled it holds it.
	ScriptText string `json:"script_text,omitempty"`
}

// HashScript gives a script's ScriptHash.
func HashScript(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// RecordScripts keeps the text of each script that the action settled.
func (r *Run) RecordScripts(after pipeline.Action) {
	for _, s := range r.Services {
		s.ScriptText = ""
		settled := after == pipeline.RunTest || after == pipeline.ValidateScript && s.Validation == nil
		if !settled || s.Plan == nil {
			continue
		}
		text := s.Plan.Script()
		if hash := HashScript(text); hash != s.ScriptHash {
			s.RanScript = RanScript{hash, text}
		}
	}
}

// NoteRefusals keeps what the service said to a repair that it still refuses, for the next round.
func (s *Script) NoteRefusals(draft traffic.Draft, refusals map[string]string) {
	if !draft.Repair {
		return
	}
	if s.Refusals == nil {
		s.Refusals = map[string]string{}
	}
	if s.Tried == nil {
		s.Tried = map[string]traffic.Values{}
	}
	for request, values := range draft.Values {
		if refusal, refused := refusals[request]; refused {
			s.Refusals[request], s.Tried[request] = refusal, values
		}
	}
}

// AdoptDraft replaces the plan with the trial in which a model's values worked.
func (s *Script) AdoptDraft(draft traffic.Draft, trial *traffic.Plan) {
	if s.Scaffold == nil {
		s.Scaffold = s.Plan
	}
	s.Authored = slices.Compact(slices.Sorted(slices.Values(append(s.Authored, draft.Filled(s.Plan)...))))
	s.Plan = trial
}

// FallBackToScaffold takes a model's work out of the plan, and reports whether there was any.
func (s *Script) FallBackToScaffold() bool {
	if s.Scaffold == nil {
		return false
	}
	s.Plan, s.Scaffold, s.Authored = s.Scaffold, nil, nil
	return true
}

func (s *Script) authorshipNote() string {
	names := make([]string, len(s.Authored))
	for i, name := range s.Authored {
		names[i] = format.Quote(name)
	}
	return "A model chose values for " + strings.Join(names, ", ") + ". They fit the spec, and were tried before the test."
}
