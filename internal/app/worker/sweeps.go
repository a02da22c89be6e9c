package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/loadgate/loadgate/webhook"
)

// sweepRetry is how soon a branch that GitHub would not show is asked for again.
const sweepRetry = time.Hour

var errMakingWay = errors.New("a pull request's run is waiting")

// queueSweeps queues a sweep of each default branch that is due and has moved.
func (p Pool) queueSweeps(ctx context.Context) error {
	if p.App == nil || p.SweepEvery == 0 {
		return nil
	}
	due, err := p.Store.Sweeps.TakeDue(ctx, p.SweepEvery)
	for _, repository := range due {
		if failure := p.queueSweep(ctx, repository); failure != nil {
			err = errors.Join(err, failure, p.Store.Sweeps.Hasten(ctx, repository.ID, max(p.SweepEvery-sweepRetry, 0)))
		}
	}
	return err
}

func (p Pool) queueSweep(ctx context.Context, repository webhook.Repository) error {
	repo := p.App.Repository(repository)
	about, err := repo.About(ctx)
	if err != nil {
		return err
	}
	tip, err := repo.BranchTip(ctx, about.DefaultBranch)
	if err != nil {
		return err
	}
	repository.CloneURL = about.CloneURL
	queued, err := p.Store.Sweeps.Queue(ctx, repository, about.DefaultBranch, tip)
	if queued {
		p.Log.Info("sweep queued", "repository", repository.FullName, "head", tip)
	}
	return err
}

// mustMakeWay reports whether a sweep keeps a pull request's run from a worker, or from this machine.
func (a attempt) mustMakeWay(ctx context.Context) bool {
	if !a.lease.Run.Sweep {
		return false
	}
	patience := 3 * a.Beat
	if a.Once {
		// The run gets a server of its own, which takes time to start, unless the fleet is at its limit.
		patience = 120 * a.Beat
	}
	// After an error the sweep goes on, and asks again at the next beat.
	inTheWay, _ := a.Store.Sweeps.InTheWay(ctx, a.lease.Run.ID, patience, a.awaitingMachine.any())
	return inTheWay
}

// runSet holds the ids of some of this server's runs.
type runSet struct{ ids sync.Map }

func (s *runSet) set(id string, member bool) {
	if member {
		s.ids.Store(id, true)
	} else {
		s.ids.Delete(id)
	}
}

func (s *runSet) any() bool {
	for range s.ids.Range {
		return true
	}
	return false
}
