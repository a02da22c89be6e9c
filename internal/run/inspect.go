package run

import (
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// View is what a state holds, for a page, an audit or an MCP client.
type View struct {
	Repo string
	policy.Commits
	Intent string
	Seed   uint32
	Config string
	// Served is nil for a run that began in a terminal.
	Served *Served
	// Report is the final one when Ended. Before that, it has no verdict until the measurement has
	// given one or the run has stopped, and no analysis until that has passed the screen.
	Report   report.Report
	Ended    bool
	Services []ServiceView
	Calls    []calllog.Call
}

// ServiceView is what is known of one service. Each field is empty until its step has run.
type ServiceView struct {
	Name  string
	Picks []Picked
	// Script is written from the plan, and imports Functions. ScriptHash is of the one that ran.
	Script, Functions, ScriptHash string
	Result                        *measure.Result
	// BaseLog and HeadLog are the ends of the sides' output.
	BaseLog, HeadLog string
}

// Picked is an endpoint that the run set out to test.
type Picked struct {
	endpoint.Endpoint
	Reason string
}

// Inspect reads a state. It needs neither the repository nor the services.
func Inspect(state pipeline.State) (View, error) {
	r := newRunner(Options{})
	if err := r.load(state); err != nil {
		return View{}, err
	}
	f := &r.facts
	view := View{Repo: f.Repo, Commits: f.Commits, Intent: f.Intent, Seed: f.Seed, Config: f.Config, Served: f.Served, Calls: f.Calls, Ended: f.Report != nil}
	if view.Ended {
		view.Report = *f.Report
	} else {
		view.Report = r.reportSoFar(state)
	}
	for _, s := range f.Subjects {
		view.Services = append(view.Services, s.view())
	}
	return view, nil
}

func (r *runner) reportSoFar(state pipeline.State) report.Report {
	rep := r.assemble()
	switch state.Stage {
	case pipeline.Screen, pipeline.TryFix, pipeline.RunTest, pipeline.Preflight, pipeline.Correlate, pipeline.DetectAnomalies:
	case pipeline.Analyze:
		rep.Analysis = ""
	default:
		if state.Outcome != pipeline.Stopped {
			rep.Verdict, rep.Reason = "", ""
		}
	}
	return rep
}

func (s *subject) view() ServiceView {
	view := ServiceView{Name: s.Name, Result: s.Result, BaseLog: s.Logs.Base, HeadLog: s.Logs.Head}
	for _, p := range s.Picks {
		view.Picks = append(view.Picks, Picked{p.Endpoint, p.Reason})
	}
	if s.Plan != nil {
		view.Script, view.Functions, view.ScriptHash = s.Plan.Script(), s.Plan.Functions, s.ScriptHash
	}
	return view
}
