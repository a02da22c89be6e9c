package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/diagnosis/runbook"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	// memoryPatience bounds the wait for a store that does not answer.
	memoryPatience = 15 * time.Second
	// maxLineage is how many commits back a terminal looks for earlier runs.
	maxLineage = 300
)

// memoryFacts is what the repository's past says of this run.
type memoryFacts struct {
	SeenBefore []report.Precedent `json:"seen_before,omitempty"`
	Runbooks   []report.Runbook   `json:"runbooks,omitempty"`
	Drift      []report.Drift     `json:"drift,omitempty"`
}

func (r *runner) addPast(rep *report.Report) {
	rep.SeenBefore, rep.Runbooks, rep.Drift = r.facts.SeenBefore, r.facts.Runbooks, r.facts.Drift
}

// recall never changes the verdict: what it cannot read becomes a note.
func (r *runner) recall(ctx context.Context, rep report.Report) {
	r.facts.memoryFacts = memoryFacts{}
	if len(rep.Endpoints) == 0 || r.loadSettings(ctx) != nil {
		return
	}
	if rep.Verdict == report.Regression {
		r.citeRunbooks(ctx, rep)
	}
	r.useMemory(ctx, "Earlier runs could not be recalled", func(ctx context.Context) error {
		run := r.describeRun(ctx, rep)
		matches, err := r.Memory.Recall(ctx, memory.Query{Origin: run.Origin, Commits: run.Commits, Signatures: memory.Signatures(run.Report, run.Files)})
		if err != nil {
			return err
		}
		for _, m := range matches {
			precedent := m.Precedent()
			for i, lesson := range precedent.Lessons {
				precedent.Lessons[i].Text = r.redactor.String(lesson.Text)
			}
			r.facts.SeenBefore = append(r.facts.SeenBefore, precedent)
		}
		return r.findDrift(ctx, run)
	})
}

func (r *runner) remember(ctx context.Context, rep report.Report) {
	if r.facts.Base == "" {
		return
	}
	r.useMemory(ctx, "This run could not be remembered", func(ctx context.Context) error {
		return r.Memory.Record(ctx, r.describeRun(ctx, rep))
	})
}

// rememberedNames holds what each source called the service in earlier runs, by the source's name.
func (r *runner) rememberedNames(ctx context.Context, s *subject) (names map[string]string) {
	r.useMemory(ctx, "Earlier runs could not be recalled", func(ctx context.Context) (err error) {
		names, err = r.Memory.Names(ctx, s.Name)
		return err
	})
	return names
}

func (r *runner) useMemory(ctx context.Context, loss string, use func(context.Context) error) {
	if r.Memory == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, memoryPatience)
	defer cancel()
	switch err := use(ctx); {
	case err == nil:
	case r.PullRequest != nil:
		// The error can name the server's database, which is not for a comment.
		r.facts.note(loss + ", since the server's memory did not answer.")
	default:
		r.facts.note(fmt.Sprintf("%s: %s.", loss, r.redactor.String(err.Error())))
	}
}

// describeRun leaves out what git cannot tell, since memory is of use without it.
func (r *runner) describeRun(ctx context.Context, rep report.Report) memory.Run {
	run := memory.Run{ID: r.RunID, Repository: r.Repository, Origin: memory.Origin{Commit: r.facts.Head}, Report: rep, Names: map[string]map[string]string{}}
	run.Report.Cause = r.redactor.String(rep.Cause)
	if r.PullRequest != nil {
		run.PullRequest, run.Fork = r.PullRequest.Number, r.PullRequest.Fork
	}
	for _, s := range r.facts.Subjects {
		if len(s.SourceNames) > 0 {
			run.Names[s.Name] = s.SourceNames
		}
	}
	if r.loadSettings(ctx) != nil {
		return run
	}
	limits := r.settings.Thresholds
	run.Threshold = memory.Threshold{Relative: limits.Latency, FloorMS: limits.Floor.Seconds() * 1000}
	if r.PullRequest == nil {
		run.Commits, _ = r.openRepo.Ancestors(ctx, r.facts.Head, r.facts.Base, maxLineage)
	}
	changes, err := r.openRepo.Changes(ctx, r.facts.Base, r.facts.Head)
	run.DiffKnown = err == nil
	for _, c := range changes {
		if file := cmp.Or(c.NewPath, c.OldPath); !trace.Inert(file) && !r.settings.Skip.MatchesPath(file) {
			run.Files = append(run.Files, file)
		}
	}
	return run
}

// findDrift adds this run to the changes that its base already holds.
func (r *runner) findDrift(ctx context.Context, run memory.Run) error {
	inBase, err := r.landedInBase(ctx)
	if err != nil {
		return err
	}
	for _, e := range run.Report.Endpoints {
		now, ok := memory.PointOf(e, run.Origin, run.Threshold)
		if !ok {
			continue
		}
		history, err := r.Memory.History(ctx, now.Endpoint)
		if err != nil {
			return err
		}
		points := slices.DeleteFunc(history.Points, func(p memory.Point) bool { return !inBase(p) })
		if drift := memory.FindDrift(append(points, now), len(run.Report.Endpoints)); drift != nil {
			r.facts.Drift = append(r.facts.Drift, *drift)
		}
	}
	return nil
}

// landedInBase tells the points that base holds from those of other branches.
func (r *runner) landedInBase(ctx context.Context) (func(memory.Point) bool, error) {
	if pull := r.PullRequest; pull != nil {
		return func(p memory.Point) bool { return p.Branch == pull.BaseBranch && p.PullRequest != pull.Number }, nil
	}
	ancestors, err := r.openRepo.Ancestors(ctx, r.facts.Base, "", maxLineage)
	if err == nil {
		err = r.Memory.Landed(ctx, ancestors)
	}
	return func(p memory.Point) bool { return p.Commit != r.facts.Head && slices.Contains(ancestors, p.Commit) }, err
}

// citeRunbooks reads the target branch, so that a pull request cannot write its own advice.
func (r *runner) citeRunbooks(ctx context.Context, rep report.Report) {
	var books []runbook.Runbook
	if tree, err := r.openRepo.Tree(ctx, r.facts.Tip); err != nil {
		r.facts.note("The repository's runbooks could not be read: " + format.Excerpt(r.redactor.String(err.Error())))
	} else {
		defer tree.Close()
		var warnings []string
		books, warnings = runbook.Load(tree, r.settings.Runbooks)
		for _, warning := range warnings {
			r.facts.note(r.redactor.String(warning))
		}
	}
	for _, book := range runbook.Cite(books, rep, time.Now()) {
		book.Title, book.Summary = r.redactor.String(book.Title), r.redactor.String(book.Summary)
		r.facts.Runbooks = append(r.facts.Runbooks, book)
	}
}
