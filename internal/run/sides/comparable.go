package sides

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

const borrowedSeedNote = "This change edits how the service is seeded. Head was seeded as base is, so that both have the same amount of data."

// makeComparable stops the run unless each side runs its own code, on as much data as the other.
func (p *Pair) makeComparable(ctx context.Context) error {
	if reason := service.SharedCode(p.BaseSide, p.HeadSide); reason != "" {
		return fmt.Errorf("the sides cannot be compared, as they would run the same code: %s", reason)
	}
	borrowed, err := service.EqualiseData(ctx, p.BaseSide, p.HeadSide)
	if unequal, ok := errors.AsType[*service.UnequalData](err); ok {
		stop := state.Stopf(report.Inconclusive, "the sides do not have the same amount of data: %v", unequal)
		stop.CausedByHead = true
		return stop
	}
	if borrowed {
		p.workspace.note(borrowedSeedNote)
	}
	return sideFailure("head", report.Error, err)
}
