package impact

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// Query asks which endpoints of a repository's services to test.
type Query struct {
	// Diff runs from the merge base to head.
	Diff     git.Diff
	Settings *policy.Settings
	// Intent is a sentence that adds the operations which it describes.
	Intent string
	// IgnoreDiff picks by Intent and endpoints.always alone.
	IgnoreDiff bool
	// All picks every endpoint.
	All bool
	// Map adds the endpoints that share a table or a service with those that the diff reaches.
	Map usage.Map
	// Specs, if set, has the last word on a service's OpenAPI documents, so that a run can ask the live
	// sides for them. It is called only when something may be picked.
	Specs func(ctx context.Context, unit policy.Unit, inRepo Specs) (base, head *openapi.Spec, err error)
}

// Selection is the answer for one service.
type Selection struct {
	Unit policy.Unit
	Result
	// InRepo holds the documents that the commits have.
	InRepo Specs
	// Warnings are about the code and the documents.
	Warnings []string
	// Err is set when git or Query.Specs failed for this service.
	Err error
}

// Select picks the endpoints of each service, in the order of Settings.Units.
func Select(ctx context.Context, query Query) []Selection {
	selections := make([]Selection, len(query.Settings.Units))
	results := make([]Result, len(selections))
	for i, unit := range query.Settings.Units {
		selections[i] = SelectFor(ctx, unit, query)
		results[i] = selections[i].Result
	}
	for i, result := range Reconcile(results) {
		selections[i].Result = result
	}
	return selections
}

// SelectFor is Select for one service, with no regard to what the others know.
func SelectFor(ctx context.Context, unit policy.Unit, q Query) Selection {
	in := Input{Rules: q.Settings.Endpoints, Intent: q.Intent, All: q.All, Uses: q.Map.Of(unit.Name)}
	request := q.scope(unit)
	request.AllRoutes = in.PicksBeyondDiff()
	if q.IgnoreDiff {
		request.Changes, request.AllRoutes = nil, true
	}
	found, err := surveyDiff(ctx, request)
	if err != nil {
		return Selection{Unit: unit, Err: err}
	}
	if q.IgnoreDiff {
		found.Impact.Reached, found.Impact.Broad = nil, nil
	}
	in.Impact, in.Base, in.Head = found.Impact, found.Base, found.Head
	s := Selection{Unit: unit, Result: Choose(in), InRepo: found.Specs, Warnings: slices.Concat(found.Impact.Warnings, found.Warnings)}

	// A document that only the live service has may list operations that the trace does not know.
	mayPickServed := found.Head == nil && (len(found.Impact.Documents) > 0 || found.Impact.ChangedCode != "")
	if q.Specs == nil || len(s.Picks) == 0 && !s.NothingToPick && !in.PicksBeyondDiff() && !mayPickServed {
		return s.withListed(ctx, q, in)
	}
	if in.Base, in.Head, s.Err = q.Specs(ctx, unit, found.Specs); s.Err != nil {
		s.Result = Result{}
	} else if in.Base != found.Base || in.Head != found.Head {
		s.Result = Choose(in)
	}
	return s.withListed(ctx, q, in)
}

// LoadSpecs reads a service's OpenAPI documents from the two commits. It does not need Diff.Changes.
func LoadSpecs(ctx context.Context, diff git.Diff, settings *policy.Settings, unit policy.Unit) (Specs, error) {
	return loadSpecs(ctx, Query{Diff: diff, Settings: settings}.scope(unit))
}

func (q Query) scope(unit policy.Unit) scope {
	return scope{
		Diff:        q.Diff,
		BaseService: unit.Base, HeadService: unit.Head, Skip: q.Settings.Skip, OtherDirs: q.Settings.Dirs(),
		Deployed: q.Settings.Target != nil,
	}
}
