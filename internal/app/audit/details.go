package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Summary is a run's line in a list.
type Summary struct {
	ID string `json:"id"`
	// Store is local or postgres.
	Store string `json:"store"`
	// Repository is owner/name for a server's run, and a folder for a local one.
	Repository  string    `json:"repository,omitempty"`
	PullRequest int       `json:"pull_request,omitempty"`
	Started     time.Time `json:"started"`
	// Status is the server's, or reported or unfinished for a local run, or damaged for either.
	Status     string          `json:"status"`
	Stage      pipeline.Action `json:"stage,omitempty"`
	Verdict    report.Verdict  `json:"verdict,omitempty"`
	BaseCommit string          `json:"base_commit,omitempty"`
	HeadCommit string          `json:"head_commit,omitempty"`
}

// Details is what happened in a run, and what is needed to repeat it.
type Details struct {
	Summary
	Journal   Verification   `json:"journal"`
	Intent    string         `json:"intent,omitempty"`
	Seed      uint32         `json:"seed,omitempty"`
	K6Version string         `json:"k6_version,omitempty"`
	Command   string         `json:"command,omitempty"`
	Config    string         `json:"config,omitempty"`
	Scripts   []Script       `json:"scripts,omitempty"`
	Calls     []calllog.Call `json:"calls,omitempty"`
	History   []Step         `json:"history"`
	// Report is nil until the run has ended.
	Report *report.Report `json:"report,omitempty"`
	// profiles are too large to come unasked.
	profiles *profile.Capture
}

// Script is one service's k6 script.
type Script struct {
	Service string `json:"service,omitempty"`
	Text    string `json:"text"`
	// Functions is the config's own script, which Text imports as functions.js.
	Functions string `json:"functions,omitempty"`
	// SHA256 is of the script that ran. Rewritten is true when Text is not that one.
	SHA256    string `json:"sha256,omitempty"`
	Rewritten bool   `json:"rewritten,omitempty"`
}

// Step is a journal entry without its state.
type Step struct {
	Seq     int              `json:"seq"`
	Action  pipeline.Action  `json:"action"`
	Inputs  pipeline.Inputs  `json:"inputs"`
	Started time.Time        `json:"started"`
	Seconds float64          `json:"seconds"`
	Outcome pipeline.Outcome `json:"outcome,omitempty"`
	Refused bool             `json:"refused"`
	// RefusalReason is a refusal's code, such as invalid_transition, and Message the rest of it.
	RefusalReason string           `json:"refusal_reason,omitempty"`
	Message       string           `json:"message,omitempty"`
	Marker        bool             `json:"marker,omitempty"`
	From          *pipeline.Origin `json:"from,omitempty"`
}

// Steps leaves the states out of a history.
func Steps(entries []pipeline.Entry) []Step {
	listed := make([]Step, len(entries))
	for i, e := range entries {
		step := Step{Seq: e.Seq, Action: e.Action, Inputs: e.Inputs, Started: e.Started, Seconds: e.Seconds, Refused: e.Refused != "", Marker: e.Marker, From: e.From}
		step.RefusalReason, step.Message, _ = strings.Cut(e.Refused, ": ")
		if !step.Refused && !step.Marker {
			step.Outcome = e.State.Outcome
		}
		listed[i] = step
	}
	return listed
}

// Latest returns the last entry that holds a run: a reset at the end does not hide what came before.
// It is the zero Entry when no step was taken.
func Latest(entries []pipeline.Entry) pipeline.Entry {
	for _, e := range slices.Backward(entries) {
		if e.State.Stage != "" && e.Refused == "" {
			return e
		}
	}
	return pipeline.Entry{}
}

// Details describes the run as it was after an entry, or with a nil seq as it last was. A damaged
// journal is described up to the damage.
func (j *Journal) Details(seq *int) (Details, error) {
	d := Details{Journal: j.Verify(Anchor{})}
	entries, _ := pipeline.History(j.records) // d.Journal names the damage.
	state := Latest(entries).State
	if seq != nil {
		if *seq < 0 || *seq >= len(entries) {
			return d, fmt.Errorf("run %s has no entry %d: it has %d that can be read, numbered from 0", j.ID, *seq, len(entries))
		}
		state = entries[*seq].State
	}
	d.History = Steps(entries)
	view, err := run.Inspect(state)
	d.Summary = j.summary(entries, state, view)
	if !d.Journal.Intact {
		d.Status = "damaged"
	}
	if err != nil {
		return d, fmt.Errorf("run %s: %w", j.ID, err)
	}
	view.RecallScripts(entries)
	d.describe(view)
	return d, nil
}

func (j *Journal) summary(entries []pipeline.Entry, state pipeline.State, view run.View) Summary {
	s := Summary{ID: j.ID, Store: "local", Repository: view.Repo, Started: j.created.UTC(), Status: "unfinished", Stage: state.Stage, BaseCommit: view.Base, HeadCommit: view.Head}
	if view.Ended {
		s.Status, s.Verdict = "reported", view.Report.Verdict
	}
	if j.row != nil {
		s.Store, s.Repository, s.PullRequest, s.Status = "postgres", j.Repository, j.row.Number, string(j.row.Status)
		s.Verdict, s.HeadCommit = cmp.Or(s.Verdict, j.row.Verdict), cmp.Or(s.HeadCommit, j.row.Head)
	} else if len(entries) > 0 {
		s.Started = entries[0].Started
	}
	return s
}

func (d *Details) describe(view run.View) {
	d.Intent, d.Seed, d.Command, d.Config, d.Calls = view.Intent, view.Seed, view.Report.Command, view.Config, view.Calls
	if view.Served != nil {
		d.Intent = cmp.Or(d.Intent, view.Served.AlsoIntent)
	}
	if view.Report.Method != nil {
		d.K6Version = view.Report.Method.K6
	}
	if view.Ended {
		d.Report = &view.Report
	}
	d.Scripts, d.profiles = Scripts(view), view.Profiles
}

// Profiles returns those of the run's worst regression. When there are none, Missing says why.
func (d Details) Profiles() profile.Capture {
	if d.profiles == nil {
		return profile.Capture{Missing: "only a slowdown or a leak is profiled"}
	}
	return *d.profiles
}

// Scripts lists the scripts that have been written.
func Scripts(view run.View) []Script {
	scripts := []Script{}
	for _, service := range view.Services {
		if service.Script != "" {
			scripts = append(scripts, Script{service.Name, service.Script, service.Functions, service.ScriptHash, service.Rewritten()})
		}
	}
	return scripts
}

// List sums up the newest runs, or all with a limit of zero. With an error, it returns the rest.
func (a *Archive) List(ctx context.Context, limit int) ([]Summary, error) {
	runs, failure := a.Runs(ctx, limit)
	summaries := []Summary{}
	for _, run := range runs {
		journal, err := a.Load(ctx, run)
		if err == nil {
			var details Details
			details, err = journal.Details(nil)
			summaries = append(summaries, details.Summary)
		}
		failure = errors.Join(failure, err)
	}
	// A local id tells the time only to the second.
	slices.SortStableFunc(summaries, func(a, b Summary) int { return b.Started.Compare(a.Started) })
	return summaries, failure
}
