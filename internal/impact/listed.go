package impact

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/lang/untraced"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/recorded"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// withListed says which endpoints exist where neither a document nor the trace does. The config's recorded
// traffic serves, or else the routes that can be read from the text of a language with no tracer.
func (s Selection) withListed(ctx context.Context, q Query, in Input) Selection {
	if s.Err != nil {
		return s
	}
	requests, err := q.Settings.Recorded(ctx, q.Diff.Repo)
	if err != nil {
		s.Result, s.Err = Result{}, err
	}
	if err != nil || in.Head != nil || len(in.Impact.Head) > 0 {
		return s
	}
	base := recorded.Endpoints(requests)
	head := base
	if len(requests) == 0 {
		base, head = routesInText(ctx, q.Diff.Repo, q.Diff.Base, s.Unit.Base.Dir), routesInText(ctx, q.Diff.Repo, q.Diff.Head, s.Unit.Head.Dir)
	}
	if len(head) == 0 {
		return s
	}
	in.Base, in.Head = openapi.Listing(base), openapi.Listing(head)
	if s.Result = Choose(in); len(requests) == 0 && len(s.Picks) > 0 {
		s.Notes = append(s.Notes, "The routes were read from the look of the code, so one that is declared in an unusual way is not tested. An OpenAPI document would list them all.")
	}
	chosen := chooser{Input: in}
	s.Routes = slices.DeleteFunc(slices.Clone(head), func(e endpoint.Endpoint) bool {
		_, never := chosen.never(e)
		return never || !slices.Contains(base, e)
	})
	return s
}

// routesInText finds none in a commit that cannot be read, and the run is then inconclusive.
func routesInText(ctx context.Context, repo *git.Repo, commit, dir string) []endpoint.Endpoint {
	const largest = 1 << 20
	tree, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil
	}
	defer tree.Close()
	var files []string
	for _, file := range tree.Files() {
		if name, inside := strings.CutPrefix(file.Path, path.Clean(dir)+"/"); (inside || path.Clean(dir) == ".") && file.Size <= largest {
			files = append(files, name)
		}
	}
	return untraced.Routes(ctx, files, func(name string) string {
		data, _ := tree.ReadFile(path.Join(dir, name))
		data, _ = textfile.Decode(data)
		return string(data)
	})
}
