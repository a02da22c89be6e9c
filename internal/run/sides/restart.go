package sides

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/load/service"
)

// Restart gives both sides new processes, on the data of the snapshot or, before there is one, on
// what the build and the seed give.
func (p *Pair) Restart(ctx context.Context) error {
	if err := p.restart(ctx, (*service.Side).Restart); err != nil || p.Refill == nil {
		return err
	}
	return p.Refill(ctx)
}

// Snapshot saves both sides' data for Restart, and gives them new processes.
func (p *Pair) Snapshot(ctx context.Context) error { return p.restart(ctx, (*service.Side).Snapshot) }

// Reset forgets the snapshot, and restarts both sides on what the build and the seed give.
func (p *Pair) Reset(ctx context.Context) error {
	p.Refill = nil
	return p.restart(ctx, (*service.Side).Reset)
}

func (p *Pair) restart(ctx context.Context, how func(*service.Side, context.Context) error) error {
	began := time.Now()
	defer func() { p.workspace.log.Restarts += time.Since(began) }()
	// A restart that takes far longer than base's last start may never end. Head's does not count, or a
	// pull request could choose how long it keeps the machine.
	patience := 10 * time.Second
	if !p.Added {
		patience += 2 * p.BaseSide.StartTime()
	}
	return p.workspace.yieldingAfter(patience, func() error {
		return p.onBoth(ctx,
			func(ctx context.Context) error { return how(p.BaseSide, ctx) },
			func(ctx context.Context) error { return how(p.HeadSide, ctx) })
	})
}
