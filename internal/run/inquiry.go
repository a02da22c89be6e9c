package run

import (
	"context"
	"slices"
	"sync"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// inquiry is the operator's telemetry sources, with what it takes to ask them about this run.
type inquiry struct {
	telemetry.Sources
	change  *change.Change
	history history
}

// eachMeasured works on the services at once, so that their waits overlap.
func (q inquiry) eachMeasured(ctx context.Context, facts *state.Run, work func(*state.Service, telemetry.Test)) {
	var working sync.WaitGroup
	for _, s := range facts.Services {
		if s.Result != nil && !s.Result.Start.IsZero() {
			test := q.test(ctx, facts, s)
			working.Go(func() { work(s, test) })
		}
	}
	working.Wait()
}

func (q inquiry) test(ctx context.Context, facts *state.Run, s *state.Service) telemetry.Test {
	test := telemetry.Test{
		Query: facts.Query(s), Service: s.Name, Config: q.change.Settings.Telemetry, SplunkIndex: facts.SplunkIndex, Redactor: q.history.redactor,
		Passed: !slices.ContainsFunc(s.Result.Endpoints, func(e measure.Measured) bool { return e.Verdict != report.Pass }),
	}
	if len(q.Names()) > 0 {
		test.Remembered = q.history.rememberedNames(ctx, facts, s)
	}
	return test
}
