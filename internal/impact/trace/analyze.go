package trace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// Request names a diff.
type Request struct {
	git.Diff
	// Dir, if set, keeps only the routes declared under it.
	Dir string
	// Ignore, if set, names files whose changes do not count.
	Ignore func(path string) bool
	// AllRoutes lists the routes even when the diff reaches none, for a caller that picks some itself.
	AllRoutes bool
}

// Analyze finds the routes that the diff reaches. What it cannot analyse becomes a Broad change, so
// it fails only when git does.
func Analyze(ctx context.Context, request Request) (Result, error) {
	a := &analysis{dir: strings.Trim(path.Clean("/"+request.Dir), "/")}
	var group errgroup.Group
	group.Go(func() (err error) { a.base, err = openCommit(ctx, request.Repo, request.Base); return err })
	group.Go(func() (err error) { a.head, err = openCommit(ctx, request.Repo, request.Head); return err })
	err := group.Wait()
	defer a.base.close()
	defer a.head.close()
	if err != nil {
		return Result{}, err
	}
	for _, change := range request.Changes {
		a.triage(change, request.Ignore)
	}
	if err := a.run(ctx, request.AllRoutes); err != nil {
		return Result{}, err
	}
	return a.finish(), ctx.Err()
}

// analysis is the state of one call to Analyze.
type analysis struct {
	dir        string
	base, head *commit
	// data are the changed files that are neither source nor known to reach everything.
	data      []edit
	documents []string
	broad     []Broad
	warnings  []string
	models    []*model
}

func (a *analysis) run(ctx context.Context, allRoutes bool) error {
	var untouched []*graph.Language
	for _, language := range languages {
		if !a.base.edited(language) && !a.head.edited(language) {
			untouched = append(untouched, language)
		} else if err := a.study(ctx, language); err != nil {
			return err
		}
	}
	// The other languages matter only when their routes may have to be picked.
	if !allRoutes && len(a.data)+len(a.documents)+len(a.broad) == 0 && !slices.ContainsFunc(a.models, (*model).lacksRoutes) {
		return nil
	}
	for _, language := range untouched {
		if err := a.study(ctx, language); err != nil {
			return err
		}
	}
	a.followData()
	return nil
}

func (a *analysis) study(ctx context.Context, language *graph.Language) error {
	m, err := a.build(ctx, language)
	if err != nil {
		return err
	}
	a.models = append(a.models, m)
	m.compare()
	a.walk(m.base, m.base.changes)
	a.walk(m.head, m.head.changes)
	a.compareRoutes(m)
	a.reportMigrations(m)
	a.reportUnread(m)
	return nil
}

func (a *analysis) walk(v *version, changes []graph.Change) {
	if len(changes) == 0 {
		return
	}
	hits, sweeps := v.graph.Walk(changes)
	v.hits = append(v.hits, hits...)
	for _, sweep := range sweeps {
		a.broad = append(a.broad, Broad(sweep))
	}
}

func (a *analysis) reportMigrations(m *model) {
	for _, change := range slices.Concat(m.head.changes, m.base.changes) {
		if isMigration(change.File) && !a.foreign(change.File) {
			a.broad = append(a.broad, Broad{change.File, "is a database migration"})
		}
	}
}

func (a *analysis) finish() Result {
	result := Result{Documents: a.documents, Reached: a.ranked()}
	for _, m := range a.models {
		result.Base = append(result.Base, routesOf(m.base.graph)...)
		result.Head = append(result.Head, routesOf(m.head.graph)...)
	}
	if len(result.Base)+len(result.Head) == 0 {
		a.reportUnknownFramework()
	}
	result.Broad = a.withoutBrowserCode(a.broad, result.Head)
	// Of a file's reasons the last is kept: head's before base's, and the plainest of those.
	slices.Reverse(result.Broad)
	slices.SortStableFunc(result.Broad, func(a, b Broad) int { return cmp.Compare(a.File, b.File) })
	result.Broad = slices.CompactFunc(result.Broad, func(a, b Broad) bool { return a.File == b.File })
	slices.Sort(a.warnings)
	result.Warnings = slices.Compact(a.warnings)
	return result
}

func (a *analysis) reportUnknownFramework() {
	for _, m := range a.models {
		for _, change := range slices.Concat(m.base.changes, m.head.changes) {
			a.broad = append(a.broad, Broad{change.File, "is " + m.language.Name + " in a service where no route of a known framework was found"})
		}
	}
}
