package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// explainSkip lists the changed files of a run in which no service picked an endpoint.
func explainSkip(ctx context.Context, facts *state.Run, c *change.Change) {
	rep := facts.Assemble()
	if c == nil || facts.Stop != nil || rep.Verdict != report.Skipped || len(rep.LeftOut) > 0 {
		return
	}
	if changes, err := c.Files(ctx); err == nil {
		facts.Stop = skipUnserved(rep.Reason, changes, c.Settings.Skip)
	}
}

// skipUnserved groups the files by why the service does not use them.
func skipUnserved(reason string, changes []git.Change, skip config.Skip) *state.Stop {
	const mostNamed = 100
	var groups []report.Unserved
	for _, changed := range changes {
		file, why := cmp.Or(changed.NewPath, changed.OldPath), "No endpoint reaches what changed in these."
		if skip.MatchesPath(file) {
			why = "`skip.paths` matches these."
		} else if trace.Inert(file) {
			why = "These are docs, tests or settings of tools, which neither the service's commands nor its endpoints use."
		}
		at := slices.IndexFunc(groups, func(g report.Unserved) bool { return g.Why == why })
		if at < 0 {
			at, groups = len(groups), append(groups, report.Unserved{Why: why})
		}
		if group := &groups[at]; len(group.Files) < mostNamed {
			group.Files = append(group.Files, file)
		} else {
			group.More++
		}
	}
	return &state.Stop{Verdict: report.Skipped, Reason: reason, Unserved: groups}
}
