package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
)

// runner performs the actions. Beside the facts it holds the live things, each of which comes up
// when an action first needs it, and so comes up again when another process resumes the run.
type runner struct {
	Options
	facts    facts
	redactor *redact.Redactor

	openRepo *git.Repo
	settings *policy.Settings
	program  *k6.Program
	stages   map[string]*stage
	confined confinement

	scratchLock sync.Mutex
	workDir     *proc.TempDir
}

func newRunner(options Options) *runner {
	options.Integrations.Models = options.Integrations.Models.ForRun()
	return &runner{Options: options, redactor: redact.New(), stages: map[string]*stage{}}
}

func (r *runner) load(state pipeline.State) error {
	r.facts = facts{}
	if len(state.Facts) == 0 {
		return nil
	}
	if err := json.Unmarshal(state.Facts, &r.facts); err != nil {
		return fmt.Errorf("reading the run's state: %w", err)
	}
	return nil
}

func (r *runner) perform(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, state pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
	if err := r.load(state); err != nil {
		return "", nil, err
	}
	calls := calllog.New(r.redactor, r.facts.Calls)
	err := r.act(calls.Attach(ctx), action, inputs, state)
	r.facts.Calls = calls.Calls()
	fixable := action == pipeline.Screen && r.fixable(ctx)
	// Whatever an interrupted action saw, such as a killed build, is no finding.
	if ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	if err != nil {
		r.facts.Stop = r.stopFor(err)
	}
	r.facts.recordScripts(action)
	encoded, err := json.Marshal(r.facts)
	return r.outcome(fixable), encoded, err
}

func (r *runner) act(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, state pipeline.State) error {
	switch action {
	case pipeline.SelectMode:
		return r.selectMode(ctx, inputs)
	case pipeline.ReadDiff:
		return r.readDiff(ctx)
	case pipeline.ExtractEndpoints:
		return r.extractEndpoints(ctx)
	case pipeline.ParseIntent:
		return r.parseIntent(ctx)
	case pipeline.DocLookup:
		r.docLookup(ctx)
	case pipeline.Scaffold:
		return r.eachSubject(ctx, r.scaffold)
	case pipeline.GenerateScript:
		r.generateScript(ctx)
	case pipeline.ValidateScript:
		return r.eachSubject(ctx, func(ctx context.Context, s *subject, st *stage) error {
			return r.validateScript(ctx, s, st, state.CanRepair())
		})
	case pipeline.FixScript:
		r.fixScript(ctx)
	case pipeline.RunTest:
		return r.eachSubject(ctx, r.runTest)
	case pipeline.Preflight:
		r.preflight(ctx)
	case pipeline.Correlate:
		r.correlate(ctx, inputs.SplunkSPL)
	case pipeline.DetectAnomalies:
		r.detectAnomalies(ctx)
	case pipeline.Analyze:
		r.analyze(ctx)
	case pipeline.Screen:
		r.screen(ctx)
	case pipeline.TryFix:
		r.tryFix(ctx)
	case pipeline.Report:
		r.remember(ctx, r.assemble())
		r.facts.Report = new(r.assemble())
	}
	return nil
}

func (r *runner) outcome(fixable bool) pipeline.Outcome {
	if fixable {
		return pipeline.Fixable
	}
	active := r.facts.active()
	if r.facts.Stop != nil || len(r.facts.Subjects) > 0 && len(active) == 0 {
		return pipeline.Stopped
	}
	for _, s := range active {
		if s.Validation != nil {
			return pipeline.Repairable
		}
	}
	return pipeline.Done
}

// eachSubject does the work for each service that has something to test. One service's failure does
// not keep the others from their verdicts.
func (r *runner) eachSubject(ctx context.Context, work func(context.Context, *subject, *stage) error) error {
	if err := r.loadSettings(ctx); err != nil {
		return err
	}
	for _, s := range r.facts.active() {
		if err := work(ctx, s, r.stage(s.Name)); err != nil {
			s.Stop = r.stopFor(err)
		}
	}
	return nil
}

func (r *runner) repo(ctx context.Context) (*git.Repo, error) {
	if r.openRepo != nil {
		return r.openRepo, nil
	}
	// The driver's path wins, since a run may resume on a machine that keeps the repository elsewhere.
	dir := r.Repo
	if dir == "" {
		dir = r.facts.Repo
	}
	repo, err := git.Open(ctx, dir)
	r.openRepo = repo
	return repo, err
}

func (r *runner) loadSettings(ctx context.Context) error {
	if r.settings != nil {
		return nil
	}
	repo, err := r.repo(ctx)
	if err != nil {
		return err
	}
	loaded, err := policy.Load(ctx, policy.Request{
		Repo: repo, Commits: r.facts.Commits, Parse: config.Parse, WorkTree: r.PullRequest == nil,
	})
	r.facts.Policy = published(loaded.Policy)
	if err == nil {
		r.settings = loaded
	}
	return err
}

func (r *runner) k6(ctx context.Context) (k6.Program, error) {
	if r.program == nil {
		program, err := k6.Find(ctx)
		if err != nil {
			return k6.Program{}, err
		}
		if program.Network, err = r.network(ctx); err != nil {
			return k6.Program{}, err
		}
		r.program = &program
	}
	return *r.program, nil
}

// scratch makes a folder that goes when the run ends.
func (r *runner) scratch(name string) (string, error) {
	r.scratchLock.Lock()
	defer r.scratchLock.Unlock()
	if r.workDir == nil {
		dir, err := proc.NewTempDir()
		if err != nil {
			return "", fmt.Errorf("making a folder for the run: %w; set TMPDIR to a folder that you can write to", err)
		}
		r.workDir = dir
	}
	return os.MkdirTemp(r.workDir.Path, name)
}

func (r *runner) progress(line string) {
	if r.OnProgress != nil {
		r.OnProgress(line)
	}
}

func (r *runner) close() {
	for _, st := range r.stages {
		st.close()
		st.closeTelemetry()
	}
	r.confined.close()
	if r.workDir != nil {
		_ = r.workDir.Remove() // The report matters more than a folder that is left.
	}
}
