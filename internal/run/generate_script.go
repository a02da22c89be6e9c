package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/values"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// generateScript lets a model choose better values. With no model, the scaffold stands.
func generateScript(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models) {
	for _, s := range facts.Active() {
		if author, ok := newAuthor(ctx, s, w.Pair(s.Name), models, facts.Guidance); ok {
			draft, err := author.Reword(ctx)
			keepDraft(facts, s, draft, err)
		}
	}
}

// newAuthor reports false when there is no model or no plan. Whatever failed then fails the next
// action too, which reports it.
func newAuthor(ctx context.Context, s *state.Service, pair *sides.Pair, models llm.Models, guidance string) (values.Author, bool) {
	if models.Writer == nil {
		return values.Author{}, false
	}
	plan, err := newPlan(ctx, s, pair)
	return values.Author{Writer: models.Writer, Plan: plan, Guidance: guidance}, err == nil
}

func keepDraft(facts *state.Run, s *state.Service, draft traffic.Draft, err error) {
	switch {
	case err != nil && !errors.Is(err, values.ErrUnusable):
		facts.Note(fmt.Sprintf("The requests were made without the model: %v.", err))
	case len(draft.Values) > 0:
		s.Drafts = append(s.Drafts, draft)
	}
}
