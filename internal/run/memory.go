package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

const (
	// memoryPatience bounds the wait for a store that does not answer.
	memoryPatience = 15 * time.Second
	// maxLineage is how many commits back a terminal looks for earlier runs.
	maxLineage = 300
)

// history is the repository's memory, as one run uses it. With no store it does nothing.
type history struct {
	store             *memory.Store
	runID, repository string
	// pull is nil in a terminal.
	pull     *PullRequest
	redactor *redact.Redactor
}

// recall never changes the verdict: what it cannot read becomes a note.
func (h history) recall(ctx context.Context, facts *state.Run, c *change.Change, rep report.Report, embedder *llm.Embedder) {
	h.use(ctx, facts, "Earlier runs could not be recalled", func(ctx context.Context) error {
		run := h.describeRun(ctx, facts, c, rep)
		query := memory.Query{Origin: run.Origin, Commits: run.Commits, Signatures: memory.Signatures(run.Report, run.Files), Embedder: embedder}
		if len(query.Signatures) > 0 {
			query.Topic = memory.Topic(run.Report.Cause)
		}
		matches, err := h.store.Recall(ctx, query)
		if err != nil {
			return err
		}
		for _, m := range matches {
			precedent := m.Precedent()
			for i, lesson := range precedent.Lessons {
				precedent.Lessons[i].Text = h.redactor.String(lesson.Text)
			}
			facts.SeenBefore = append(facts.SeenBefore, precedent)
		}
		return h.findDrift(ctx, facts, c, run)
	})
}

// remember records the run. c is nil when its config could not be read.
func (h history) remember(ctx context.Context, facts *state.Run, c *change.Change, rep report.Report) {
	if facts.Base == "" {
		return
	}
	h.use(ctx, facts, "This run could not be remembered", func(ctx context.Context) error {
		return h.store.Record(ctx, h.describeRun(ctx, facts, c, rep))
	})
}

// rememberedNames holds what each source called the service in earlier runs, by the source's name.
func (h history) rememberedNames(ctx context.Context, facts *state.Run, s *state.Service) (names map[string]string) {
	h.use(ctx, facts, "Earlier runs could not be recalled", func(ctx context.Context) (err error) {
		names, err = h.store.Names(ctx, s.Name)
		return err
	})
	return names
}

func (h history) use(ctx context.Context, facts *state.Run, loss string, use func(context.Context) error) {
	if h.store == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, memoryPatience)
	defer cancel()
	switch err := use(ctx); {
	case err == nil:
	case h.pull != nil:
		// The error can name the server's database, which is not for a comment.
		facts.Note(loss + ", since the server's memory did not answer.")
	default:
		facts.Note(fmt.Sprintf("%s: %s.", loss, h.redactor.String(err.Error())))
	}
}

// describeRun leaves out what git cannot tell, since memory is of use without it.
func (h history) describeRun(ctx context.Context, facts *state.Run, c *change.Change, rep report.Report) memory.Run {
	run := memory.Run{ID: h.runID, Repository: h.repository, Origin: memory.Origin{Commit: facts.Head}, Report: rep, Names: map[string]map[string]string{}}
	run.Report.Cause = h.redactor.String(rep.Cause)
	if h.pull != nil {
		run.PullRequest, run.Fork = h.pull.Number, h.pull.Fork
	}
	for _, s := range facts.Services {
		if len(s.SourceNames) > 0 {
			run.Names[s.Name] = s.SourceNames
		}
	}
	if c == nil {
		return run
	}
	limits := c.Settings.Thresholds
	run.Threshold = memory.Threshold{Relative: limits.Latency, FloorMS: limits.Floor.Seconds() * 1000}
	if h.pull == nil {
		run.Commits, _ = c.Repo.Ancestors(ctx, facts.Head, facts.Base, maxLineage)
	}
	changes, err := c.Files(ctx)
	run.DiffKnown = err == nil
	for _, f := range changes {
		if file := cmp.Or(f.NewPath, f.OldPath); !trace.Inert(file) && !c.Settings.Skip.MatchesPath(file) {
			run.Files = append(run.Files, file)
		}
	}
	return run
}

// findDrift adds this run to the changes that its base already holds.
func (h history) findDrift(ctx context.Context, facts *state.Run, c *change.Change, run memory.Run) error {
	inBase, err := h.landedInBase(ctx, c)
	if err != nil {
		return err
	}
	for _, e := range run.Report.Endpoints {
		now, ok := memory.PointOf(e, run.Origin, run.Threshold)
		if !ok {
			continue
		}
		history, err := h.store.History(ctx, now.Endpoint)
		if err != nil {
			return err
		}
		points := slices.DeleteFunc(history.Points, func(p memory.Point) bool { return !inBase(p) })
		if drift := memory.FindDrift(append(points, now), len(run.Report.Endpoints)); drift != nil {
			facts.Drift = append(facts.Drift, *drift)
		}
	}
	return nil
}

// landedInBase tells the points that base holds from those of other branches.
func (h history) landedInBase(ctx context.Context, c *change.Change) (func(memory.Point) bool, error) {
	if pull := h.pull; pull != nil {
		return func(p memory.Point) bool { return p.Branch == pull.BaseBranch && p.PullRequest != pull.Number }, nil
	}
	ancestors, err := c.Repo.Ancestors(ctx, c.Base, "", maxLineage)
	if err == nil {
		err = h.store.Landed(ctx, ancestors)
	}
	return func(p memory.Point) bool { return p.Commit != c.Head && slices.Contains(ancestors, p.Commit) }, err
}
