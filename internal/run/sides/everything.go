package sides

import (
	"context"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// Everything picks all of the service's endpoints, whatever changed. With askSides, a spec that only the
// live service has counts too.
func (p *Pair) Everything(ctx context.Context, askSides bool) impact.Selection {
	everything, err := endpoint.ParsePattern("* /**")
	if err != nil {
		return impact.Selection{Err: err}
	}
	settings := *p.Change.Settings
	settings.Endpoints.Always = append([]endpoint.Pattern{everything}, settings.Endpoints.Always...)
	query := impact.Query{Diff: git.Diff{Repo: p.Change.Repo, Base: p.Change.Base, Head: p.Change.Head}, Settings: &settings, IgnoreDiff: true}
	if askSides {
		query.Specs = func(ctx context.Context, _ policy.Unit, inRepo impact.Specs) (base, head *openapi.Spec, err error) {
			return p.Specs(ctx, &inRepo)
		}
	}
	return impact.SelectFor(ctx, p.Unit, query)
}
