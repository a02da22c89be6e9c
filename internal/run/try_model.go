package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// tryModel keeps nothing of what the model says but a patch that helped.
func tryModel(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models) (report.Fix, error) {
	regression := facts.Assemble()
	s := facts.Worst(regression)
	w.Progress("asking the model for a patch")
	commit, err := propose(ctx, w.Change, s.Name, regression, models, w.Redactor)
	if err != nil {
		return report.Fix{}, err
	}
	text, err := showablePatch(ctx, w.Change, commit, w.Redactor)
	if err != nil {
		return report.Fix{}, err
	}
	measured, err := tryPatched(ctx, s, w, commit, facts.Seed)
	measured.Patch = text
	return measured, err
}

// propose asks the model for a patch, and returns the commit that it makes of head. A patch that
// does not apply gets a second try.
func propose(ctx context.Context, c *change.Change, service string, regression report.Report, models llm.Models, redactor *redact.Redactor) (commit string, err error) {
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return "", err
	}
	defer head.Close()
	guard, err := fixGuard(ctx, c, service)
	if err != nil {
		return "", err
	}
	diff, err := c.Diff(ctx)
	if err != nil {
		return "", err
	}
	question, err := fix.Question(ctx, diff, head, regression, guard)
	if err != nil {
		return "", err
	}

	prompt := llm.Prompt{System: fix.Instructions, User: redactor.String(question)}
	for retried := false; ; retried = true {
		answer, err := models.Writer.Complete(ctx, prompt)
		if err != nil {
			return "", err
		}
		files, err := applyAnswer(head, answer, guard)
		if err == nil {
			return c.Repo.CommitOnto(ctx, c.Head, "Proposed fix", files)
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

// fixGuard protects every service's spec and scripts, since they may lie outside its folder.
func fixGuard(ctx context.Context, c *change.Change, service string) (fix.Guard, error) {
	guard := fix.Guard{Harness: []string{c.Settings.Script}}
	for _, u := range c.Settings.Units {
		found, err := c.Specs(ctx, u)
		if err != nil {
			return guard, err
		}
		if found.Head != nil {
			guard.Specs = append(guard.Specs, found.Head.Files...)
		}
		if u.Name == service {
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
func showablePatch(ctx context.Context, c *change.Change, commit string, redactor *redact.Redactor) (string, error) {
	for _, around := range []int{3, 1} {
		text, err := c.Repo.Patch(ctx, c.Head, commit, around)
		if err != nil || redactor.String(text) == text && !strings.Contains(text, "[redacted]") {
			return text, err
		}
	}
	return "", errors.New("the patch was refused, since it holds or borders on what looks like a credential")
}
