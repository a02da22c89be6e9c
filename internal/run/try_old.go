package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

func fixable(facts *state.Run, settings *policy.Settings, models llm.Models, asked bool) bool {
	return (asked || settings.Fix) && facts.Assemble().Verdict == report.Regression && models.Writer != nil && settings.Target == nil
}

func tryFix(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models) {
	tryFixes(ctx, facts, w, models, true)
}
