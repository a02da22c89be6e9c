package worker

import (
	"context"
	"time"
)

// forgetUntilDone also reaches the repositories that no longer have runs.
func (p Pool) forgetUntilDone(ctx context.Context) {
	age := p.Shared.Integrations.ForgetAfter
	if age == 0 {
		return
	}
	p.every(ctx, min(max(age/4, time.Second), time.Hour), "forget what is old and unconfirmed", func(ctx context.Context) error {
		return p.Store.Upkeep.ExpireMemories(ctx, age)
	})
}
