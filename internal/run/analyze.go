package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/diagnosis/explain"
)

// analyze leaves code's analysis in the facts, and a writer's beside it as a draft.
func (r *runner) analyze(ctx context.Context) {
	r.learnSecrets(ctx)
	r.diagnose(ctx)
	r.recall(ctx, r.assemble())
	facts := r.assemble()
	r.facts.Analysis = explain.Write(facts)
	writer := r.Integrations.Models.Writer
	if writer == nil || !explain.NeedsModel(facts) {
		return
	}
	draft, err := explain.Draft(ctx, writer, facts)
	if err != nil {
		r.facts.note(explain.Replaced(facts, err).Note)
		return
	}
	r.facts.Draft = new(r.redactor.String(draft))
}

// screen puts the draft in place of code's analysis if it passes. A rejected text is never posted.
func (r *runner) screen(ctx context.Context) {
	if r.facts.Draft == nil {
		return
	}
	result := explain.Review(ctx, r.Integrations.Models, r.assemble(), *r.facts.Draft)
	r.facts.Analysis, r.facts.Draft = r.redactor.String(result.Text), nil
	r.facts.note(result.Note)
}
