package state

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// row is the result of one operation.
type row struct {
	report.Endpoint
	// broadAndRefused marks an endpoint that fails on both sides, and that nothing but a broad change selected.
	broadAndRefused bool
	// removed marks one that head dropped from its spec, and does not serve.
	removed bool
}

// rows has one row for each endpoint that was measured or could not be: the worst of its variants.
func (s *Service) rows() []row {
	picks := make(map[endpoint.Endpoint]Pick, len(s.Picks))
	for _, p := range s.Picks {
		picks[p.Endpoint] = p
	}
	var rows []row
	places := map[endpoint.Endpoint]int{}
	add := func(result report.Endpoint, refusedByBase bool) {
		e := endpoint.Endpoint{Method: result.Method, Path: result.Path}
		result.Service, result.Reason = s.Name, cmp.Or(picks[e].Reason, result.Reason)
		next := row{result, picks[e].Broad && refusedByBase && result.Verdict == report.Inconclusive && !result.CausedByHead, picks[e].Dropped && looksRemoved(result)}
		if at, seen := places[e]; !seen {
			places[e], rows = len(rows), append(rows, next)
		} else if worseFirst(result, rows[at].Endpoint) < 0 {
			rows[at] = next
		}
	}

	if s.Result != nil {
		for _, measured := range s.Result.Endpoints {
			add(measured.Endpoint, baseRefusesUnderLoad(measured.Endpoint))
		}
		for _, e := range s.Result.OutOfTime {
			add(report.Endpoint{Method: e.Method, Path: e.Path, Verdict: report.Inconclusive, Obstacle: "out of time", Finding: "was not tested: the time ran out first"}, false)
		}
	}
	if s.Validated {
		for _, op := range s.Plan.Operations {
			if _, picked := picks[op.Endpoint]; picked && op.Problem != nil && (op.Variant == "" || op.Problem.CausedByHead) {
				add(notExercised(op), op.Problem.OnBase)
			}
		}
	}
	return rows
}

// baseRefusesUnderLoad is true of an endpoint with a quota or a rate limit, on itself or on its set-up.
func baseRefusesUnderLoad(e report.Endpoint) bool {
	const often, alike = 0.25, 0.1
	return e.Obstacle == "not exercised" && e.Base.Requests <= e.Head.Requests || e.Base.ErrorRate >= often && e.Head.ErrorRate <= e.Base.ErrorRate+alike
}

func notExercised(op traffic.Operation) report.Endpoint {
	obstacle := "not exercised"
	if op.Problem.Status >= http.StatusMultipleChoices {
		obstacle = fmt.Sprint("answered ", op.Problem.Status)
	}
	return report.Endpoint{
		Method: op.Method, Path: op.Path, Variant: op.Variant, New: op.New, Verdict: report.Inconclusive, CausedByHead: op.Problem.CausedByHead,
		Obstacle: obstacle, Finding: "was not tested: " + op.Problem.Message, Remedy: op.Problem.Remedy,
	}
}

// excuse lets a broad change, such as a dependency bump, pass although base refuses some endpoints.
// Those are listed and do not decide, provided that most endpoints were measured. For one whose handler
// was not found, which the service may not have at all, those that the change does not reach count too.
func (s *Service) excuse(rows []row) (deciding []report.Endpoint, excused []report.LeftOut) {
	measured, served := 0, 0
	for _, r := range rows {
		if r.removed {
			continue
		}
		if served++; r.Head.Requests > 0 && r.Head.ErrorRate < 1 && !r.broadAndRefused {
			measured++
		}
	}
	mostAreKnown := measured > 0 && 2*measured+s.outOfReach() > served
	for _, r := range rows {
		left := report.LeftOut{Service: s.Name, Method: r.Method, Path: r.Path, Reason: removedReason}
		hasHandler := slices.Contains(s.Routes, endpoint.Endpoint{Method: r.Method, Path: r.Path})
		switch {
		case r.removed:
			excused = append(excused, left)
		case r.broadAndRefused && (2*measured > served || mostAreKnown && !hasHandler):
			left.Reason = "base refuses it too: " + strings.TrimPrefix(r.Finding, "was not tested: ")
			excused = append(excused, left)
		default:
			deciding = append(deciding, r.Endpoint)
		}
	}
	return deciding, excused
}

// outOfReach counts the routes that the change was traced not to reach.
func (s *Service) outOfReach() int {
	reached := map[endpoint.Endpoint]bool{}
	for _, pick := range s.Picks {
		reached[pick.Endpoint] = true
	}
	for _, left := range s.LeftOut {
		reached[endpoint.Endpoint{Method: left.Method, Path: left.Path}] = true
	}
	return len(slices.DeleteFunc(slices.Clone(s.Routes), func(e endpoint.Endpoint) bool { return reached[e] }))
}
