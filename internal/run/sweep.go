package run

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

const (
	sweepLookBack = 7 * 24 * time.Hour
	mostMerged    = 200
)

// sweep is a sweep's read_diff. Until then head stands on both sides, so the map is whole even when the
// older commit lacks an endpoint or does not build. From then on it is a run like any other.
func (d *Driver) sweep(ctx context.Context, facts *state.Run, past history) error {
	w := d.workspace
	if w.Change.Settings.Target != nil {
		return state.Stopf(report.Skipped, "a sweep needs a service that loadgate starts, and `%s` names a deployed `target`", config.FileName)
	}
	base, err := lookBack(ctx, facts, w.Change, d.options.Since)
	if err != nil {
		return err
	}
	sighting, unstarted := mapServices(ctx, facts, w)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	sighting.ID = d.options.RunID
	known := usage.Map{}.After(sighting)
	past.store = d.options.Memory
	past.use(ctx, facts, "The map could not be stored", func(ctx context.Context) error {
		stored, err := past.store.RecordSweep(ctx, sighting)
		if err == nil {
			known = stored
		}
		return err
	})
	facts.Uses, facts.Sweep.Retired = state.UsesOf(known.Edges), state.UsesOf(known.Retired)

	w.Close()
	d.workspace, facts.Base = nil, base
	switch {
	case unstarted != nil:
		return unstarted
	case base == facts.Head:
		return state.Stopf(report.Skipped, "the branch has gained nothing to compare with")
	}
	c, err := d.change(ctx, facts)
	if err != nil {
		return err
	}
	return readDiff(ctx, c, "", d.options.progress)
}

// lookBack finds the commit to compare with, and journals what has been merged since.
func lookBack(ctx context.Context, facts *state.Run, c *change.Change, since string) (base string, err error) {
	if since == "" {
		base, err = c.Repo.TipAt(ctx, c.Head, time.Now().Add(-sweepLookBack), config.FileName)
	} else if base, err = c.Repo.Resolve(ctx, since); err == nil {
		base, err = c.Repo.MergeBase(ctx, base, c.Head)
	}
	if err != nil {
		return "", err
	}
	landings, start, err := c.Repo.Landings(ctx, base, c.Head)
	facts.Sweep.Since, facts.Sweep.MoreMerged = start.At, max(len(landings)-mostMerged, 0)
	for _, l := range landings[:min(len(landings), mostMerged)] {
		facts.Sweep.Merged = append(facts.Sweep.Merged, report.Merge{PullRequest: l.PullRequest, Commit: l.Commit, Title: format.Excerpt(redact.New().String(l.Title))})
	}
	return base, err
}
