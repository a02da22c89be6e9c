package state

import (
	"fmt"
	"slices"
	"strings"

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
		rows, excused := s.excuse(s.rows())
		rep.Endpoints = append(rep.Endpoints, rows...)
		rep.LeftOut = slices.Concat(rep.LeftOut, s.LeftOut, excused)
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
	r.addUses(&rep)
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
			rep.Verdict, rep.Reason, rep.Log, rep.Unserved = s.Verdict, s.Reason, s.Log, s.Unserved
		} else if s.Verdict != report.Skipped {
			rep.Notes = append(rep.Notes, "Not tested: "+s.Reason)
		}
	}
	rep.CausedByHead = rep.Verdict == report.Inconclusive && (slices.ContainsFunc(stops, func(s Stop) bool { return s.CausedByHead }) ||
		slices.ContainsFunc(rep.Endpoints, func(e report.Endpoint) bool { return e.CausedByHead }))
}

func (r *Run) stops() []Stop {
	stops := slices.Clone(r.Unstarted)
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
