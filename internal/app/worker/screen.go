package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// screenTimeout is how long one queued run may hold up the screening of the others.
const screenTimeout = time.Minute

// skippedRunSteps are all the steps that a run takes when it has nothing to test.
var skippedRunSteps = []pipeline.Action{
	pipeline.SelectMode, pipeline.ReadDiff, pipeline.ExtractEndpoints, pipeline.Analyze, pipeline.Screen, pipeline.Report,
}

// screenNext lets a run with nothing to test pass those that wait for a worker. It takes the next
// queued run through a trial that records nothing, and carries it out at once if it would be skipped.
// Any other run keeps its place.
func (p Pool) screenNext(ctx context.Context) (found bool, _ error) {
	stored, found, err := p.Store.Queue.TakeUnscreened(ctx, screenTimeout)
	if !found {
		return false, err
	}
	trial := p
	trial.Log = p.Log.With("run", stored.ID, "delivery", stored.DeliveryID)
	trialCtx, cancel := context.WithTimeout(ctx, screenTimeout)
	defer cancel()
	// What goes wrong in the trial will go wrong in the run, which reports it.
	result, _ := trial.supervise(trialCtx, func(ctx context.Context) (report.Report, error) { return trial.tryRun(ctx, stored) })
	if result.Verdict != report.Skipped {
		return true, nil
	}
	lease, claimed, err := p.Store.Queue.Claim(ctx, stored.ID, p.Lease)
	if claimed {
		p.begin(ctx, lease).carryOut(ctx)
	}
	return true, err
}

// tryRun runs none of the repository's code, calls no model, and stops as soon as the run would wait.
func (p Pool) tryRun(ctx context.Context, stored store.Run) (report.Report, error) {
	f, err := p.prepare(ctx, stored)
	if err != nil {
		return report.Report{}, err
	}
	defer f.release()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options := p.accessFor(f).options()
	options.Sandbox, options.Memory, options.Integrations = sandbox.Refusing(errors.New("the run is only being screened")), nil, run.Integrations{}
	options.OnStep = func(step pipeline.Action) {
		if !slices.Contains(skippedRunSteps, step) {
			stop()
		}
	}
	options.OnProgress = func(line string) {
		if strings.HasPrefix(line, waitingPrefix) {
			stop()
		}
	}
	return p.Trial(ctx, discardedJournal{}, options)
}

type discardedJournal struct{}

func (discardedJournal) Append(context.Context, pipeline.Record) error      { return nil }
func (discardedJournal) Records(context.Context) ([]pipeline.Record, error) { return nil, nil }
