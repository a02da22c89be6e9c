package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/run/export"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Run walks a run to its report, from wherever its journal ends, and leaves nothing running. A
// failure of the config, the spec or the service is a report. The error is for a cancelled context
// or a journal that cannot be used.
func Run(ctx context.Context, journal pipeline.Journal, options Options) (report.Report, error) {
	driver := NewDriver(options)
	defer driver.Close()

	facts, err := Walk(ctx, journal, driver.Perform, options, driver.redactor)
	if err != nil {
		return report.Report{}, err
	}
	if err := options.Export(ctx, journal, *facts.Report); err != nil {
		options.progress("warning: " + driver.redactor.String(err.Error()))
	}
	return *facts.Report, nil
}

// Walk takes a run's remaining steps with perform, and returns its last facts.
func Walk(ctx context.Context, journal pipeline.Journal, perform pipeline.Perform, options Options, redactor *redact.Redactor) (*state.Run, error) {
	pilot := options.Pilot
	if pilot != nil {
		perform = pilot.logging(perform)
	}
	run, err := pipeline.Open(ctx, journal, perform)
	if err != nil {
		return nil, err
	}
	for next := run.State().Next(); len(next) > 0; next = run.State().Next() {
		action := next[0]
		if pilot != nil {
			if action, err = pilot.choose(ctx, run, redactor); err != nil {
				return nil, err
			}
		}
		if options.OnStep != nil {
			options.OnStep(action)
		}
		if err := run.Step(ctx, action, options.inputs(action)); err != nil {
			return nil, err
		}
	}
	return state.Read(run.State())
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
