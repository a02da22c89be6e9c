package state

import (
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// An operation that head drops from the spec may be gone, or only hidden. Where the code does not
// say which, it is tried, and counts only if head still serves it.

const removedReason = "the change removes it"

func (s *Service) dropped(e endpoint.Endpoint) bool {
	return slices.ContainsFunc(s.Picks, func(p Pick) bool { return p.Dropped && p.Endpoint == e })
}

// SetAsideRemoved keeps the load off the dropped operations that validation could not use on both sides.
func (s *Service) SetAsideRemoved() {
	for i := range s.Plan.Operations {
		if op := &s.Plan.Operations[i]; !op.Sound && s.dropped(op.Endpoint) {
			op.Problem = &traffic.Problem{Message: removedReason, Final: true}
		}
	}
}

// looksRemoved reports whether head refused the endpoint's requests, or gave them some other page.
func looksRemoved(e report.Endpoint) bool {
	return e.Verdict != report.Pass && (e.CausedByHead || e.Head.ErrorRate == 1 || e.Head.Requests == 0 && e.Obstacle != "out of time")
}
