package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/limits"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// proposeLimits has no trials for a regression that no limit explains, or a repository that cannot be read.
func proposeLimits(ctx context.Context, s *state.Service, c *change.Change) (none limits.Proposals) {
	if !slices.ContainsFunc(s.Regressed(), func(row measure.Measured) bool {
		return s.Counts.Of(row.Operation).Fault == nil && slices.Contains([]report.Class{report.Latency, report.Timeouts, report.Throttling, report.Errors}, row.Class)
	}) {
		return none
	}
	guard, guardErr := fixGuard(ctx, c, s.Name)
	changes, changesErr := c.Files(ctx)
	if guardErr != nil || changesErr != nil {
		return none
	}
	base, err := c.Repo.Tree(ctx, c.Base)
	if err != nil {
		return none
	}
	defer base.Close()
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return none
	}
	defer head.Close()
	return limits.Propose(limits.Search{
		Base: base, Head: head, Files: head.Files(), Changes: changes, Service: c.Unit(s.Name).Head, MayEdit: guard.AllowsNumbers,
		Cause: diagnosis.Kind(cmp.Or(s.Diagnosis, &report.Diagnosis{}).Kind), Users: s.Result.Method.Users,
	})
}

// tryLimits offers the first trial with which every endpoint passes or, failing that, the first that helped.
func tryLimits(ctx context.Context, s *state.Service, w *sides.Workspace, trials [][]limits.Edit, seed uint32) (best report.Fix, refusal error) {
	for _, edits := range trials {
		fix, err := tryEdits(ctx, s, w, edits, seed)
		switch {
		case err == nil && !slices.ContainsFunc(fix.Endpoints, func(e report.FixedEndpoint) bool { return e.Verdict == report.Regression }):
			return fix, nil
		case err == nil && !best.Offered():
			best = fix
		case err != nil && refusal == nil:
			refusal = fmt.Errorf("%s was tried at %d, and %w", format.Quote(edits[0].Name()), edits[0].To, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if best.Offered() {
		return best, nil
	}
	return best, refusal
}

// tryEdits builds head with the edits, since a build may compile or render them, and measures it as head was.
func tryEdits(ctx context.Context, s *state.Service, w *sides.Workspace, edits []limits.Edit, seed uint32) (fix report.Fix, err error) {
	commit, err := commitEdits(ctx, w.Change, edits)
	if err != nil {
		return fix, err
	}
	if fix.Patch, err = showablePatch(ctx, w.Change, commit, w.Redactor); err != nil {
		return fix, err
	}
	trial := w.WithHead(commit)
	defer trial.Close()
	pair := trial.Pair(s.Name)
	pair.Head.Env = maps.Clone(pair.Head.Env)
	for _, edit := range edits {
		setting := report.Setting{
			Location: report.Location{File: edit.File, Line: edit.Line},
			Name:     edit.Name(), From: strconv.Itoa(edit.Value), To: strconv.Itoa(edit.To), Variable: edit.Variable,
		}
		if fix.Settings = append(fix.Settings, setting); setting.Variable != "" {
			pair.Head.Env[setting.Variable] = setting.To
		}
		w.Progress(fmt.Sprintf("measuring head with %s at %s", w.Redactor.String(setting.Name), setting.To))
	}
	if err := pair.Up(ctx); err != nil {
		return fix, errors.New("with the patch, " + state.StopFor(err, w.Redactor).Reason)
	}
	if fix.Endpoints, err = measurePatched(ctx, s, pair, seed); err != nil {
		return fix, err
	}
	fix.Tested, err = runOwnTests(ctx, pair)
	return fix, err
}

func commitEdits(ctx context.Context, c *change.Change, edits []limits.Edit) (string, error) {
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return "", err
	}
	defer head.Close()
	files, err := limits.Apply(head, edits)
	if err != nil {
		return "", err
	}
	return c.Repo.CommitOnto(ctx, c.Head, "Proposed fix", files)
}
