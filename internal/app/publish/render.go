package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/acceptance"
	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const (
	reportMarker = "<!-- loadgate -->"
	// maxReportBytes leaves room for the marker, the link and the anchor under GitHub's 65,535 bytes.
	maxReportBytes = 64_000
	maxTitleBytes  = 255
)

func replyMarker(id string) string { return "<!-- reply " + id + " -->" }

var stepTitles = map[pipeline.Action]string{
	"":                        "Fetching the commits",
	pipeline.SelectMode:       "Reading the config",
	pipeline.ReadDiff:         "Reading the diff",
	pipeline.ExtractEndpoints: "Finding the endpoints that the diff reaches",
	pipeline.DocLookup:        "Looking up k6's documentation",
	pipeline.GenerateScript:   "Improving the requests",
	pipeline.Preflight:        "Checking the telemetry sources",
	pipeline.Correlate:        "Reading the telemetry",
	pipeline.DetectAnomalies:  "Finding when head departed from base",
	pipeline.TryFix:           "Measuring a proposed fix",
	pipeline.Scaffold:         "Writing the k6 script",
	pipeline.ValidateScript:   "Starting both sides and trying each request",
	pipeline.FixScript:        "Mending the requests that were refused",
	pipeline.RunTest:          "Measuring base against head",
	pipeline.Analyze:          "Writing the analysis",
	pipeline.Screen:           "Checking the analysis",
	pipeline.Report:           "Writing the report",
}

// Describe returns a run's state as one plain line, and at length in Markdown.
func Describe(run store.Run) (title, markdown string) {
	head := "`" + run.Head[:7] + "`"
	switch run.Status {
	case store.Reported:
		if title = run.Report.Headline(); run.Report.Accepted != nil {
			title = "Accepted by " + run.Report.Accepted.By + ". " + title
		}
		return title, run.Report.Markdown(maxReportBytes)
	case store.Unapproved:
		why, secrets := WhyUnapproved(run), "gets no secrets"
		if !run.Fork {
			secrets = "then gets the secrets"
		}
		return "Waiting for approval from someone with write access", fmt.Sprintf(
			"**Waiting for approval.** Commit %s %s. Someone with write access can read it, then comment:\n\n```\n/loadtest %s\n```\n\n"+
				"The approval is for that commit alone, which %s.\n", head, why, run.Head, secrets)
	case store.Cancelled:
		return run.Reason, fmt.Sprintf("%s, so this run of %s has no result. `/loadtest` starts another.\n", run.Reason, head)
	case store.Running:
		title = cmp.Or(stepTitles[pipeline.Action(run.Step)], run.Step)
		if run.Waiting != "" {
			title = "Waiting for " + run.Waiting
		}
		if run.EarlyVerdict != "" {
			title = run.EarlyVerdict
		}
		return title, fmt.Sprintf("Testing %s. Step: `%s`.\n", head, cmp.Or(run.Step, "fetch"))
	default:
		return queuedTitle(run), fmt.Sprintf("The run of %s is queued. Owners and repositories take turns, so its place can move either way.\n", head)
	}
}

// WhyUnapproved says why a run waits for a writer, as a clause that follows its commit.
func WhyUnapproved(run store.Run) string {
	if run.Fork {
		return "comes from a fork, and testing it runs its code on the loadgate server"
	}
	return "comes from Dependabot, so it ran without this repository's secrets, and could not be tested that way"
}

func queuedTitle(run store.Run) string {
	switch {
	case run.Epoch > 0:
		return "Waiting for a worker, to resume"
	case run.Place > 0:
		return fmt.Sprintf("Waiting for a worker: position %d in the queue", run.Place)
	default:
		return "Waiting for a worker"
	}
}

// anchor publishes the journal's end outside the database, where whoever rewrites the journal cannot reach it.
func anchor(run store.Run) string {
	if run.JournalLength == 0 {
		return ""
	}
	return fmt.Sprintf("\nTo check that this run's journal is whole:\n\n```\nloadgate runs verify %s --length %d --hash %x\n```\n",
		run.ID, run.JournalLength, run.JournalHash)
}

