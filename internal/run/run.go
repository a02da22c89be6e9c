package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/run/export"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Run walks a run to its report, from wherever its journal ends, and leaves nothing running. A
// failure of the config, the spec or the service is a report. The error is for a cancelled context
// or a journal that cannot be used.
func Run(ctx context.Context, journal pipeline.Journal, options Options) (report.Report, error) {
	driver := NewDriver(options)
	defer driver.Close()

	run, err := pipeline.Open(ctx, journal, driver.Perform)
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
	facts, err := state.Read(run.State())
	if err != nil {
		return report.Report{}, err
	}
	if err := options.Export(ctx, journal, *facts.Report); err != nil {
		options.progress("warning: " + driver.redactor.String(err.Error()))
	}
	return *facts.Report, nil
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
