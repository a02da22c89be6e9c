package worker

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/publish"
	"github.com/loadgate/loadgate/internal/app/store"
)

// ErrInterrupted is the cause that ends a pool's context when the server is not expected back.
var ErrInterrupted = errors.New("the server was interrupted")

const (
	stoppedReason = "The server was stopped"
	// wrapUpTimeout keeps a GitHub that does not answer from holding up the exit.
	wrapUpTimeout = 15 * time.Second
)

// wrapUp follows the last job. What it cannot publish stays queued for the next server.
func (p Pool) wrapUp(ctx context.Context, interrupted bool) {
	ctx, cancel := context.WithTimeout(ctx, wrapUpTimeout)
	defer cancel()
	if interrupted && p.Alone {
		if err := p.Store.Queue.CancelAll(ctx, stoppedReason); err != nil {
			p.Log.Warn("could not cancel the queued runs", "error", err)
		}
	}
	if err := p.publishRemaining(ctx); err != nil {
		p.Log.Warn("could not publish everything before stopping", "error", err)
	}
}

func (p Pool) publishRemaining(ctx context.Context) error {
	ids, err := p.Store.Outbox.UnpublishedPulls(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(store.JobsPerQueue)
	for _, id := range ids {
		group.Go(func() error {
			for {
				err := github.Insist(ctx, func() error { return p.reconciler().Reconcile(ctx, id) })
				if !errors.Is(err, publish.ErrUnsettled) || sleep(ctx, p.Beat) != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
