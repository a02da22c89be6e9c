package measure

import (
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Observer is called around every round, those of the warm-up and of repeats too. No request is
// under way during a call, and set-up requests are never inside a round, so what a side does
// between the two calls belongs to the round's endpoint. A side may have been restarted between rounds.
type Observer interface {
	// BeforeRound says with warmup that the round will not count towards a verdict.
	BeforeRound(loaded endpoint.Endpoint, side string, warmup bool)
	AfterRound(Round)
}

// Round is one endpoint's turn on one side.
type Round struct {
	Endpoint endpoint.Endpoint
	// Side is base or head.
	Side  string
	Start time.Time
	Took  time.Duration
	stats.Samples
	// Replies are some of the failures, redacted.
	Replies []Reply
}
