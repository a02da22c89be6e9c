package state

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// Assemble builds the report from the facts alone.
func (r *Run) Assemble() report.Report {
	rep := report.Report{
		Version: report.Version, Endpoints: []report.Endpoint{}, Analysis: r.Analysis, Notes: slices.Clone(r.Notes),
		SuggestedConfig: r.SuggestedConfig, NearestOperations: r.Nearest,
		BaseCommit: r.Base, HeadCommit: r.Head, Policy: r.Policy, Method: r.method(),
		Docs: r.Docs, Fix: r.Fix, SeenBefore: r.SeenBefore, Runbooks: r.Runbooks, Drift: r.Drift,
	}
	if r.Base != "" {
		rep.Command = r.command()
	}
	for _, s := range r.Services {
		rep.Endpoints = append(rep.Endpoints, s.rows()...)
		rep.LeftOut = append(rep.LeftOut, s.leftOut()...)
		if s.Result != nil {
			rep.Notes = append(rep.Notes, s.Result.Notes...)
		}
	}
	slices.SortStableFunc(rep.Endpoints, worseFirst)
	for _, s := range r.Services {
		if len(rep.Endpoints) > 0 && s.Name == rep.Endpoints[0].Service {
			rep.Cause, rep.Log = s.Cause, s.Log
		}
	}
	decide(&rep, r.stops())
	r.addEvidence(&rep)
	return rep
}

func (r *Run) addEvidence(rep *report.Report) {
	for _, s := range r.Services {
		for _, status := range slices.Concat(s.Traces, s.Sources) {
			rep.Sources = append(rep.Sources, report.Source{Name: status.Name, Service: s.Name, Problem: status.Problem})
		}
		rep.Sources = append(rep.Sources, s.LocalSources...)
		rep.Findings = append(rep.Findings, s.Findings...)
		if rep.Method != nil {
			rep.Method.DiagnosisSeconds += s.DiagnosisSeconds
		}
		if len(s.Authored) > 0 {
			rep.Notes = append(rep.Notes, s.authorshipNote())
		}
	}
	if s := r.Worst(*rep); s != nil {
		rep.Diagnosis = s.Diagnosis
	}
}

// severity orders the verdicts by which one speaks for a run that has several.
var severity = []report.Verdict{report.Skipped, report.Pass, report.Inconclusive, report.Error, report.Regression}

func graver(a, b report.Verdict) int {
	return cmp.Compare(slices.Index(severity, a), slices.Index(severity, b))
}

// decide gives the run the gravest verdict of its endpoints and its early ends.
func decide(rep *report.Report, stops []Stop) {
	rep.Verdict, rep.Reason = report.Skipped, "the change reaches no endpoint"
	if len(rep.LeftOut) > 0 {
		rep.Reason = "every endpoint that the change reaches is left out"
	}
	if len(rep.Endpoints) > 0 {
		rep.Verdict, rep.Reason = rep.Endpoints[0].Verdict, ""
	}
	slices.SortStableFunc(stops, func(a, b Stop) int { return graver(b.Verdict, a.Verdict) })
	for i, s := range stops {
		if i == 0 && graver(s.Verdict, rep.Verdict) >= 0 {
			rep.Verdict, rep.Reason, rep.Log = s.Verdict, s.Reason, s.Log
		} else if s.Verdict != report.Skipped {
			rep.Notes = append(rep.Notes, "Not tested: "+s.Reason)
		}
	}
}

func (r *Run) stops() []Stop {
	var stops []Stop
	if r.Stop != nil {
		stops = append(stops, *r.Stop)
	}
	for _, s := range r.Services {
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
func (s *Service) rows() []report.Endpoint {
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
		if at := slices.IndexFunc(s.Picks, func(p Pick) bool { return p.Endpoint == endpoint.Endpoint{Method: row.Method, Path: row.Path} }); at >= 0 {
			row.Reason = s.Picks[at].Reason
		}
	}
	return rows
}

func (s *Service) leftOut() []report.LeftOut {
	all := Service{Name: s.Name, LeftOut: slices.Clone(s.LeftOut)}
	if s.Result != nil {
		reason := "the time ran out first: `load.max_duration` bounds it"
		if s.Result.Death != nil {
			reason = s.Result.Death.Side + " died before its turn"
		}
		for _, e := range s.Result.OutOfTime {
			all.LeaveOut(e, reason)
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
func (r *Run) method() *report.Method {
	var total *report.Method
	for _, s := range r.Services {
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
		method.SetupSeconds, method.RestartSeconds = r.SetupSeconds, r.RestartSeconds
		total = &method
	}
	return total
}

func (r *Run) command() string {
	command := fmt.Sprintf("loadgate run --base %.12s --head %.12s", r.Tip, r.Head)
	if r.Intent != "" {
		command += " --intent '" + strings.ReplaceAll(r.Intent, "'", `'\''`) + "'"
	}
	if r.method() != nil {
		command += fmt.Sprintf(" --seed %d", r.Seed)
	}
	return command
}
