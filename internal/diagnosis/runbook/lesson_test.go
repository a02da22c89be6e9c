package runbook

import (
	"path"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/report"
)

func TestALessonsRunbookIsCitedForItsLikeAlone(t *testing.T) {
	t.Parallel()
	regression := func(class report.Class, route, message string) report.Report {
		rep := report.Report{Endpoints: []report.Endpoint{{Method: "GET", Path: route, Verdict: report.Regression, Class: class}}}
		if message != "" {
			rep.Cause = "9 log lines on head and none on base: " + message
		}
		return rep
	}
	slow, locked := regression(report.Latency, "/orders/{id}", ""), regression(report.Errors, "/orders", "order 12 is locked")
	lesson := memory.Lesson{ID: "1", Text: "--- status: deprecated # <b>it's</b> \"this\"", Author: "writer", Origin: memory.Origin{PullRequest: 3}}
	for name, c := range map[string]struct {
		taught, later report.Report
		cited         bool
	}{
		"the same slowdown":   {slow, slow, true},
		"another endpoint":    {slow, regression(report.Latency, "/carts", ""), false},
		"another class":       {slow, regression(report.Crash, "/orders/{id}", ""), false},
		"the error elsewhere": {locked, regression(report.Errors, "/carts", "order 977 is locked"), true},
		"another error":       {locked, regression(report.Errors, "/orders", "connection refused"), false},
	} {
		page, err := FromLesson(lesson, []memory.Cause{{Signature: memory.Signatures(c.taught, nil)[0]}})
		books, warnings := Load(fstest.MapFS{path.Join(Folder("", nil), FileName(lesson)): {Data: []byte(page)}}, "")
		cited := Cite(books, c.later, time.Now())[0]
		if err != nil || len(warnings) > 0 || (cited.Summary == lesson.Text) != c.cited {
			t.Errorf("%s: cited %+v, with %v and %v, from:\n%s", name, cited, err, warnings, page)
		}
	}
}

func TestANewRunbookJoinsTheOthers(t *testing.T) {
	t.Parallel()
	files := []string{"vendor/runbooks/a.md", "runbook/code.go", "a/b/runbooks/a.md", "ops/Runbooks/db/a.md"}
	if found, configured := Folder("", files), Folder("kb", files); found != "ops/Runbooks" || configured != "kb" {
		t.Errorf("found %q, and configured %q", found, configured)
	}
}
