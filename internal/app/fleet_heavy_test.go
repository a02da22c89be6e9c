//go:build heavy

package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// The store's own test has the thousand repositories. This one has the fifty whole workers.
func TestHeavyFiftyWorkersTakeOneRunEach(t *testing.T) {
	const workers = 50
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	for range workers {
		w.another()
	}
	w.expectChecks(slices.Repeat([]string{"queued"}, workers)...)
	walked := make(chan string, 2*workers)
	var fleet sync.WaitGroup
	for range workers {
		settings, err := ReadSettings(asWorker(w.environ, w.url), t.TempDir())
		w.check(errors.Join(err, settings.Once()))
		s := New(settings, slog.New(slog.DiscardHandler))
		s.findK6 = func(context.Context) (k6.Program, error) { return k6.Program{}, nil }
		s.walk = func(_ context.Context, _ pipeline.Journal, options run.Options) (report.Report, error) {
			walked <- options.RunID
			return report.Report{Verdict: report.Pass}, nil
		}
		fleet.Go(func() {
			if err := s.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	fleet.Wait()
	close(walked)
	distinct := map[string]bool{}
	for id := range walked {
		distinct[id] = true
	}
	if once := w.count(`runs WHERE status = 'reported' AND epoch = 1`); len(distinct) != workers || once != workers {
		t.Fatalf("%d runs were walked, and %d ended on their first claim", len(distinct), once)
	}
	w.expectChecks(slices.Repeat([]string{"success"}, workers)...)
}
