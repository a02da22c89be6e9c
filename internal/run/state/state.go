// Package state holds what a run's actions have found, and assembles the report from it. It is
// journalled after each action, so it holds recipes and never a live thing or a secret, and the
// JSON name of a field cannot change.
package state

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Run is the facts on one run.
type Run struct {
	Repo string `json:"repo"`
	policy.Commits
	Intent string `json:"intent,omitempty"`
	Seed   uint32 `json:"seed"`
	// Config is the file that gave the policy, redacted.
	Config      string  `json:"config,omitempty"`
	SplunkIndex string  `json:"splunk_index,omitempty"`
	Served      *Served `json:"served,omitempty"`

	Policy report.Policy `json:"policy"`
	// SuggestedConfig is the best guess for a repository with no config. FoundConfig is the same when it was
	// seen to work, and then what the run goes by.
	FoundConfig     string   `json:"found_config,omitempty"`
	SuggestedConfig string   `json:"suggested_config,omitempty"`
	Notes           []string `json:"notes,omitempty"`
	Nearest         []string `json:"nearest,omitempty"`
	// Stop is why the whole run ended early.
	Stop     *Stop      `json:"stop,omitempty"`
	Services []*Service `json:"subjects,omitempty"`
	// Unstarted has a stop for each service that the change may reach, and for which no config was found.
	Unstarted []Stop `json:"unstarted,omitempty"`

	SetupSeconds   float64           `json:"setup_seconds,omitempty"`
	RestartSeconds float64           `json:"restart_seconds,omitempty"`
	Analysis       string            `json:"analysis,omitempty"`
	Docs           []report.Citation `json:"docs,omitempty"`
	// Guidance is what the k6 MCP server has for a model that writes requests.
	Guidance string `json:"guidance,omitempty"`
	// Draft is the writer's analysis between analyze and screen. It is never shown.
	Draft *string `json:"draft,omitempty"`

	SeenBefore []report.Precedent `json:"seen_before,omitempty"`
	Runbooks   []report.Runbook   `json:"runbooks,omitempty"`
	Drift      []report.Drift     `json:"drift,omitempty"`
	Fix        *report.Fix        `json:"fix,omitempty"`
	// Uses and Sweep are the report's. Sweep is set from a sweep's first action on.
	Uses  []report.Uses `json:"uses,omitempty"`
	Sweep *report.Sweep `json:"sweep,omitempty"`
	// Calls are those made to models and to telemetry sources.
	Calls []calllog.Call `json:"calls,omitempty"`
	// Report is set by the last action.
	Report *report.Report `json:"report,omitempty"`
}

// Read decodes the facts of a journalled state.
func Read(at pipeline.State) (*Run, error) {
	run := &Run{}
	if len(at.Facts) == 0 {
		return run, nil
	}
	if err := json.Unmarshal(at.Facts, run); err != nil {
		return nil, fmt.Errorf("reading the run's state: %w", err)
	}
	return run, nil
}

// Active lists the services that still have something to test.
func (r *Run) Active() []*Service {
	return slices.DeleteFunc(slices.Clone(r.Services), func(s *Service) bool { return s.Stop != nil || len(s.Picks) == 0 })
}

// Note adds the notes that the run does not have yet.
func (r *Run) Note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

// Outcome tells the state machine which edge to take.
func (r *Run) Outcome() pipeline.Outcome {
	active := r.Active()
	switch {
	case r.Stop != nil || len(r.Services) > 0 && len(active) == 0:
		return pipeline.Stopped
	case slices.ContainsFunc(active, func(s *Service) bool { return s.Validation != nil }):
		return pipeline.Repairable
	default:
		return pipeline.Done
	}
}

// Worst is the service of the report's worst regression, or nil when it has none.
func (r *Run) Worst(rep report.Report) *Service {
	if rep.Verdict != report.Regression || len(rep.Endpoints) == 0 {
		return nil
	}
	return r.Services[slices.IndexFunc(r.Services, func(s *Service) bool { return s.Name == rep.Endpoints[0].Service })]
}

// AddFindings adds to a service's findings, with ids that no other service's have.
func (r *Run) AddFindings(s *Service, add func(*diagnosis.Ledger)) {
	ledger := diagnosis.Ledger{Service: s.Name, Findings: s.Findings}
	for _, other := range r.Services {
		if other != s {
			ledger.Elsewhere += len(other.Findings)
		}
	}
	add(&ledger)
	s.Findings = ledger.Findings
}
