package worker

import (
	"context"
	"errors"
)

var errWorkerDied = errors.New("its worker stopped answering, perhaps killed for lack of memory")

// recoverStuck runs on every server rather than on River's leader, which may be the one that died.
func (p Pool) recoverStuck(ctx context.Context) error {
	leases, err := p.Store.Queue.SeizeLapsed(ctx, p.Lease)
	for _, lease := range leases {
		p.Log.Warn("a run's lease lapsed", "run", lease.Run.ID, "delivery", lease.Run.DeliveryID, "attempt", lease.Run.Attempts)
		p.Metrics.LeaseLapsed()
		err = errors.Join(err, p.retryOrGiveUp(ctx, lease, errWorkerDied, 0))
	}
	return errors.Join(err, p.Store.Upkeep.ReplaceLostJobs(ctx, 20*p.Beat), p.Store.Queue.RefreshPlaces(ctx))
}
