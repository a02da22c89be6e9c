package measure

import (
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Observer is called around every round. New code uses rounds.Observer.
type Observer interface {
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
}

type adapter struct{ Observer }

func (a adapter) BeforeRound(t rounds.Turn) {
	a.Observer.BeforeRound(t.Endpoint, string(t.Side), t.Purpose == rounds.Warmup)
}

func (a adapter) AfterRound(r rounds.Round) {
	a.Observer.AfterRound(Round{Endpoint: r.Endpoint, Side: string(r.Side), Start: r.Start, Took: r.Took, Samples: r.Samples})
}