func (p publisher) checkFor(run store.Run) github.Check {
	title, summary := Describe(run)
	verdict := conclusion(run)
	if other, ok := decidedBy(run, p.shared[run.Head]); ok {
		title, summary = describeShared(other, summary)
		verdict = conclusion(other.Run)
	}
	check := github.Check{RunID: run.ID, Head: run.Head, Title: asTitle(title), Summary: summary, DetailsURL: p.RunURL(run.ID), Annotation: annotation(run)}
	switch check.Conclusion = verdict; {
	case check.Conclusion != "":
		check.Status, check.Summary = "completed", summary+anchor(run)
	case run.Status == store.Queued && run.Epoch == 0:
		check.Status = "queued"
	default:
		check.Status = "in_progress"
	}
	return check
}

func asTitle(text string) string {
	if len(text) > maxTitleBytes {
		return strings.ToValidUTF8(text[:maxTitleBytes-len("…")], "") + "…"
	}
	return text
}

// annotation puts the cause on the likeliest line, or beside it if it was deleted. It is nil when the run names none.
func annotation(run store.Run) *github.Annotation {
	r := run.Report
	if r == nil || r.Diagnosis == nil || len(r.Diagnosis.Locations) == 0 {
		return nil
	}
	at, onHead := r.Diagnosis.Locations[0].OnHead()
	if !onHead {
		return nil
	}
	level := "warning"
	if conclusionOf(*r) == "failure" {
		level = "failure"
	}
	return &github.Annotation{
		File: at.File, Line: at.Line, Level: level, Title: asTitle(r.Headline()), Message: fmt.Sprintf("%.2000s", cmp.Or(r.Cause, r.Headline())),
	}
}

// conclusion is empty for a run that has not ended.
func conclusion(run store.Run) string {
	switch run.Status {
	case store.Reported:
		return conclusionOf(*run.Report)
	case store.Unapproved:
		if run.Inputs != nil && !run.Inputs.Policy.Gate {
			return "neutral"
		}
		return "action_required"
	case store.Cancelled:
		return "cancelled"
	default:
		return ""
	}
}

func conclusionOf(r report.Report) string {
	switch {
	case r.Verdict == report.Pass, acceptance.Possible(r) && r.Accepted != nil:
		return "success"
	case r.Verdict == report.Skipped:
		return "skipped"
	case !r.Policy.Gate:
		return "neutral"
	case r.Verdict != report.Inconclusive || r.Policy.Strict:
		return "failure"
	case r.CausedByHead:
		return "action_required"
	default:
		return "neutral"
	}
}

// deservesComment says whether a run is worth a new comment. One that exists is always updated.
func deservesComment(run store.Run) bool {
	r := run.Report
	return r == nil || !r.Policy.CommentOnChanges || acceptance.Possible(*r) ||
		slices.ContainsFunc(r.Endpoints, func(e report.Endpoint) bool { return e.Improved })
}

func (p publisher) commentBody(run store.Run) string {
	_, markdown := Describe(run)
	body := reportMarker + "\n" + markdown
	if r := run.Report; r != nil && r.Fix != nil && r.Fix.Patch != "" && !run.Fork {
		body += "\n`/loadtest fix` opens a pull request with that patch.\n"
	}
	if r := run.Report; r != nil && conclusionOf(*r) != "neutral" && r.Verdict == report.Inconclusive && r.CausedByHead && r.Accepted == nil {
		body += "\nThis change is why there is no verdict. If that is intended, `/loadtest accept REASON` clears the check.\n"
	}
	// A skipped run's comment stays a single line.
	if page := p.RunURL(run.ID); page != "" && run.Report != nil && run.Report.Verdict != report.Skipped {
		body += "\n<sub>[This run](" + page + ")</sub>\n"
	}
	return body
}
