package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// made is a service with one operation for each word of the case.
func made(words ...string) *Service {
	s := &Service{Script: Script{Plan: &traffic.Plan{}, Validated: true}, Result: &measure.Result{}}
	served := report.Side{Requests: 100}
	for i, word := range words {
		kind, broad := strings.CutPrefix(word, "broad ")
		kind, dropped := strings.CutPrefix(kind, "dropped ")
		e := endpoint.Endpoint{Method: "GET", Path: fmt.Sprint("/", i)}
		kind, unhandled := strings.CutPrefix(kind, "unhandled ")
		if !unhandled {
			s.Routes = append(s.Routes, e)
		}
		if kind == "unreached" {
			continue
		}
		s.Picks = append(s.Picks, Pick{Endpoint: e, Broad: broad, Dropped: dropped})
		op := traffic.Operation{Endpoint: e}
		result := report.Endpoint{Method: e.Method, Path: e.Path, Verdict: report.Inconclusive, Base: served, Head: served}
		switch kind {
		case "pass", "regression":
			result.Verdict = report.Verdict(kind)
		case "emptied":
			result.CausedByHead = true
		case "late":
			result.Base, result.Head, result.Obstacle = report.Side{}, report.Side{}, "out of time"
		case "refused under load":
			result.Base.ErrorRate, result.Head.ErrorRate = 1, 1
		case "rate-limited":
			result.Base.ErrorRate, result.Head.ErrorRate = 0.56, 0.6
		case "more limited on head":
			result.Base.ErrorRate, result.Head.ErrorRate = 0.3, 0.6
		case "out of set-ups":
			result.Base, result.Head, result.Obstacle = report.Side{}, report.Side{}, "not exercised"
		case "refused":
			op.Problem = &traffic.Problem{Status: 404, OnBase: true}
		case "refused by head":
			op.Problem = &traffic.Problem{Status: 404, CausedByHead: true}
		}
		if s.Plan.Operations = append(s.Plan.Operations, op); op.Problem == nil {
			s.Result.Endpoints = append(s.Result.Endpoints, measure.Measured{Endpoint: result})
		}
	}
	return s
}

func TestTheRunsVerdict(t *testing.T) {
	for endpoints, want := range map[string]string{
		"pass, pass":                                   "pass",
		"pass, noisy":                                  "inconclusive",
		"pass, noisy, emptied":                         "inconclusive by head",
		"regression, emptied":                          "regression",
		"pass, pass, refused":                          "inconclusive",
		"pass, pass, broad late":                       "inconclusive",
		"pass, pass, broad refused":                    "pass, 1 listed",
		"pass, pass, broad refused under load":         "pass, 1 listed",
		"pass, pass, broad rate-limited":               "pass, 1 listed",
		"pass, pass, broad out of set-ups":             "pass, 1 listed",
		"pass, pass, broad more limited on head":       "inconclusive",
		"pass, broad rate-limited, broad rate-limited": "inconclusive",
		"pass, pass, rate-limited":                     "inconclusive",
		"pass, broad refused":                          "inconclusive",
		"pass, broad refused, unreached":               "inconclusive",
		"pass, broad unhandled refused, unreached":     "pass, 1 listed",
		"pass, broad unhandled refused, broad unhandled refused, unreached": "inconclusive",
		"broad unhandled refused, unreached, unreached":                     "inconclusive",
		"broad refused":                     "inconclusive",
		"pass, pass, broad refused by head": "inconclusive by head",
		"pass, dropped regression":          "regression",
		"pass, dropped late":                "inconclusive",
		"pass, dropped refused":             "pass, 1 listed",
		"pass, dropped emptied":             "pass, 1 listed",
		"pass, pass, broad emptied":         "inconclusive by head",
	} {
		rep := (&Run{Services: []*Service{made(strings.Split(endpoints, ", ")...)}}).Assemble()
		got := string(rep.Verdict)
		if rep.CausedByHead {
			got += " by head"
		}
		if len(rep.LeftOut) > 0 {
			got += fmt.Sprintf(", %d listed", len(rep.LeftOut))
		}
		if got != want || rep.CausedByHead && !rep.Endpoints[0].CausedByHead {
			t.Errorf("%s: got %s, want %s, with head's endpoint first in %+v", endpoints, got, want, rep.Endpoints)
		}
	}
}

func TestAnEndpointShowsItsWorstVariant(t *testing.T) {
	s := made("pass")
	large := s.Result.Endpoints[0]
	large.Variant, large.Verdict = "limit=100", report.Regression
	s.Result.Endpoints = append(s.Result.Endpoints, large)
	if rows := (&Run{Services: []*Service{s}}).Assemble().Endpoints; len(rows) != 1 || rows[0].Variant != "limit=100" {
		t.Errorf("got %+v", rows)
	}
}

func TestAStopThatHeadCausedBlocks(t *testing.T) {
	stop := Stopf(report.Inconclusive, "head seeds fewer rows")
	stop.CausedByHead = true
	s := &Service{Stop: StopFor(fmt.Errorf("starting: %w", stop), redact.New())}
	if rep := (&Run{Services: []*Service{s}}).Assemble(); rep.Verdict != report.Inconclusive || !rep.CausedByHead {
		t.Errorf("got %+v", rep)
	}
}
