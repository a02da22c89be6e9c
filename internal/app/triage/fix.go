package triage

import (
	"github.com/loadgate/loadgate/internal/text/slashcmd"
	"github.com/loadgate/loadgate/report"
)

// onFix leaves the answer to an errand, which first waits for the run if this starts one.
func (f facts) onFix() Decision {
	result, underWay := f.result, f.underWay()
	decision := f.commandErrand(slashcmd.Command{Verb: slashcmd.Fix})
	switch {
	case !f.present.Open:
		return reply("This pull request is closed, so no fix was proposed.")
	case f.needsApproval():
		return reply("No fix was tried: a fork's commit needs an approval that names it. %s", f.howToApprove())
	case underWay && f.newest.Fix && f.newest.Head == f.present.Head:
		return reply("A fix is already being tried. The answer comes when that run ends.")
	case underWay:
		return reply("No fix was tried: the run is still under way. If it finds a regression, comment `/loadtest fix` again.")
	case result.Report == nil || result.Head != f.present.Head:
		return reply("No fix was tried: `%.7s` has no result yet. `/loadtest` measures it.", f.present.Head)
	case result.Report.Verdict != report.Regression || result.Report.Fix != nil:
		decision.Errand.RunID = result.ID
	case f.noModel && !result.Report.Policy.FixesOff:
		return reply("No fix is offered: no index or limit mended the regression. Any other fix takes a model, and none is configured. " +
			"The server's operator can set `LOADGATE_MODEL_URL` and `LOADGATE_MODEL`.")
	default:
		decision.Start = f.start(result.AlsoIntent).Start
		decision.Start.Fix = true
	}
	return decision
}
