package state

import (
	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// Pick is an endpoint that the run set out to test.
type Pick struct {
	endpoint.Endpoint
	Reason    string `json:"reason"`
	New       bool   `json:"new,omitempty"`
	Requested bool   `json:"requested,omitempty"`
	// Broad is set when the endpoint is not known to run changed code: the change may reach any endpoint,
	// or reaches one that shares a table or a service with it.
	Broad bool `json:"broad,omitempty"`
	// Dropped is set when head's spec lacks it, though head may still serve it.
	Dropped bool `json:"dropped,omitempty"`
	// TouchesQuery is set when a changed line that the endpoint reaches holds SQL or a call to an ORM.
	TouchesQuery bool `json:"touches_query,omitempty"`
	// AltersWrites is set when the changed code that it reaches may decide what it writes.
	AltersWrites bool `json:"alters_writes,omitempty"`
	// Migrates is set when the change holds a migration, whose tables the endpoint may or may not use.
	Migrates bool `json:"migrates,omitempty"`
	// Reached is head's code for the endpoint, as far as it is known. See impact.Pick.
	Reached []trace.Span `json:"reached,omitempty"`
}

// Adopt takes the choice of endpoints. All are new in a service that head added.
func (s *Service) Adopt(chosen impact.Result, addedService bool) {
	// Only the first picks' reach is journalled whole, to keep the journal small.
	const mostReaches = 64
	s.Prefix, s.Routes, s.Reach = chosen.Prefix, chosen.Routes, map[string][]trace.Span{}
	s.Handlers = chosen.Handlers
	for rank, p := range chosen.Picks {
		if rank >= mostReaches {
			p.Reached = p.Reached[:min(1, len(p.Reached))]
		}
		s.Picks = append(s.Picks, Pick{
			Endpoint: p.Endpoint, Reason: p.Reason, New: p.New || addedService, Requested: p.Requested,
			Broad: p.Broad || p.Shares, AltersWrites: p.AltersWrites, Dropped: p.Dropped, TouchesQuery: p.TouchesQuery, Migrates: chosen.Migrates, Reached: p.Reached,
		})
		if rank < mostReaches && len(p.Changed) > 0 {
			s.Reach[p.String()] = p.Changed
		}
	}
	for _, left := range chosen.LeftOut {
		s.LeaveOut(left.Endpoint, left.Reason)
	}
	if chosen.NothingToPick {
		s.Stop = Stopf(report.Inconclusive,
			"the change may affect the service, but no endpoint is known; name its OpenAPI document under `openapi`, or list endpoints under `endpoints.always`, in `%s`", config.FileName)
	}
}
