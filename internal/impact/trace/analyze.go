package trace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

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
	// BaseCommands and HeadCommands are the shell commands that build, start and seed each side, run in Dir.
	BaseCommands, HeadCommands []string
	// Deployed is set when a pipeline that loadgate does not know builds and starts the sides.
	Deployed bool
}

// Analyze finds the routes that the diff reaches. What it cannot analyse becomes a Broad change, so
// it fails only when git does.
func Analyze(ctx context.Context, request Request) (Result, error) {
	a := &analysis{dir: strings.Trim(path.Clean("/"+request.Dir), "/"), deployed: request.Deployed, scanned: &scanned{byBlob: map[string]*fileFacts{}}}
	a.namings = sync.OnceValue(func() *namings { return a.head.indexNamings() })
	a.runByScripts = sync.OnceValue(a.followNamedScripts)
	var group errgroup.Group
	group.Go(func() (err error) {
		a.base, err = a.openCommit(ctx, request.Repo, request.Base, request.BaseCommands)
		return err
	})
	group.Go(func() (err error) {
		a.head, err = a.openCommit(ctx, request.Repo, request.Head, request.HeadCommands)
		return err
	})
	err := group.Wait()
	defer a.base.close()
	defer a.head.close()
	if err != nil {
		return Result{}, err
	}
	for _, change := range request.Changes {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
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
	readers   []reader
	// launched are the broad changes that the service's commands reach, in whichever project they lie.
	launched           []Broad
	deployed, migrates bool

	scanned *scanned
	// namings and runByScripts are about head, and are worked out on first use.
	namings      func() *namings
	runByScripts func() map[string]bool
}

func (a *analysis) run(ctx context.Context, allRoutes bool) error {
	var untouched []*graph.Language
	for _, language := range languages {
		if !a.base.hasEdits(language) && !a.head.hasEdits(language) {
			untouched = append(untouched, language)
		} else if err := a.study(ctx, language); err != nil {
			return err
		}
	}
	// The other languages matter only when their routes may have to be picked.
	if !allRoutes && len(a.data)+len(a.documents)+len(a.broad)+len(a.launched)+len(a.readers) == 0 && !slices.ContainsFunc(a.models, (*model).lacksRoutes) {
		return nil
	}
	for _, language := range untouched {
		if err := a.study(ctx, language); err != nil {
			return err
		}
	}
	a.followData()
	a.followReaders()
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
	v.hits, v.walked = append(v.hits, hits...), append(v.walked, changes...)
	a.reportUnseen(v, changes)
	for _, sweep := range sweeps {
		a.broad = append(a.broad, Broad(sweep))
	}
}

func (a *analysis) reportMigrations(m *model) {
	for _, change := range slices.Concat(m.head.changes, m.base.changes) {
		if isMigration(change.File) && !a.foreign(change.File) {
			a.broad, a.migrates = append(a.broad, Broad{change.File, "is a database migration"}), true
		}
	}
}

func (a *analysis) finish() Result {
	result := Result{Documents: a.documents, Reached: a.ranked(), Migrates: a.migrates}
	for _, m := range a.models {
		result.Base = append(result.Base, routesOf(m.base.graph)...)
		result.Head = append(result.Head, routesOf(m.head.graph)...)
		for _, change := range slices.Concat(m.base.walked, m.head.walked) {
			if !m.lacksRoutes() && !a.foreign(change.File) {
				result.ChangedCode = change.File
			}
		}
	}
	if len(result.Base)+len(result.Head) == 0 {
		a.reportUnknownFramework()
	}
	result.Broad = slices.Concat(a.launched, a.withoutBrowserCode(a.broad, result.Head))
	for _, launched := range a.launched {
		result.Launched = append(result.Launched, launched.File)
	}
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
		for _, change := range slices.Concat(m.base.walked, m.head.walked) {
			what := "is "
			if change.File != change.Def.File {
				what = "is named by "
			}
			a.broad = append(a.broad, Broad{change.File, what + m.language.Name + " in a service where no route of a known framework was found"})
		}
	}
}
