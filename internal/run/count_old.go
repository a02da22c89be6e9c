package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

func judgeCounts(ctx context.Context, s *state.Service, pair *sides.Pair, counts fillCounts, large counters.Pass) {
	if s.Counting = (state.Counting{}); pair.HeadSide == nil {
		return
	}
	s.UnusedServer = pair.HeadSide.UnusedServer(ctx)
	if large.Head.Kind != "" || large.Head.Err != nil {
		s.Counts = new(counters.Judge(countable(s.Plan), counts.small, large, pair.Redactor.String))
	}
}
