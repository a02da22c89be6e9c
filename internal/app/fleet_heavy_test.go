//go:build heavy

package app

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

var fleetRepositories = flag.Int("repositories", 150, "how many repositories the fleet's test has, at least 150; the store's own test always has 1,000")

// Two owners have half of the repositories each. A turn is fifty whole workers that start together, take one run each, and exit.
func TestHeavyFleetOfWholeWorkersLosesNoRunAndStarvesNoOwner(t *testing.T) {
	const workers, loneOwner = 50, 2
	repositories := *fleetRepositories
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	_, opened := w.draft(githubtest.Pull{})
	for number := range repositories {
		w.deliver(opened.FromCopy(number, number%2))
	}
	awaitRuns := func(count int) {
		w.await(fmt.Sprint(count, " runs past their triage"), func() bool { return w.count(`runs WHERE status <> 'received'`) == count })
	}
	awaitRuns(repositories)

	walked := make(chan string, 2*repositories)
	walk := func(ctx context.Context, _ pipeline.Journal, options run.Options) (report.Report, error) {
		walked <- options.RunID
		return report.Report{Verdict: report.Pass}, ctx.Err()
	}
	takeTurn := func() {
		var fleet sync.WaitGroup
		for range workers {
			s := w.onceWorker(t.TempDir(), walk)
			fleet.Go(func() {
				if err := s.Run(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		fleet.Wait()
	}
	takeTurn()
	w.deliver(opened.FromCopy(repositories, loneOwner))
	awaitRuns(repositories + 1)
	takeTurn()
	if w.count(`runs WHERE status = 'reported' AND position = (SELECT max(position) FROM runs)`) != 1 {
		t.Error("the lone pull request waited for more than one turn")
	}
	for range repositories/workers - 1 {
		takeTurn()
	}

	close(walked)
	walks, distinct := len(walked), map[string]bool{}
	for id := range walked {
		distinct[id] = true
	}
	if once := w.count(`runs WHERE status = 'reported' AND epoch = 1`); walks != repositories+1 || len(distinct) != walks || once != walks {
		t.Fatalf("%d walks of %d runs, of which %d ended on their first claim; want %d of each", walks, len(distinct), once, repositories+1)
	}
	w.await("every check's end", func() bool { return w.count(`runs WHERE check_closed`) == walks })
	if checks := len(w.Checks()); checks != walks {
		t.Errorf("%d checks for %d runs", checks, walks)
	}
}
