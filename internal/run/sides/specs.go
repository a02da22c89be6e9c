package sides

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Specs returns each side's OpenAPI document, or nil where it has none. The sides are started when
// the repository does not hold head's. inRepo is nil unless the caller has read the commits' already.
func (p *Pair) Specs(ctx context.Context, inRepo *impact.Specs) (base, head *openapi.Spec, err error) {
	if p.hasSpecs {
		return p.BaseSpec, p.HeadSpec, nil
	}
	if inRepo == nil {
		found, err := p.Change.Specs(ctx, p.Unit)
		if err != nil {
			return nil, nil, err
		}
		inRepo = &found
	}
	if inRepo.SpecErr != nil {
		return nil, nil, inRepo.SpecErr
	}
	if base, head = inRepo.Base, inRepo.Head; head == nil {
		if base, head, err = p.servedSpecs(ctx, base); err != nil {
			return nil, nil, err
		}
	}
	p.hasSpecs, p.BaseSpec, p.HeadSpec = true, base, head
	return base, head, nil
}

func (p *Pair) servedSpecs(ctx context.Context, baseInRepo *openapi.Spec) (base, head *openapi.Spec, err error) {
	if err := p.Up(ctx); err != nil {
		return nil, nil, err
	}
	baseSide, headSide, err := p.trafficSides()
	if err != nil {
		return nil, nil, err
	}
	// Base is asked first and whatever head answers, so that both have done the same work.
	var baseErr error
	if base = baseInRepo; base == nil && !p.Added {
		base, baseErr = servedSpec(ctx, baseSide, p.Base)
	}
	if head, err = servedSpec(ctx, headSide, p.Head); err != nil {
		return nil, nil, fmt.Errorf("reading head's OpenAPI document: %w", err)
	}
	if head == nil {
		p.workspace.note("No OpenAPI document was found, so requests were made from the routes alone. If there is one, name its file or route under `openapi`.")
	}
	if baseErr != nil {
		p.workspace.note(p.Redactor.String(fmt.Sprintf("Base's OpenAPI document could not be read, so head's served for both: %v", baseErr)))
	}
	return base, head, nil
}

func servedSpec(ctx context.Context, side traffic.Side, recipe config.Service) (*openapi.Spec, error) {
	if strings.HasPrefix(recipe.OpenAPI, "/") {
		return openapi.Fetch(ctx, side.URL, recipe.OpenAPI, fixedHeaders(side.Auth))
	}
	spec, err := openapi.Discover(ctx, side.URL, fixedHeaders(side.Auth), recipe.Ready)
	if errors.Is(err, openapi.ErrNotFound) {
		return nil, nil
	}
	return spec, err
}
