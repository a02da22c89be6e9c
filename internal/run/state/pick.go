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
	// Broad is set when the only reason for the pick is that the change may reach any endpoint.
	Broad bool `json:"broad,omitempty"`
}

// Adopt takes the choice of endpoints. All are new in a service that head added.
func (s *Service) Adopt(chosen impact.Result, addedService bool) {
	// Only the first picks' reach is journalled, to keep the journal small.
	const mostReaches = 64
	s.Prefix, s.Reach = chosen.Prefix, map[string][]trace.Span{}
	for rank, p := range chosen.Picks {
		s.Picks = append(s.Picks, Pick{Endpoint: p.Endpoint, Reason: p.Reason, New: p.New || addedService, Requested: p.Requested, Broad: p.Broad})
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
