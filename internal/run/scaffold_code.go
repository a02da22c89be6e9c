package run

import (
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/source"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
)

// readCode adds what the source says to the input: the picks with the code that they run, and the bodies of
// the writes that no spec describes.
func readCode(ctx context.Context, c *change.Change, s *state.Service, input *traffic.Input) error {
	base, err := c.Repo.Tree(ctx, c.Base)
	if err != nil {
		return err
	}
	defer base.Close()
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return err
	}
	defer head.Close()

	byBlob := map[string]string{}
	onBase, onHead := sourceFiles(base, byBlob), sourceFiles(head, byBlob)
	for _, p := range s.Picks {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: p.Endpoint, New: p.New, Requested: p.Requested, Broad: p.Broad, Code: reachedCode(p, onBase, onHead)})
	}
	if len(s.Handlers) > 0 {
		input.Bodies = map[string]source.Body{}
		baseTypes, headTypes := source.NewReader(base.Files(), onBase), source.NewReader(head.Files(), onHead)
		for _, h := range s.Handlers {
			if ctx.Err() == nil {
				input.Bodies[h.Key()] = request.BodyOnBothSides(baseTypes.Body(h.Base), headTypes.Body(h.Head))
			}
		}
	}
	return ctx.Err()
}

// reachedCode is the source that a pick runs on its way to the change. Only reads have a use for it.
func reachedCode(pick state.Pick, onBase, onHead func(file string) string) request.Code {
	if !pick.Safe() && pick.Method != endpoint.Any {
		return request.Code{}
	}
	var reached, before []string
	for i, span := range pick.Reached {
		reached = append(reached, source.Lines(onHead(span.File), span))
		if !slices.ContainsFunc(pick.Reached[:i], func(earlier trace.Span) bool { return earlier.File == span.File }) {
			before = append(before, onBase(span.File))
		}
	}
	return request.NewCode(strings.Join(reached, "\n"), before...)
}

// sourceFiles reads each content once, whichever side has it. A file that a side lacks is empty.
func sourceFiles(tree *git.Tree, byBlob map[string]string) func(file string) string {
	blobs := map[string]string{}
	for _, file := range tree.Files() {
		blobs[file.Path] = file.Blob
	}
	return func(file string) string {
		blob := blobs[file]
		if _, read := byBlob[blob]; !read && blob != "" {
			text, _ := tree.ReadFile(file)
			byBlob[blob] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		return byBlob[blob]
	}
}
