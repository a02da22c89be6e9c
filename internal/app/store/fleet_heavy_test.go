//go:build heavy

package store

import (
	"sync"
	"testing"
	"time"

	"github.com/loadgate/loadgate/report"
)

// Each turn is fifty workers that start together, take one run each, and exit.
func TestHeavyFleetLosesNoRunAndStarvesNoOwner(t *testing.T) {
	const repositories, workers = 1000, 50
	s := open(t)
	s.exec(t, `
		INSERT INTO pulls (repository_id, number, installation_id, repository, clone_url) SELECT id, 1, id % 2, '', '' FROM generate_series(1, 1000) id;
		INSERT INTO runs (pull_id, delivery_id, status, head_sha, position) SELECT id, '', 'queued', '', nextval('run_positions') FROM pulls;
		ANALYZE`)
	takeTurn := func() {
		var fleet sync.WaitGroup
		for range workers {
			fleet.Go(func() {
				lease, ok, err := s.Queue.ClaimNext(t.Context(), time.Hour)
				if ok {
					err = lease.Finish(t.Context(), with(report.Report{Verdict: report.Pass}))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		fleet.Wait()
	}
	takeTurn()
	lone := s.queue(t, 5000, 1)
	takeTurn()
	if run, _, err := s.Runs.Get(t.Context(), lone); err != nil || run.Status != Reported {
		t.Errorf("after one turn, the lone pull request's run is %s: %v", run.Status, err)
	}
	for range repositories/workers - 1 {
		takeTurn()
	}
	if once := s.count(t, `runs WHERE status = 'reported' AND epoch = 1`); once != repositories+1 {
		t.Errorf("%d runs were done exactly once", once)
	}
}
