package impact

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Request names a diff and a service.
type Request struct {
	Repo *git.Repo
	// Base is the merge base.
	Base, Head string
	// Changes is the diff from Base to Head.
	Changes                  []git.Change
	BaseService, HeadService config.Service
	Skip                     config.Skip
	// OtherDirs are the folders of the repository's other services. The service's own may be among them.
	OtherDirs []string
	// AllRoutes lists the routes even when the diff reaches none.
	AllRoutes bool
	// Deployed is set when something other than loadgate builds and starts the sides.
	Deployed bool
}

// Survey is what selection needs to know.
type Survey struct {
	Impact trace.Result
	Specs
}

// SurveyDiff analyses the diff for one service and loads its documents. It fails only when git does.
func SurveyDiff(ctx context.Context, request Request) (Survey, error) {
	if request.Changes == nil {
		diff, err := request.Repo.Diff(ctx, request.Base, request.Head)
		if err != nil {
			return Survey{}, err
		}
		request.Changes = diff.Changes
	}
	found, err := trace.Analyze(ctx, trace.Request{
		Diff: git.Diff{Repo: request.Repo, Base: request.Base, Head: request.Head, Changes: request.Changes},
		Dir:  request.HeadService.Dir, Ignore: request.Skip.MatchesPath, AllRoutes: request.AllRoutes,
		BaseCommands: commands(request.BaseService), HeadCommands: commands(request.HeadService), Deployed: request.Deployed,
	})
	if err != nil {
		return Survey{}, err
	}
	specs, err := loadSpecs(ctx, request)
	if err != nil {
		return Survey{}, err
	}
	result := Survey{Impact: request.ownPart(found), Specs: specs}
	result.settleDocuments(request)
	return result, nil
}

// SurveyRoutes is SurveyDiff for a caller that goes by something other than the diff: it lists each side's
// routes, and nothing as reached.
func SurveyRoutes(ctx context.Context, request Request) (Survey, error) {
	request.AllRoutes = true
	result, err := SurveyDiff(ctx, request)
	result.Impact = trace.Result{Base: result.Impact.Base, Head: result.Impact.Head}
	return result, err
}

// SurveySpecs loads the documents alone, and leaves Impact empty.
func SurveySpecs(ctx context.Context, request Request) (Survey, error) {
	specs, err := loadSpecs(ctx, request)
	return Survey{Specs: specs}, err
}

// commands lists what loadgate runs for a side. The values of its variables may name files too.
func commands(service config.Service) []string {
	all := slices.AppendSeq([]string{service.Build, service.Start, service.Seed}, maps.Values(service.Env))
	for _, need := range service.Needs {
		all = append(all, need.Command)
	}
	return all
}

// others lists the folders that are another service's alone. A folder that holds this service's too,
// such as the root, may hold what they share.
func (r Request) others() []string {
	var dirs []string
	for _, dir := range r.OtherDirs {
		if !within(path.Clean(r.HeadService.Dir), dir) && !within(path.Clean(r.BaseService.Dir), dir) {
			dirs = append(dirs, path.Clean(dir))
		}
	}
	return dirs
}

func within(file, dir string) bool {
	dir = path.Clean(dir)
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// ownPart drops what belongs to other services. A chain from their code to this one's routes stays.
func (r Request) ownPart(found trace.Result) trace.Result {
	others := r.others()
	foreign := func(file string) bool {
		return slices.ContainsFunc(others, func(dir string) bool { return within(file, dir) })
	}
	slices.Sort(found.Launched)
	found.Broad = slices.DeleteFunc(found.Broad, func(b trace.Broad) bool {
		_, launched := slices.BinarySearch(found.Launched, b.File)
		return foreign(b.File) && !launched
	})
	if foreign(found.ChangedCode) {
		found.ChangedCode = ""
	}
	found.Reached = slices.DeleteFunc(found.Reached, func(r trace.Reach) bool { return foreign(r.File) })
	found.Base = slices.DeleteFunc(found.Base, func(r trace.Route) bool { return foreign(r.File) })
	found.Head = slices.DeleteFunc(found.Head, func(r trace.Route) bool { return foreign(r.File) })
	found.Documents = slices.DeleteFunc(found.Documents, foreign)
	return found
}

// settleDocuments replaces the analysis's guess at which changed files make up the document with
// the files that were really read.
func (r *Survey) settleDocuments(request Request) {
	parts := map[string]bool{}
	for _, spec := range []*openapi.Spec{r.Base, r.Head} {
		if spec != nil {
			for _, file := range spec.Files {
				parts[file] = true
			}
		}
	}
	for _, file := range r.Impact.Documents {
		if r.Head != nil && request.HeadService.OpenAPI == "" && !parts[file] && within(file, request.HeadService.Dir) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s changed, but %s is taken to be the service's document; set `openapi:` to choose another", file, r.Head.Source))
		}
	}
	for _, change := range request.Changes {
		for _, file := range []string{change.OldPath, change.NewPath} {
			if parts[file] && !request.Skip.MatchesPath(file) && !slices.Contains(r.Impact.Documents, file) {
				r.Impact.Documents = append(r.Impact.Documents, file)
			}
		}
	}
	r.Impact.Broad = slices.DeleteFunc(r.Impact.Broad, func(b trace.Broad) bool { return parts[b.File] })
	if r.Head != nil && r.Base != nil {
		r.Impact.Documents = slices.DeleteFunc(r.Impact.Documents, func(file string) bool { return !parts[file] })
	}
}
