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

// scope is a diff and the one service that it is read for.
type scope struct {
	git.Diff
	BaseService, HeadService config.Service
	Skip                     config.Skip
	// OtherDirs are the folders of the repository's other services. The service's own may be among them.
	OtherDirs []string
	// AllRoutes lists the routes even when the diff reaches none.
	AllRoutes bool
	// Deployed is set when something other than loadgate builds and starts the sides.
	Deployed bool
}

// survey is what selection needs to know.
type survey struct {
	Impact trace.Result
	Specs
}

// surveyDiff analyses the diff for one service and loads its documents. It fails only when git does.
func surveyDiff(ctx context.Context, in scope) (survey, error) {
	found, err := trace.Analyze(ctx, trace.Request{
		Diff: in.Diff,
		Dir:  in.HeadService.Dir, Ignore: in.Skip.MatchesPath, AllRoutes: in.AllRoutes,
		BaseCommands: commands(in.BaseService), HeadCommands: commands(in.HeadService), Deployed: in.Deployed,
	})
	if err != nil {
		return survey{}, err
	}
	specs, err := loadSpecs(ctx, in)
	if err != nil {
		return survey{}, err
	}
	result := survey{Impact: in.ownPart(found), Specs: specs}
	result.settleDocuments(in)
	return result, nil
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
func (r scope) others() []string {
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
func (r scope) ownPart(found trace.Result) trace.Result {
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
func (r *survey) settleDocuments(in scope) {
	parts := map[string]bool{}
	for _, spec := range []*openapi.Spec{r.Base, r.Head} {
		if spec != nil {
			for _, file := range spec.Files {
				parts[file] = true
			}
		}
	}
	for _, file := range r.Impact.Documents {
		if r.Head != nil && in.HeadService.OpenAPI == "" && !parts[file] && within(file, in.HeadService.Dir) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s changed, but %s is taken to be the service's document; set `openapi:` to choose another", file, r.Head.Source))
		}
	}
	for _, change := range in.Changes {
		for _, file := range []string{change.OldPath, change.NewPath} {
			if parts[file] && !in.Skip.MatchesPath(file) && !slices.Contains(r.Impact.Documents, file) {
				r.Impact.Documents = append(r.Impact.Documents, file)
			}
		}
	}
	r.Impact.Broad = slices.DeleteFunc(r.Impact.Broad, func(b trace.Broad) bool { return parts[b.File] })
	if r.Head != nil && r.Base != nil {
		r.Impact.Documents = slices.DeleteFunc(r.Impact.Documents, func(file string) bool { return !parts[file] })
	}
}
