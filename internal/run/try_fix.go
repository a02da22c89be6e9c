package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/report"
)

// fixable reports whether try_fix is to run. Where a fix was asked for and none can be tried, the
// report says why.
func (r *runner) fixable(ctx context.Context) bool {
	if r.assemble().Verdict != report.Regression || r.loadSettings(ctx) != nil || !r.Fix && !r.settings.Fix {
		return false
	}
	switch {
	case r.Integrations.Models.Writer == nil:
		r.facts.Fix = &report.Fix{Refusal: "a model proposes it, and none is configured; set `LOADGATE_MODEL_URL` and `LOADGATE_MODEL`"}
	case r.settings.Target != nil:
		r.facts.Fix = &report.Fix{Refusal: "deployed sides cannot be patched, so none could be measured"}
	}
	return r.facts.Fix == nil
}

// tryFix never changes the verdict. Of what the model says, only a patch that helped is kept.
func (r *runner) tryFix(ctx context.Context) {
	r.learnSecrets(ctx)
	fix, err := r.measuredFix(ctx)
	if err != nil {
		fix = report.Fix{Refusal: r.redactor.String(err.Error())}
	}
	r.facts.Fix = &fix
}

func (r *runner) measuredFix(ctx context.Context) (report.Fix, error) {
	if err := r.loadSettings(ctx); err != nil {
		return report.Fix{}, err
	}
	regression := r.assemble()
	s := r.facts.Subjects[slices.IndexFunc(r.facts.Subjects, func(s *subject) bool { return s.Name == regression.Endpoints[0].Service })]
	commit, err := r.propose(ctx, s, regression)
	if err != nil {
		return report.Fix{}, err
	}
	text, err := r.showablePatch(ctx, commit)
	if err != nil {
		return report.Fix{}, err
	}
	fix, err := r.tryPatched(ctx, s, commit)
	fix.Patch = text
	return fix, err
}

// propose asks the model for a patch, and returns the commit that it makes of head. A patch that
// does not apply gets a second try.
func (r *runner) propose(ctx context.Context, s *subject, regression report.Report) (commit string, err error) {
	head, err := r.openRepo.Tree(ctx, r.facts.Head)
	if err != nil {
		return "", err
	}
	defer head.Close()
	guard, err := r.guard(ctx, s)
	if err != nil {
		return "", err
	}
	question, err := fix.Question(ctx, r.openRepo, head, regression, guard)
	if err != nil {
		return "", err
	}

	r.progress("asking the model for a patch")
	prompt := llm.Prompt{System: fix.Instructions, User: r.redactor.String(question)}
	for retried := false; ; retried = true {
		answer, err := r.Integrations.Models.Writer.Complete(ctx, prompt)
		if err != nil {
			return "", err
		}
		files, err := applyAnswer(head, answer, guard)
		if err == nil {
			return r.openRepo.CommitOnto(ctx, r.facts.Head, "Proposed fix", files)
		}
		if retried || errors.Is(err, fix.ErrForbidden) {
			return "", fmt.Errorf("the model's patch was refused, since %w", err)
		}
		prompt.User += fmt.Sprintf("\nYour last answer was refused, since %v. Answer again.", err)
	}
}

func applyAnswer(head fs.FS, answer string, guard fix.Guard) (map[string][]byte, error) {
	edits, err := fix.Parse(answer)
	if err != nil {
		return nil, err
	}
	return fix.Apply(head, edits, guard)
}

// guard protects every service's spec and scripts, since they may lie outside its folder.
func (r *runner) guard(ctx context.Context, s *subject) (fix.Guard, error) {
	guard := fix.Guard{Harness: []string{r.settings.Script}}
	for _, u := range r.settings.Units {
		found, err := impact.SurveySpecs(ctx, r.stage(u.Name).surveyRequest())
		if err != nil {
			return guard, err
		}
		if found.Head != nil {
			guard.Specs = append(guard.Specs, found.Head.Files...)
		}
		if u.Name == s.Name {
			guard.Dir = u.Head.Dir
		} else {
			guard.OtherDirs = append(guard.OtherDirs, u.Head.Dir)
		}
		// A program that seeds when given a flag is still the service.
		started := pathsIn(u.Head.Dir, u.Head.Start)
		named := pathsIn(u.Head.Dir, u.Head.Seed, u.Head.Test, u.Base.Test)
		guard.Harness = append(guard.Harness, slices.DeleteFunc(named, func(file string) bool { return slices.Contains(started, file) })...)
	}
	return guard, nil
}

// pathsIn reads each word of the commands as a path from the folder that they run in.
func pathsIn(dir string, commands ...string) []string {
	words := strings.FieldsFunc(strings.Join(commands, " "), func(c rune) bool { return strings.ContainsRune(" \t\n;&|<>()='\"", c) })
	for i, word := range words {
		words[i] = path.Join(dir, word)
	}
	return words
}

// showablePatch is the patch with as much context as holds no secret. Redacted, it would not apply.
func (r *runner) showablePatch(ctx context.Context, commit string) (string, error) {
	for _, around := range []int{3, 1} {
		text, err := r.openRepo.Patch(ctx, r.facts.Head, commit, around)
		if err != nil || r.redactor.String(text) == text && !strings.Contains(text, "[redacted]") {
			return text, err
		}
	}
	return "", errors.New("the model's patch was refused, since it holds or borders on what looks like a credential")
}
