package sides

import (
	"context"
	"fmt"

	"github.com/loadgate/loadgate/internal/load/service"
)

// makeComparable stops the run unless each side runs its own code.
func (p *Pair) makeComparable(_ context.Context) error {
	if reason := service.SharedCode(p.BaseSide, p.HeadSide); reason != "" {
		return fmt.Errorf("the sides cannot be compared, as they would run the same code: %s", reason)
	}
	return nil
}
