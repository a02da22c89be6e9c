package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/diagnosis/explain"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// analyze finds the cause and recalls the past. It leaves code's analysis in the facts, and a
// writer's beside it as a draft. c is nil when the run's config could not be read.
func analyze(ctx context.Context, facts *state.Run, c *change.Change, past history, models llm.Models) {
	explainSkip(ctx, facts, c)
	diagnose(ctx, facts, c, past.redactor)
	if diagnosed := facts.Assemble(); c != nil && len(diagnosed.Endpoints) > 0 {
		if diagnosed.Verdict == report.Regression || diagnosed.CausedByHead {
			citeRunbooks(ctx, facts, c, diagnosed, past.redactor)
		}
		past.recall(ctx, facts, c, diagnosed, models.Embedder)
	}
	rep := facts.Assemble()
	facts.Analysis = explain.Write(rep)
	if models.Writer == nil || !explain.NeedsModel(rep) {
		return
	}
	draft, err := explain.Draft(ctx, models.Writer, rep)
	if err != nil {
		facts.Note(explain.Replaced(rep, err).Note)
		return
	}
	facts.Draft = new(past.redactor.String(draft))
}

// screen puts the draft in place of code's analysis if it passes. A rejected text is never posted.
func screen(ctx context.Context, facts *state.Run, models llm.Models, redactor *redact.Redactor) {
	if facts.Draft == nil {
		return
	}
	result := explain.Review(ctx, models, facts.Assemble(), *facts.Draft)
	facts.Analysis, facts.Draft = redactor.String(result.Text), nil
	facts.Note(result.Note)
}
