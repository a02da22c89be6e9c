// Package acceptance decides whether a blocking result is the one that a writer has accepted.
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
	// Doubts are the reasons for which head had made the run as a whole inconclusive.
	Doubts []string `json:"doubts,omitempty"`
}

// Possible reports whether a result can be accepted: a regression, or an inconclusive that head caused.
func Possible(r report.Report) bool {
	return r.Verdict == report.Regression || r.Verdict == report.Inconclusive && r.CausedByHead
}

// Of returns the terms on which a report is accepted.
func Of(r report.Report, by, reason string) Terms {
	t := Terms{Acceptance: report.Acceptance{By: by, Reason: reason, Commit: r.HeadCommit}}
	if doubt, ok := doubtOf(r); ok {
		t.Doubts, t.Regressions = []string{doubt}, []string{doubt}
	}
	for _, e := range r.Endpoints {
		if e.Verdict != report.Pass {
			t.Endpoints = append(t.Endpoints, e)
		}
		if blocks(e) {
			t.Regressions = append(t.Regressions, strings.TrimSpace(name(e)+" "+e.Finding))
		}
	}
	return t
}

// Together joins the terms of the pull requests in a merge group, which holds all their changes.
func Together(all []Terms, branch string) Terms {
	if len(all) == 1 {
		return all[0]
	}
	var joined Terms
	var writers, reasons []string
	for _, t := range all {
		if t.appliesTo(branch) {
			writers, reasons, joined.Commit = append(writers, t.By), append(reasons, t.Reason), t.Commit
			joined.Regressions = append(joined.Regressions, t.Regressions...)
			joined.Endpoints, joined.Doubts = append(joined.Endpoints, t.Endpoints...), append(joined.Doubts, t.Doubts...)
		}
	}
	slices.Sort(writers)
	joined.By, joined.Reason = strings.Join(slices.Compact(writers), ", "), strings.Join(reasons, "; ")
	return joined
}

// Apply marks a result against the branch as accepted, if the terms cover it. If not, it adds a
// note that says why. The zero Terms change nothing.
func (t Terms) Apply(r report.Report, branch string) report.Report {
	if !Possible(r) || t.By == "" {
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

func (t Terms) appliesTo(branch string) bool { return t.Branch == "" || t.Branch == branch }

func (t Terms) objection(r report.Report, branch string) string {
	if !t.appliesTo(branch) {
		return "it was accepted for another target branch"
	}
	if doubt, ok := doubtOf(r); ok && !slices.Contains(t.Doubts, doubt) {
		return "head makes it inconclusive for a new reason"
	}
	for _, e := range r.Endpoints {
		if why := t.objectionTo(e, r.Policy.Strict); why != "" && !t.timesAtLast(e, r.HeadCommit) {
			return fmt.Sprintf("`%s` %s", name(e), why)
		}
	}
	if r.EndedEarly() {
		return "it ended before every endpoint was measured, and `/loadtest` now measures them all"
	}
	return ""
}

// doubtOf returns why head made the run inconclusive, when its endpoints are not the whole reason.
func doubtOf(r report.Report) (_ string, ok bool) {
	byEndpoint := slices.ContainsFunc(r.Endpoints, func(e report.Endpoint) bool { return e.CausedByHead })
	return r.Reason, r.CausedByHead && (r.Reason != "" || !byEndpoint)
}

func blocks(e report.Endpoint) bool {
	return e.Verdict == report.Regression || e.Verdict == report.Inconclusive && e.CausedByHead
}

// objectionTo returns "" when the endpoint needs no acceptance, or any accepted result covers it.
func (t Terms) objectionTo(now report.Endpoint, strict bool) string {
	why := excess(report.Endpoint{Verdict: report.Pass}, now, strict)
	for _, was := range t.Endpoints {
		if why != "" && name(was) == name(now) {
			why = excess(was, now, strict)
		}
	}
	return why
}

// timesAtLast reports whether the endpoint is slow in the very commit whose scaling was accepted before it had been timed.
func (t Terms) timesAtLast(now report.Endpoint, commit string) bool {
	return commit == t.Commit && now.Class == report.Latency && slices.ContainsFunc(t.Endpoints, func(was report.Endpoint) bool {
		return name(was) == name(now) && was.Class == report.Scaling && was.Head.Requests == 0
	})
}

// excess says how an endpoint goes beyond what was accepted of it, or "" when it does not.
func excess(was, now report.Endpoint, strict bool) string {
	switch {
	case now.Verdict == report.Inconclusive && now.CausedByHead && !sameDoubt(was, now):
		return "is inconclusive for a new reason, which head caused"
	case now.Verdict == report.Inconclusive && strict && was.Verdict == report.Pass:
		return "is now inconclusive, which `strict` refuses"
	case now.Verdict != report.Regression:
		return ""
	case was.Verdict != report.Regression:
		return "is a new regression"
	case !sameKind(was, now):
		return fmt.Sprintf("has a new kind of regression, %s", now.Class)
	case now.Leak > 0 && was.Leak == 0 && was.Class != report.Memory:
		return "is now served by a head that leaks memory"
	case grew(was, now):
		return "has got worse since"
	}
	return ""
}

// sameDoubt tells a reply that lost its content from a head that cannot be measured. A regression
// covers the first only if its writer was shown the two replies too.
func sameDoubt(was, now report.Endpoint) bool {
	sawReplies := was.Replies != nil
	sameObstacle := was.CausedByHead && was.Obstacle == now.Obstacle
	return (sameObstacle || was.Verdict == report.Regression && sawReplies) && sawReplies == (now.Replies != nil) && !failsMore(was, now)
}

// sameKind lets a slowdown through if the accepted figures showed one under another class, since an
// endpoint gets only the first class that applies. grew then compares its size.
func sameKind(was, now report.Endpoint) bool {
	slow := func(c report.Class) bool { return c == report.Latency || c == report.Growth }
	wasSlow := slow(was.Class) || shows(was.Latency, latencyFloor) || shows(was.Tail, tailFloor)
	return now.Class == was.Class || wasSlow && (slow(now.Class) || now.Class == report.Scaling)
}

func shows(slowdown *report.Change, floor float64) bool {
	return slowdown != nil && slowdown.Low > 0 && slowdown.Estimate > floor
}

func name(e report.Endpoint) string {
	return strings.TrimSpace(e.Service + " " + e.Method + " " + e.Path)
}
