package run

import (
	"encoding/json"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/state"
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
	Served *state.Served
	// Report is the final one when Ended. Before that, it has no verdict until the measurement has
	// given one or the run has stopped, and no analysis until that has passed the screen.
	Report   report.Report
	Ended    bool
	Services []ServiceView
	Calls    []calllog.Call
	// Profiles are those of the regression that the report explains. It may be nil.
	Profiles *profile.Capture
}

// ServiceView is what is known of one service. Each field is empty until its step has run.
type ServiceView struct {
	Name  string
	Picks []state.Pick
	// Script is written from the plan, and imports Functions. ScriptHash is of the one that ran.
	Script, Functions, ScriptHash string
	Result                        *measure.Result
	Fill                          *state.Fill
	// BaseLog and HeadLog are the ends of the sides' output.
	BaseLog, HeadLog string
}

// Inspect reads a state. It needs neither the repository nor the services.
func Inspect(at pipeline.State) (View, error) {
	f, err := state.Read(at)
	if err != nil {
		return View{}, err
	}
	view := View{Repo: f.Repo, Commits: f.Commits, Intent: f.Intent, Seed: f.Seed, Config: f.Config, Served: f.Served, Calls: f.Calls, Ended: f.Report != nil}
	if view.Ended {
		view.Report = *f.Report
	} else {
		view.Report = reportSoFar(f, at)
	}
	for _, s := range f.Services {
		view.Services = append(view.Services, viewOf(s))
		if rows := view.Report.Endpoints; len(rows) > 0 && rows[0].Service == s.Name {
			view.Profiles = s.Profiles
		}
	}
	return view, nil
}

func reportSoFar(facts *state.Run, at pipeline.State) report.Report {
	rep := facts.Assemble()
	switch at.Stage {
	case pipeline.Screen, pipeline.TryFix, pipeline.RunTest, pipeline.Preflight, pipeline.Correlate, pipeline.DetectAnomalies:
	case pipeline.Analyze:
		rep.Analysis = ""
	default:
		if at.Outcome != pipeline.Stopped {
			rep.Verdict, rep.Reason = "", ""
		}
	}
	return rep
}

func viewOf(s *state.Service) ServiceView {
	view := ServiceView{Name: s.Name, Picks: s.Picks, Result: s.Result, Fill: s.Fill, BaseLog: s.Logs.Base, HeadLog: s.Logs.Head}
	if s.Plan != nil {
		view.Script, view.Functions, view.ScriptHash = s.Plan.Script(), s.Plan.Functions, s.ScriptHash
	}
	return view
}

// Rewritten reports whether Script is not the one that ran, since another version of loadgate wrote that.
func (s ServiceView) Rewritten() bool {
	return s.ScriptHash != "" && s.ScriptHash != state.HashScript(s.Script)
}

// RecallScripts replaces each rewritten script with the one that ran, if the entries hold it.
func (v *View) RecallScripts(entries []pipeline.Entry) {
	for _, e := range slices.Backward(entries) {
		if e.State.Stage != pipeline.ValidateScript && e.State.Stage != pipeline.RunTest {
			continue
		}
		if !slices.ContainsFunc(v.Services, ServiceView.Rewritten) {
			return
		}
		var recorded struct{ Subjects []state.RanScript }
		_ = json.Unmarshal(e.State.Facts, &recorded) // Facts that cannot be read hold no script.
		for i, service := range v.Services {
			holds := func(s state.RanScript) bool { return s.ScriptText != "" && s.ScriptHash == service.ScriptHash }
			if at := slices.IndexFunc(recorded.Subjects, holds); at >= 0 {
				v.Services[i].Script = recorded.Subjects[at].ScriptText
			}
		}
	}
}

// Relocate returns the state of the same run, with its repository in another folder.
func Relocate(at pipeline.State, repo string) (pipeline.State, error) {
	facts, err := state.Read(at)
	if err == nil {
		facts.Repo = repo
		at.Facts, err = json.Marshal(facts)
	}
	return at, err
}
