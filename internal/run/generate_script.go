package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/llm/values"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// A model gets this many rounds to repair requests, and this many requests in each.
const (
	mostRepairRounds    = 2
	mostRepairsPerRound = 3
)

// scriptFacts is what a model did to one service's script. The scaffold is validated first and alone,
// and a model's draft then enters the plan only through a trial of its own.
type scriptFacts struct {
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
}

func (r *runner) generateScript(ctx context.Context) {
	if r.Integrations.Models.Writer == nil {
		return
	}
	for _, s := range r.facts.active() {
		if a, ok := r.author(ctx, s); ok {
			draft, err := a.Reword(ctx)
			r.keepDraft(s, draft, err)
		}
	}
}

func (r *runner) draftRepairs(ctx context.Context, s *subject) {
	refusals := s.Refusals
	s.Refusals = nil
	s.RepairRounds++
	a, ok := r.author(ctx, s)
	if !ok {
		return
	}
	requests := slices.Sorted(maps.Keys(refusals))
	for _, request := range requests[:min(len(requests), mostRepairsPerRound)] {
		draft, err := a.Repair(ctx, request, refusals[request], s.Tried[request])
		r.keepDraft(s, draft, err)
	}
}

// author reports false when it cannot be had. Whatever failed then fails the next action too, which reports it.
func (r *runner) author(ctx context.Context, s *subject) (values.Author, bool) {
	if r.Integrations.Models.Writer == nil || r.loadSettings(ctx) != nil {
		return values.Author{}, false
	}
	r.learnSecrets(ctx)
	plan, err := r.plan(ctx, s, r.stage(s.Name))
	return values.Author{Writer: r.Integrations.Models.Writer, Plan: plan, Guidance: r.facts.Guidance}, err == nil
}

func (r *runner) keepDraft(s *subject, draft traffic.Draft, err error) {
	switch {
	case err != nil && !errors.Is(err, values.ErrUnusable):
		r.facts.note(fmt.Sprintf("The requests were made without the model: %v.", err))
	case len(draft.Values) > 0:
		s.Drafts = append(s.Drafts, draft)
	}
}

// tryDrafts ends the validation of a settled plan, unless a model may still repair a request.
func (r *runner) tryDrafts(ctx context.Context, s *subject, st *stage, mayRepair bool) error {
	for _, draft := range s.Drafts {
		if err := r.tryDraft(ctx, s, st, draft); err != nil {
			return err
		}
	}
	s.Drafts = nil
	if mayRepair && r.Integrations.Models.Writer != nil && len(s.Refusals) > 0 && s.RepairRounds < mostRepairRounds {
		s.Validation = &traffic.Validation{} // It has no repair of its own to offer.
		return nil
	}
	s.Validated, s.Refusals, s.Tried = true, nil, nil
	return nil
}

func (r *runner) tryDraft(ctx context.Context, s *subject, st *stage, draft traffic.Draft) error {
	trial := s.Plan.Trial(draft)
	if trial == nil {
		return nil
	}
	validation, err := r.validate(ctx, s, st, trial)
	died := st.died()
	if err == nil && !died {
		trial.Settle(validation)
		s.noteRefusals(draft, trial.Refusals())
		if s.Plan.Adopt(draft, trial, validation) {
			s.adopt(draft, trial)
		}
	}
	// What a model's values did to a side must not be measured as the change's doing.
	if st.headSide != nil && (err != nil || died || validation.Disturbing()) {
		return st.restart(ctx)
	}
	return nil
}

// noteRefusals keeps what the service said to a repair that it still refuses, for the next round.
func (s *subject) noteRefusals(draft traffic.Draft, refusals map[string]string) {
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

func (s *subject) adopt(draft traffic.Draft, trial *traffic.Plan) {
	if s.Scaffold == nil {
		s.Scaffold = s.Plan
	}
	s.Authored = slices.Compact(slices.Sorted(slices.Values(append(s.Authored, draft.Filled(s.Plan)...))))
	s.Plan = trial
}

// fallBackToScaffold takes a model's work out of the plan, and reports whether there was any.
func (r *runner) fallBackToScaffold(s *subject) bool {
	if s.Scaffold == nil {
		return false
	}
	s.Plan, s.Scaffold, s.Authored = s.Scaffold, nil, nil
	r.facts.note("The test failed with a model's values in its requests, so it was run again without them.")
	return true
}

func (s *subject) addAuthorship(rep *report.Report) {
	if len(s.Authored) == 0 {
		return
	}
	names := make([]string, len(s.Authored))
	for i, name := range s.Authored {
		names[i] = format.Quote(name)
	}
	rep.Notes = append(rep.Notes, "A model chose values for "+strings.Join(names, ", ")+". They fit the spec, and were tried before the test.")
}
