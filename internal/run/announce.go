package run

import (
	"slices"

	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// VerdictPrefix starts the line of progress that gives a run's headline before its analysis.
const VerdictPrefix = "verdict: "

// announceVerdict gives the headline once no service that has yet to be measured can change the verdict.
func announceVerdict(facts *state.Run, progress func(string)) {
	pending := slices.ContainsFunc(facts.Active(), func(s *state.Service) bool { return s.Result == nil })
	if rep := facts.Assemble(); rep.Verdict == report.Regression || !pending {
		progress(VerdictPrefix + rep.Headline())
	}
}
