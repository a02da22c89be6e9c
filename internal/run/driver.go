package run

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
)

// Driver performs a run's actions for a caller that takes the steps itself. It holds the run's
// services, so a run that is reset or rewound needs a new one.
type Driver struct {
	options  Options
	redactor *redact.Redactor
	// workspace is nil until the run's config has been read.
	workspace *sides.Workspace
}

// NewDriver starts nothing. With no Options.Repo, the run's inputs name the repository.
func NewDriver(options Options) *Driver {
	options.Integrations.Models = options.Integrations.Models.ForRun()
	return &Driver{options: options, redactor: redact.New()}
}

// Close stops the run's services and removes its checkouts.
func (d *Driver) Close() {
	if d.workspace != nil {
		d.workspace.Close()
	}
}

// Perform is a pipeline.Perform.
func (d *Driver) Perform(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, at pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
	facts, err := state.Read(at)
	if err != nil {
		return "", nil, err
	}
	calls := calllog.New(d.redactor, facts.Calls)
	err = d.act(calls.Attach(ctx), action, inputs, at.CanRepair(), facts)
	// Whatever an interrupted action saw, such as a killed build, is no finding.
	if ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	if err != nil {
		facts.Stop = state.StopFor(err, d.redactor)
	}
	facts.Calls = calls.Calls()
	facts.RecordScripts(action)
	outcome := facts.Outcome()
	if w := d.workspace; w != nil {
		log := w.TakeLog()
		facts.Note(log.Notes...)
		facts.SetupSeconds += log.Setup.Seconds()
		facts.RestartSeconds += log.Restarts.Seconds()
		if action == pipeline.Screen && hasFixToTry(ctx, facts, w, d.options.Integrations.Models, d.options.Fix) {
			outcome = pipeline.Fixable
		}
	}
	encoded, err := json.Marshal(facts)
	return outcome, encoded, err
}

// act calls the action's function with what it needs.
func (d *Driver) act(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, mayRepair bool, facts *state.Run) error {
	o, models := d.options, d.options.Integrations.Models
	if action == pipeline.SelectMode {
		c, err := selectMode(ctx, facts, inputs, &d.options)
		d.open(c)
		return err
	}
	c, unreadable := d.change(ctx, facts)
	w := d.workspace
	past := history{store: o.Memory, runID: o.RunID, repository: o.Repository, pull: o.PullRequest, redactor: d.redactor}
	if facts.Sweep != nil {
		past.store = nil // A week's changes are in the history already, each as its own run.
	}
	sources := inquiry{Sources: o.Integrations.Telemetry.For(o.Repository), change: c, history: past}

	// Every path leads through these, so they work without the config too.
	switch action {
	case pipeline.Analyze:
		analyze(ctx, facts, c, past, models)
		return nil
	case pipeline.Screen:
		screen(ctx, facts, models, d.redactor)
		return nil
	case pipeline.Report:
		past.remember(ctx, facts, c, facts.Assemble())
		facts.Report = new(facts.Assemble())
		return nil
	}
	if unreadable != nil {
		if slices.Contains(neverBlock, action) {
			return nil
		}
		return unreadable
	}

	switch action {
	case pipeline.ReadDiff:
		if facts.Sweep != nil {
			return d.sweep(ctx, facts, past)
		}
		return readDiff(ctx, c, o.AlsoIntent, o.progress)
	case pipeline.ExtractEndpoints:
		pickChanged(ctx, facts, w, o.AlsoIntent, knownUses(ctx, facts, o, past))
	case pipeline.ParseIntent:
		return parseIntent(ctx, facts, w)
	case pipeline.DocLookup:
		docLookup(ctx, facts, w, models)
	case pipeline.Scaffold:
		known := knownUses(ctx, facts, o, past)
		eachService(facts, w, func(s *state.Service, pair *sides.Pair) error {
			if err := pickReaders(ctx, facts, s, pair, known); err != nil {
				return err
			}
			return scaffold(ctx, s, pair)
		})
	case pipeline.GenerateScript:
		generateScript(ctx, facts, w, models)
	case pipeline.ValidateScript:
		repairs := repairs{allowed: mayRepair, byModel: models.Writer != nil}
		eachService(facts, w, func(s *state.Service, pair *sides.Pair) error {
			return validateScript(ctx, s, pair, facts.Seed, repairs)
		})
	case pipeline.FixScript:
		fixScript(ctx, facts, w, models)
	case pipeline.RunTest:
		eachService(facts, w, func(s *state.Service, pair *sides.Pair) error { return runTest(ctx, facts, s, pair) })
	case pipeline.Preflight:
		preflight(ctx, facts, sources)
	case pipeline.Correlate:
		correlate(ctx, facts, sources, inputs.SplunkSPL)
	case pipeline.DetectAnomalies:
		detectAnomalies(ctx, facts, sources)
	case pipeline.TryFix:
		tryFixes(ctx, facts, w, models, o.Fix)
	}
	return nil
}

// neverBlock lists the actions that only add to a verdict, and so cannot fail a run.
var neverBlock = []pipeline.Action{pipeline.Preflight, pipeline.Correlate, pipeline.DetectAnomalies, pipeline.TryFix}

// change is the run's change. A driver that resumes a run reads it again from the facts.
func (d *Driver) change(ctx context.Context, facts *state.Run) (*change.Change, error) {
	if d.workspace != nil {
		return d.workspace.Change, nil
	}
	// The driver's path wins, since a run may resume on a machine that keeps the repository elsewhere.
	repo, err := d.options.openRepo(ctx, facts.Repo)
	if err != nil {
		return nil, err
	}
	settings, err := loadSettings(ctx, repo, facts, d.options)
	if err != nil {
		return nil, err
	}
	if facts.FoundConfig != "" {
		d.options = d.options.ForGuess(ctx, repo)
	}
	d.open(&change.Change{Repo: repo, Commits: facts.Commits, Settings: settings})
	return d.workspace.Change, nil
}

func (d *Driver) open(c *change.Change) {
	if c != nil {
		d.workspace = sides.NewWorkspace(d.options.grants(d.redactor), c)
		d.workspace.LearnSecrets()
	}
}

// eachService does the work for each service that has something to test. One service's failure does
// not keep the others from their verdicts.
func eachService(facts *state.Run, w *sides.Workspace, work func(*state.Service, *sides.Pair) error) {
	for _, s := range facts.Active() {
		if err := work(s, w.Pair(s.Name)); err != nil {
			s.Stop = state.StopFor(err, w.Redactor)
		}
	}
}
