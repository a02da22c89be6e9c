package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/explain"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// storedRun is a run that ended in a regression, which is when a model has something to explain.
type storedRun struct {
	id     string
	report report.Report
	steps  []pipeline.Entry
}

func regressions(ctx context.Context, data string, most int) ([]storedRun, error) {
	journals, err := filejournal.List(data)
	if err != nil {
		return nil, err
	}
	var runs []storedRun
	for _, journal := range journals {
		records, err := journal.Records(ctx)
		if err != nil {
			return nil, err
		}
		entries, err := pipeline.History(records)
		if err != nil {
			return nil, fmt.Errorf("run %s: %w", journal.ID(), err)
		}
		// A run that was rewound is no single path to replay.
		if len(entries) == 0 || slices.ContainsFunc(entries, func(e pipeline.Entry) bool { return e.Marker }) {
			continue
		}
		view, err := run.Inspect(entries[len(entries)-1].State)
		if err != nil {
			return nil, fmt.Errorf("run %s: %w", journal.ID(), err)
		}
		if view.Ended && explain.NeedsModel(view.Report) {
			runs = append(runs, storedRun{journal.ID(), view.Report, slices.DeleteFunc(entries, func(e pipeline.Entry) bool { return e.Refused != "" })})
		}
		if len(runs) == most {
			break
		}
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%q holds no run that ended in a regression: give -data the LOADGATE_DATA_DIR of some", data)
	}
	return runs, nil
}

// replay answers each action with what it gave in the stored run.
func (s storedRun) replay() pipeline.Perform {
	steps := s.steps
	return func(_ context.Context, action pipeline.Action, _ pipeline.Inputs, _ pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		if len(steps) == 0 || steps[0].Action != action {
			return "", nil, fmt.Errorf("run %s did not take this step here", s.id)
		}
		after := steps[0].State
		steps = steps[1:]
		return after.Outcome, after.Facts, nil
	}
}

// unkept is the journal of a replay, which nobody reads.
type unkept struct{}

func (unkept) Append(context.Context, pipeline.Record) error      { return nil }
func (unkept) Records(context.Context) ([]pipeline.Record, error) { return nil, nil }
