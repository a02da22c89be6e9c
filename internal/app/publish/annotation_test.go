package publish

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

// GitHub can annotate only a line of head.
func TestADeletedLineIsAnnotatedWhereItStood(t *testing.T) {
	t.Parallel()
	deleted := func(near *report.Location) store.Run {
		at := report.Location{File: "old.sql", Line: 40, Deleted: true, Near: near}
		return store.Run{Report: &report.Report{Verdict: report.Regression, Diagnosis: &report.Diagnosis{Locations: []report.Location{at}}}}
	}
	if got := annotation(deleted(&report.Location{File: "new.sql", Line: 7})); got == nil || got.File != "new.sql" || got.Line != 7 {
		t.Errorf("got %+v", got)
	}
	if got := annotation(deleted(nil)); got != nil {
		t.Errorf("a file that is gone has the annotation %+v", got)
	}
}
