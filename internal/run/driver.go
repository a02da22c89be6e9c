package run

import (
	"context"
	"encoding/json"

	"github.com/loadgate/loadgate/internal/run/export"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Run walks a run to its report, from wherever its journal ends, and leaves nothing running. A
// failure of the config, the spec or the service is a report. The error is for a cancelled context
// or a journal that cannot be used.
func Run(ctx context.Context, journal pipeline.Journal, options Options) (report.Report, error) {
	r := newRunner(options)
	defer r.close()

	run, err := pipeline.Open(ctx, journal, r.perform)
	if err != nil {
		return report.Report{}, err
	}
	for next := run.State().Next(); len(next) > 0; next = run.State().Next() {
		if options.OnStep != nil {
			options.OnStep(next[0])
		}
		if err := run.Step(ctx, next[0], options.inputs(next[0])); err != nil {
			return report.Report{}, err
		}
	}
	if err := r.load(run.State()); err != nil {
		return report.Report{}, err
	}
	if err := options.Export(ctx, journal, *r.facts.Report); err != nil {
		r.progress("warning: " + r.redactor.String(err.Error()))
	}
	return *r.facts.Report, nil
}

// Export sends an ended run to the operator's collectors. Its error is no reason to fail the run.
func (o Options) Export(ctx context.Context, journal pipeline.Journal, result report.Report) error {
	if o.Integrations.Export == (export.Targets{}) {
		return nil
	}
	records, err := journal.Records(ctx)
	if err != nil {
		return err
	}
	return o.Integrations.Export.Send(ctx, export.Run{ID: o.RunID, Repository: o.Repository, Records: records, Report: result})
}

func (o Options) inputs(action pipeline.Action) pipeline.Inputs {
	switch action {
	case pipeline.SelectMode:
		return pipeline.Inputs{RepoPath: o.Repo, Ref: o.Base, Head: o.Head, Intent: o.Intent, SplunkIndex: o.SplunkIndex}
	case pipeline.Correlate:
		return pipeline.Inputs{SplunkSPL: o.SplunkSPL}
	default:
		return pipeline.Inputs{}
	}
}

// Driver performs a run's actions for a caller that takes the steps itself. It holds the run's
// services, so a run that is reset or rewound needs a new one.
type Driver struct{ runner *runner }

// NewDriver starts nothing. With no Options.Repo, the run's inputs name the repository.
func NewDriver(options Options) *Driver { return &Driver{newRunner(options)} }

// Perform is a pipeline.Perform.
func (d *Driver) Perform(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, state pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
	return d.runner.perform(ctx, action, inputs, state)
}

// Close stops the run's services and removes its checkouts.
func (d *Driver) Close() { d.runner.close() }
