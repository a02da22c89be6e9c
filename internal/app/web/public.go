package web

import (
	"regexp"
	"slices"

	"github.com/loadgate/loadgate/internal/app/publish"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

var findingID = regexp.MustCompile(`\bF\d+\b`)

// keepToComment makes the page one that anybody may read. It gets no journal, which has the logs, the
// script and all that the sources answered, and only the findings that the comment shows.
func (s *runSource) keepToComment(run store.Run) {
	s.Public, s.journalLength = true, 0
	if s.result == nil {
		return
	}
	_, comment := publish.Describe(run)
	shown, result := findingID.FindAllString(comment, -1), *s.result
	result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f report.Finding) bool { return !slices.Contains(shown, f.ID) })
	s.result = &result
}
