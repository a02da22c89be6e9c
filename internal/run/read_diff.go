package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// readDiff skips a change that leaves nothing to test. With a sentence to test, none is skipped.
func readDiff(ctx context.Context, c *change.Change, alsoIntent string, progress func(string)) error {
	changes, err := c.Files(ctx)
	if err != nil {
		return err
	}
	progress(format.Count(len(changes), "file") + " changed")

	counts := func(path string) bool { return path != "" && !c.Settings.Skip.MatchesPath(path) }
	switch {
	case alsoIntent != "":
		return nil
	case len(changes) == 0 && len(c.Settings.Endpoints.Always) == 0:
		return state.Stopf(report.Skipped, "head changes no file since the merge base")
	case len(changes) > 0 && !slices.ContainsFunc(changes, func(f git.Change) bool { return counts(f.OldPath) || counts(f.NewPath) }):
		return skipUnserved("every changed file is in `skip.paths`", changes, c.Settings.Skip)
	default:
		return nil
	}
}
