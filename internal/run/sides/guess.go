package sides

import (
	"context"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// TryGuess starts base alone with a guessed config, as HeadSide. It builds again only if the config asks
// for another build than the last, or that one failed. A fault of the guess is a *service.Failure.
func (p *Pair) TryGuess(ctx context.Context, recipe config.Service) (built bool, err error) {
	p.Base, p.Head, p.OwnRecipe, p.guessing = recipe, recipe, true, true
	if built = p.HeadSide == nil || !p.HeadSide.Reconfigure(ctx, recipe); built {
		p.Close()
		release, err := p.ShareMachine(ctx)
		if err != nil {
			return false, err
		}
		p.HeadSide, err = p.build(ctx, "base", p.Change.Base, recipe)
		if release(); err != nil {
			return true, err
		}
	}
	return built, p.HeadSide.Start(ctx)
}
