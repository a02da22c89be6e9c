package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

func (r *runner) readDiff(ctx context.Context) error {
	if err := r.loadSettings(ctx); err != nil {
		return err
	}
	changes, err := r.openRepo.Changes(ctx, r.facts.Base, r.facts.Head)
	if err != nil {
		return err
	}
	r.progress(format.Count(len(changes), "file") + " changed")

	counts := func(path string) bool { return path != "" && !r.settings.Skip.MatchesPath(path) }
	switch {
	case r.AlsoIntent != "":
		return nil
	case len(changes) == 0 && len(r.settings.Endpoints.Always) == 0:
		return stopWith(report.Skipped, "head changes no file since the merge base")
	case len(changes) > 0 && !slices.ContainsFunc(changes, func(c git.Change) bool { return counts(c.OldPath) || counts(c.NewPath) }):
		return stopWith(report.Skipped, "every changed file is in `skip.paths`")
	default:
		return nil
	}
}
