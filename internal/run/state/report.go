package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// assemble builds the report from the facts alone.
func (r *runner) assemble() report.Report {
	f := &r.facts
	rep := report.Report{
		Version: report.Version, Endpoints: []report.Endpoint{}, Analysis: f.Analysis, Notes: slices.Clone(f.Notes),
		SuggestedConfig: f.SuggestedConfig, NearestOperations: f.Nearest,
		BaseCommit: f.Base, HeadCommit: f.Head, Policy: f.Policy, Method: f.method(),
	}
	if f.Base != "" {
		rep.Command = f.command()
	}
	for _, s := range f.Subjects {
		rep.Endpoints = append(rep.Endpoints, s.rows()...)
		rep.LeftOut = append(rep.LeftOut, s.leftOut()...)
		if s.Result != nil {
			rep.Notes = append(rep.Notes, s.Result.Notes...)
		}
	}
	slices.SortStableFunc(rep.Endpoints, worseFirst)
	for _, s := range f.Subjects {
		if len(rep.Endpoints) > 0 && s.Name == rep.Endpoints[0].Service {
			rep.Cause, rep.Log = s.Cause, s.Log
		}
	}
	decide(&rep, f.stops())
	r.addSources(&rep)
	r.addDiagnosis(&rep)
	r.addCitations(&rep)
	r.addPast(&rep)
	rep.Fix = f.Fix
	return rep
}

// severity orders the verdicts by which one speaks for a run that has several.
var severity = []report.Verdict{report.Skipped, report.Pass, report.Inconclusive, report.Error, report.Regression}

func graver(a, b report.Verdict) int {
	return cmp.Compare(slices.Index(severity, a), slices.Index(severity, b))
}

// decide gives the run the gravest verdict of its endpoints and its early ends.
func decide(rep *report.Report, stops []stop) {
	rep.Verdict, rep.Reason = report.Skipped, "the change reaches no endpoint"
	if len(rep.LeftOut) > 0 {
		rep.Reason = "every endpoint that the change reaches is left out"
	}
	if len(rep.Endpoints) > 0 {
		rep.Verdict, rep.Reason = rep.Endpoints[0].Verdict, ""
	}
	slices.SortStableFunc(stops, func(a, b stop) int { return graver(b.Verdict, a.Verdict) })
	for i, s := range stops {
		if i == 0 && graver(s.Verdict, rep.Verdict) >= 0 {
			rep.Verdict, rep.Reason, rep.Log = s.Verdict, s.Reason, s.Log
		} else if s.Verdict != report.Skipped {
			rep.Notes = append(rep.Notes, "Not tested: "+s.Reason)
		}
	}
}

func (f *facts) stops() []stop {
	var stops []stop
	if f.Stop != nil {
		stops = append(stops, *f.Stop)
	}
	for _, s := range f.Subjects {
		if s.Stop == nil {
			continue
		}
		named := *s.Stop
		if s.Name != "" {
			named.Reason = s.Name + ": " + named.Reason
		}
		stops = append(stops, named)
	}
	return stops
}

// rows lists the endpoints that were measured or could not be exercised.
func (s *subject) rows() []report.Endpoint {
	var rows []report.Endpoint
	if s.Result != nil {
		for _, measured := range s.Result.Endpoints {
			rows = append(rows, measured.Endpoint)
		}
	}
	if s.Validated {
		for _, op := range s.Plan.Operations {
			if op.Problem != nil {
				rows = append(rows, report.Endpoint{
					Method: op.Method, Path: op.Path, New: op.New, Verdict: report.Inconclusive,
					Finding: "was not tested: " + op.Problem.Message, Remedy: op.Problem.Remedy,
				})
			}
		}
	}
	for i := range rows {
		row := &rows[i]
		row.Service = s.Name
		if at := slices.IndexFunc(s.Picks, func(p pick) bool { return p.Endpoint == endpoint.Endpoint{Method: row.Method, Path: row.Path} }); at >= 0 {
			row.Reason = s.Picks[at].Reason
		}
	}
	return rows
}

func (s *subject) leftOut() []report.LeftOut {
	all := subject{Name: s.Name, LeftOut: slices.Clone(s.LeftOut)}
	if s.Result != nil {
		reason := "the time ran out first: `load.max_duration` bounds it"
		if s.Result.Death != nil {
			reason = s.Result.Death.Side + " died before its turn"
		}
		for _, e := range s.Result.OutOfTime {
			all.leaveOut(e, reason)
		}
	}
	return all.LeftOut
}

var classes = []report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors, report.Memory, report.Growth, report.Latency, report.Scaling}

func classRank(class report.Class) int { return slices.Index(classes, class) }

// worseFirst orders endpoints by verdict, then class, then by how bad their figures are.
func worseFirst(a, b report.Endpoint) int {
	harm := func(e report.Endpoint) float64 {
		switch {
		case e.Verdict == report.Regression && classRank(e.Class) <= classRank(report.Errors):
			return e.Head.ErrorRate - e.Base.ErrorRate
		case e.Latency == nil:
			return math.Inf(-1)
		case e.Verdict == report.Pass:
			return e.Latency.High
		default:
			return e.Latency.Estimate
		}
	}
	return cmp.Or(graver(b.Verdict, a.Verdict), cmp.Compare(classRank(a.Class), classRank(b.Class)), cmp.Compare(harm(b), harm(a)))
}

// method adds up the services' measurements, and is nil when there was none.
func (f *facts) method() *report.Method {
	var total *report.Method
	for _, s := range f.Subjects {
		if s.Result == nil {
			continue
		}
		method := s.Result.Method
		if total != nil {
			method.Pairs += total.Pairs
			method.WarmupSeconds += total.WarmupSeconds
			method.LoadSeconds += total.LoadSeconds
			method.Restarted = method.Restarted || total.Restarted
		}
		method.SetupSeconds, method.RestartSeconds = f.SetupSeconds, f.RestartSeconds
		total = &method
	}
	return total
}

func (f *facts) command() string {
	command := fmt.Sprintf("loadgate run --base %.12s --head %.12s", f.Tip, f.Head)
	if f.Intent != "" {
		command += " --intent '" + strings.ReplaceAll(f.Intent, "'", `'\''`) + "'"
	}
	if f.method() != nil {
		command += fmt.Sprintf(" --seed %d", f.Seed)
	}
	return command
}
