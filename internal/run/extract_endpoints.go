package run

import (
	"context"
	"strings"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// pickChanged picks the endpoints that the diff reaches, those that share a table or a service with
// them, and those that alsoIntent describes.
func pickChanged(ctx context.Context, facts *state.Run, w *sides.Workspace, alsoIntent string, known usage.Map) {
	pickEndpoints(ctx, facts, w, impact.Query{Intent: alsoIntent, Map: known})
	for _, s := range facts.Services {
		keepUses(facts, s, known.Of(s.Name))
	}
}

// parseIntent picks by the sentence alone. The routes in the code still serve where no spec does.
func parseIntent(ctx context.Context, facts *state.Run, w *sides.Workspace) error {
	pickEndpoints(ctx, facts, w, impact.Query{Intent: facts.Intent, IgnoreDiff: true})
	if len(facts.Nearest) > 0 {
		return state.Stopf(report.Error, "no operation matches %s; the nearest are `%s`", format.Quote(facts.Intent), strings.Join(facts.Nearest, "`, `"))
	}
	return nil
}

func selectEndpoints(ctx context.Context, w *sides.Workspace, query impact.Query) []impact.Selection {
	query.Settings = w.Change.Settings
	query.Specs = func(ctx context.Context, unit policy.Unit, inRepo impact.Specs) (base, head *openapi.Spec, err error) {
		return w.Pair(unit.Name).Specs(ctx, &inRepo)
	}
	return w.Change.Select(ctx, query)
}

func pickEndpoints(ctx context.Context, facts *state.Run, w *sides.Workspace, query impact.Query) {
	for _, chosen := range selectEndpoints(ctx, w, query) {
		s := &state.Service{Name: chosen.Unit.Name}
		facts.Services = append(facts.Services, s)
		facts.Note(chosen.Warnings...)
		facts.Note(chosen.Notes...)
		if s.Adopt(chosen.Result, chosen.Unit.Added); chosen.Err != nil {
			s.Stop = state.StopFor(chosen.Err, w.Redactor)
		}
		for _, e := range chosen.Nearest {
			facts.Nearest = append(facts.Nearest, e.String())
		}
		w.Progress(format.Count(len(chosen.Picks), "endpoint") + " picked")
	}
}
