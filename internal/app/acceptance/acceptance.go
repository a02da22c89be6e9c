// Package acceptance decides whether a regression is the one that a writer has accepted.
package acceptance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// Terms are what a writer accepted. Every later run is held against these figures, not against the
// run before it, so that a regression cannot grow in small steps.
type Terms struct {
	report.Acceptance
	// Branch is the one that the change was to be merged into.
	Branch string `json:"branch,omitempty"`
	// Endpoints are those that had not passed.
	Endpoints []report.Endpoint `json:"endpoints"`
}

// Of returns the terms on which a report's regressions are accepted.
func Of(r report.Report, by, reason string) Terms {
	t := Terms{Acceptance: report.Acceptance{By: by, Reason: reason, Commit: r.HeadCommit}}
	for _, e := range r.Endpoints {
		if e.Verdict != report.Pass {
			t.Endpoints = append(t.Endpoints, e)
		}
		if e.Verdict == report.Regression {
			t.Regressions = append(t.Regressions, strings.TrimSpace(name(e)+" "+e.Finding))
		}
	}
	return t
}

// Apply marks a regression against the branch as accepted, if the terms cover it. If not, it adds a
// note that says why.
func (t Terms) Apply(r report.Report, branch string) report.Report {
	if r.Verdict != report.Regression {
		return r
	}
	if why := t.objection(r, branch); why != "" {
		note := fmt.Sprintf("What %s accepted at `%.7s` does not cover this run: %s.", t.By, t.Commit, why)
		r.Notes = slices.Concat([]string{note}, r.Notes)
	} else {
		r.Accepted = &t.Acceptance
	}
	return r
}

func (t Terms) objection(r report.Report, branch string) string {
	if t.Branch != "" && branch != t.Branch {
		return "it was accepted for another target branch"
	}
	for _, e := range r.Endpoints {
		if why := t.excess(e, r.Policy.Strict); why != "" {
			return fmt.Sprintf("`%s` %s", name(e), why)
		}
	}
	return ""
}

// excess says how an endpoint goes beyond the terms, or "" when it does not.
func (t Terms) excess(now report.Endpoint, strict bool) string {
	at := slices.IndexFunc(t.Endpoints, func(e report.Endpoint) bool { return name(e) == name(now) })
	switch {
	case now.Verdict == report.Inconclusive && strict && at < 0:
		return "is now inconclusive, which `strict` refuses"
	case now.Verdict != report.Regression:
		return ""
	case at < 0 || t.Endpoints[at].Verdict != report.Regression:
		return "is a new regression"
	case !sameKind(t.Endpoints[at], now):
		return fmt.Sprintf("has a new kind of regression, %s", now.Class)
	case now.Leak > 0 && t.Endpoints[at].Leak == 0 && t.Endpoints[at].Class != report.Memory:
		return "is now served by a head that leaks memory"
	case grew(t.Endpoints[at], now):
		return "has got worse since"
	}
	return ""
}

// sameKind lets a slowdown through if the accepted figures showed one under another class, since an
// endpoint gets only the first class that applies. grew then compares its size.
func sameKind(was, now report.Endpoint) bool {
	slow := func(c report.Class) bool { return c == report.Latency || c == report.Growth }
	return now.Class == was.Class || slow(now.Class) && (slow(was.Class) || shows(was.Latency, latencyFloor) || shows(was.Tail, tailFloor))
}

func shows(slowdown *report.Change, floor float64) bool {
	return slowdown != nil && slowdown.Low > 0 && slowdown.Estimate > floor
}

func name(e report.Endpoint) string {
	return strings.TrimSpace(e.Service + " " + e.Method + " " + e.Path)
}
