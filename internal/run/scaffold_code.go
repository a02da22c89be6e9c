package run

import (
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
)

// reachedCode reads the source that each pick runs on its way to the change. Only reads have a use for it.
func reachedCode(ctx context.Context, c *change.Change, picks []state.Pick) ([]request.Code, error) {
	base, err := c.Repo.Tree(ctx, c.Base)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return nil, err
	}
	defer head.Close()

	onBase, onHead := sourceFiles(base), sourceFiles(head)
	code := make([]request.Code, len(picks))
	for i, pick := range picks {
		if !pick.Safe() && pick.Method != endpoint.Any {
			continue
		}
		var reached, before []string
		for j, span := range pick.Reached {
			reached = append(reached, linesOf(span, onHead)...)
			if !slices.ContainsFunc(pick.Reached[:j], func(earlier trace.Span) bool { return earlier.File == span.File }) {
				before = append(before, onBase(span.File))
			}
		}
		code[i] = request.NewCode(strings.Join(reached, "\n"), before...)
	}
	return code, ctx.Err()
}

func linesOf(span trace.Span, text func(file string) string) []string {
	lines := strings.Split(text(span.File), "\n")
	last := min(span.Last, len(lines))
	return lines[min(max(span.First-1, 0), last):last]
}

// sourceFiles reads each file once. One that a side lacks is empty.
func sourceFiles(tree *git.Tree) func(file string) string {
	known := map[string]string{}
	return func(file string) string {
		if _, read := known[file]; !read {
			text, _ := tree.ReadFile(file)
			known[file] = string(text)
		}
		return known[file]
	}
}
