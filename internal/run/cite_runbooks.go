package run

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/runbook"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// citeRunbooks reads the target branch, so that a pull request cannot write its own advice.
func citeRunbooks(ctx context.Context, facts *state.Run, c *change.Change, rep report.Report, redactor *redact.Redactor) {
	var books []runbook.Runbook
	if tree, err := c.Repo.Tree(ctx, facts.Tip); err != nil {
		facts.Note("The repository's runbooks could not be read: " + format.Excerpt(redactor.String(err.Error())))
	} else {
		defer tree.Close()
		var warnings []string
		books, warnings = runbook.Load(tree, c.Settings.Runbooks)
		for _, warning := range warnings {
			facts.Note(redactor.String(warning))
		}
	}
	for _, book := range runbook.Cite(books, rep, time.Now()) {
		book.Title, book.Summary = redactor.String(book.Title), redactor.String(book.Summary)
		facts.Runbooks = append(facts.Runbooks, book)
	}
}
