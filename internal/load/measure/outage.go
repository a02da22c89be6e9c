package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
)

// outage is a side that crashed, or that stalled: it lives, but has stopped answering.
type outage struct {
	Death
	crashed bool
	// served counts the requests that head had answered well by then.
	served int
	// once means that the same requests did not bring it back on new processes.
	once bool
}

// clause says what happened to the side, in a sentence about the named endpoint.
func (o *outage) clause(about string) string {
	switch o.During {
	case "":
		return o.How + " on its first requests"
	case about:
		return o.How + " under these requests"
	default:
		return o.How + " under requests to " + format.Quote(o.During)
	}
}

// stall returns the outage of a side that has stopped answering. A server goes on working at
// requests that timed out, and the next operation would be blamed for queueing behind them.
func (r *rig) stall(ctx context.Context, during string, played []rounds.Pair) *outage {
	var late rounds.Round
	stalled := false
	for _, pair := range played {
		for _, round := range []rounds.Round{pair.Head, pair.Base} {
			if (round.TimedOut > 0 || round.Stalled) && late.Side != rounds.Base {
				late = round
			}
			stalled = stalled || round.Stalled
		}
	}
	if late.Side == "" {
		return nil
	}
	// A side whose pool or lock is stuck may still answer its readiness probe, so a restart is safer.
	if restartNow := stalled && r.Restart != nil; !restartNow && r.drained(ctx) {
		return nil
	}
	how := fmt.Sprintf("stopped answering for over %s", r.Load.Timeout)
	if late.Problem != "" {
		how += " (" + late.Problem + ")"
	}
	return &outage{Death: Death{Side: string(late.Side), How: how, During: during}}
}

func (r *rig) drained(ctx context.Context) bool {
	if r.Drain == nil {
		return true
	}
	if r.Restart != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Load.Timeout)
		defer cancel()
	}
	return r.Drain(ctx)
}

// investigate finds out whether the trial's operation caused the outage that it met, by loading it
// alone on new processes. One that did gets no more load, and the others go on.
func (s *session) investigate(ctx context.Context, t *trial, first *outage) error {
	s.coolDown()
	t.outage = first
	second, err := s.provoke(ctx, t)
	if err != nil {
		return err
	}
	switch {
	case second != nil:
		if first.OnHead() && !second.OnHead() {
			t.outage = second
		}
	case s.baseWentDownLike(first):
		// The operation is not the cause, and head is no worse than base. It starts afresh.
		if t.outage = nil; !t.settled {
			t.startAfresh()
		}
		return nil
	case first.crashed:
		// Another operation, or all of them together, brought head down.
		t.outage = nil
		return s.halt(first)
	default:
		first.once = true
	}
	t.lookAtEither(s.rules(true))
	s.settle(t)
	return nil
}

// provoke gives the operation somewhat more requests than it has had, and returns the outage that
// they cause, if any.
func (s *session) provoke(ctx context.Context, t *trial) (*outage, error) {
	const fewestPairs = 3
	had := t.size.pairs + t.singleSize.pairs
	for range had + had/2 + fewestPairs {
		_, down, err := s.playPair(ctx, t, rounds.Warmup)
		if s.spent += t.pairTime; err != nil || down != nil {
			return down, err
		}
	}
	return nil, nil
}

// baseWentDownLike reports whether base has had an outage of the same kind.
func (r *rig) baseWentDownLike(o *outage) bool {
	return slices.ContainsFunc(r.outages, func(other *outage) bool { return !other.OnHead() && other.crashed == o.crashed })
}
