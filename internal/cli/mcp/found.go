package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const mostFiles = 50

// found is what one action added to the run. Each action fills in a few fields.
type found struct {
	commits
	FilesChanged int              `json:"files_changed,omitempty"`
	Files        []string         `json:"files,omitempty"`
	Endpoints    []picked         `json:"endpoints,omitempty"`
	LeftOut      []report.LeftOut `json:"left_out,omitempty"`
	Nearest      []string         `json:"nearest_operations,omitempty"`

	Docs    []report.Citation `json:"docs,omitempty"`
	Scripts []script          `json:"scripts,omitempty"`
	// Untestable holds the endpoints that validation could not exercise.
	Untestable []report.Endpoint `json:"untestable,omitempty"`

	Verdict   report.Verdict    `json:"verdict,omitempty"`
	Headline  string            `json:"headline,omitempty"`
	Measured  []report.Endpoint `json:"measured,omitempty"`
	Sources   []report.Source   `json:"sources,omitempty"`
	Findings  []report.Finding  `json:"findings,omitempty"`
	Cause     string            `json:"cause,omitempty"`
	Diagnosis *report.Diagnosis `json:"diagnosis,omitempty"`
	Analysis  string            `json:"analysis,omitempty"`
	Fix       *report.Fix       `json:"fix,omitempty"`

	// Reason, Log and SuggestedConfig say why this action stopped the run.
	Reason          string   `json:"reason,omitempty"`
	Log             string   `json:"log,omitempty"`
	SuggestedConfig string   `json:"suggested_config,omitempty"`
	Notes           []string `json:"notes,omitempty"`
}

// commits is what a run compares.
type commits struct {
	Mode       string `json:"mode,omitempty"`
	RepoPath   string `json:"repo_path,omitempty"`
	BaseCommit string `json:"base_commit,omitempty"`
	HeadCommit string `json:"head_commit,omitempty"`
	Intent     string `json:"intent,omitempty"`
	Seed       uint32 `json:"seed,omitempty"`
}

type picked struct {
	Service string `json:"service,omitempty"`
	endpoint.Endpoint
	Reason string `json:"reason"`
}

// script stands for a script, which is too long to send with each step.
type script struct {
	Service string `json:"service,omitempty"`
	Lines   int    `json:"lines"`
	Changed bool   `json:"changed"`
	URI     string `json:"uri"`
}

// whatWasFound compares the states on either side of a step, and returns the later one's view too.
func whatWasFound(ctx context.Context, before, after pipeline.State) (*found, run.View, error) {
	old, oldErr := run.Inspect(before)
	view, err := run.Inspect(after)
	if err = cmp.Or(oldErr, err); err != nil {
		return nil, view, err
	}
	f, rep := new(found), view.Report
	f.describe(after.Stage, old, view)
	if after.Stage == pipeline.ReadDiff {
		f.listFiles(ctx, view)
	}
	if after.Outcome == pipeline.Stopped && before.Outcome != pipeline.Stopped {
		f.Verdict, f.Reason, f.Log, f.SuggestedConfig = rep.Verdict, rep.Reason, rep.Log, rep.SuggestedConfig
	}
	if !view.Ended {
		f.Notes = added(old.Report.Notes, rep.Notes, func(note string) string { return note })
		f.Findings = added(old.Report.Findings, rep.Findings, func(f report.Finding) string { return f.Source + f.Service + f.Endpoint + f.Text })
	}
	return f, view, nil
}

func (f *found) describe(action pipeline.Action, old, view run.View) {
	switch rep := view.Report; action {
	case pipeline.SelectMode:
		f.commits = commitsOf(view)
	case pipeline.ExtractEndpoints, pipeline.ParseIntent:
		f.Endpoints, f.LeftOut, f.Nearest = picksOf(view), rep.LeftOut, rep.NearestOperations
	case pipeline.DocLookup:
		f.Docs = rep.Docs
	case pipeline.Scaffold, pipeline.GenerateScript, pipeline.FixScript:
		f.Scripts = scriptsOf(old, view)
	case pipeline.ValidateScript:
		f.Endpoints, f.Untestable = picksOf(view), rep.Endpoints
	case pipeline.RunTest:
		f.Verdict, f.Headline, f.Measured, f.LeftOut = rep.Verdict, rep.Headline(), rep.Endpoints, rep.LeftOut
	case pipeline.Preflight, pipeline.Correlate:
		f.Sources = rep.Sources
	case pipeline.Analyze:
		f.Verdict, f.Cause, f.Diagnosis = rep.Verdict, rep.Cause, rep.Diagnosis
	case pipeline.Screen:
		f.Analysis = rep.Analysis
	case pipeline.TryFix:
		f.Fix = rep.Fix
	case pipeline.Report:
		f.Verdict, f.Headline = rep.Verdict, rep.Headline()
	}
}

// listFiles adds nothing when the diff cannot be read, since the action has then said why.
func (f *found) listFiles(ctx context.Context, view run.View) {
	repo, err := git.Open(ctx, view.Repo)
	if err != nil {
		return
	}
	changes, _ := repo.Changes(ctx, view.Base, view.Head)
	f.FilesChanged = len(changes)
	for _, change := range changes[:min(len(changes), mostFiles)] {
		f.Files = append(f.Files, cmp.Or(change.NewPath, change.OldPath))
	}
}

func commitsOf(view run.View) commits {
	c := commits{RepoPath: view.Repo, BaseCommit: view.Base, HeadCommit: view.Head, Intent: view.Intent, Seed: view.Seed}
	if view.Intent != "" {
		c.Mode = "intent"
	} else if view.Repo != "" {
		c.Mode = "diff"
	}
	return c
}

func picksOf(view run.View) (picks []picked) {
	for _, service := range view.Services {
		for _, pick := range service.Picks {
			picks = append(picks, picked{service.Name, pick.Endpoint, pick.Reason})
		}
	}
	return picks
}

func scriptsOf(old, view run.View) (scripts []script) {
	for _, service := range view.Services {
		same := func(was run.ServiceView) bool { return was.Name == service.Name && was.Script == service.Script }
		if service.Script != "" {
			scripts = append(scripts, script{service.Name, strings.Count(service.Script, "\n"), !slices.ContainsFunc(old.Services, same), scheme + "script"})
		}
	}
	return scripts
}

func added[T any](old, now []T, key func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(now), func(item T) bool {
		return slices.ContainsFunc(old, func(was T) bool { return key(was) == key(item) })
	})
}
