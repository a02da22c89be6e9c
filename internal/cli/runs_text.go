package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/loadgate/loadgate/internal/app/audit"
)

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// printRow keeps a journal's text from moving the cursor or adding a column.
func printRow(table io.Writer, cells ...string) {
	for i := range cells {
		cells[i] = withoutControls(cells[i])
	}
	fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func printRuns(out io.Writer, runs []audit.Summary) error {
	table := newTable(out)
	if len(runs) == 0 {
		printRow(table, "No runs yet.")
	} else {
		printRow(table, "ID", "STARTED", "RESULT", "HEAD", "REPOSITORY")
	}
	for _, run := range runs {
		printRow(table, run.ID, run.Started.Local().Format(time.DateTime), runResult(run), fmt.Sprintf("%.7s", cmp.Or(run.HeadCommit, "-")), runPlace(run))
	}
	return table.Flush()
}

func runResult(run audit.Summary) string {
	switch {
	case run.Status == "reported":
		return string(run.Verdict)
	case run.Stage != "" && run.Status != "damaged":
		return fmt.Sprintf("%s (%s)", run.Status, run.Stage)
	default:
		return run.Status
	}
}

func runPlace(run audit.Summary) string {
	if run.PullRequest != 0 {
		return fmt.Sprintf("%s#%d", run.Repository, run.PullRequest)
	}
	return run.Repository
}

func describeJournal(v audit.Verification) string {
	if !v.Intact {
		return withoutControls(v.Problem)
	}
	text := fmt.Sprintf("intact, length %d, last hash %s", v.Length, cmp.Or(v.Hash, "none"))
	if !v.Anchored && v.Length > 0 {
		text += "; it has no anchor, so entries cut from its end would not show"
	}
	return text
}

func printDetails(out io.Writer, d audit.Details) error {
	table := newTable(out)
	printFacts(table, d)
	fmt.Fprintln(table, "\nSteps")
	for _, step := range d.History {
		printRow(table, fmt.Sprintf("  %d", step.Seq), string(step.Action), fmt.Sprintf("%5.1f s", step.Seconds), describeEntry(step))
	}
	if len(d.Calls) > 0 {
		fmt.Fprintln(table, "\nCalls (--format json has their requests and replies)")
	}
	for _, call := range d.Calls {
		printRow(table, "  "+call.Kind, call.Target, fmt.Sprintf("%5.1f s", call.Seconds), fmt.Sprintf("%.100s", call.Error))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if d.Config != "" {
		fmt.Fprintf(out, "\nConfig\n  %s\n", strings.ReplaceAll(printable(strings.TrimSpace(d.Config)), "\n", "\n  "))
	}
	if d.Report != nil {
		fmt.Fprint(out, "\n", d.Report.Text())
	}
	return nil
}

func printFacts(table io.Writer, d audit.Details) {
	var seed, script string
	if d.Seed != 0 {
		seed = fmt.Sprint(d.Seed)
	}
	if len(d.Scripts) > 0 {
		script = fmt.Sprintf("loadgate runs show %s --script", d.ID)
	}
	for _, fact := range [][]string{
		{"Run", d.ID}, {"Result", runResult(d.Summary)}, {"Started", d.Started.Local().Format(time.DateTime)},
		{"Repository", runPlace(d.Summary)}, {"Base", d.BaseCommit}, {"Head", d.HeadCommit}, {"Intent", d.Intent},
		{"Seed", seed}, {"k6", d.K6Version}, {"Script", script}, {"Repeat", d.Command}, {"Journal", describeJournal(d.Journal)},
	} {
		if fact[1] != "" {
			printRow(table, fact...)
		}
	}
}

func describeEntry(step audit.Step) string {
	switch {
	case step.Refused:
		return fmt.Sprintf("refused, %s: %s", step.RefusalReason, step.Message)
	case step.Marker && step.From == nil:
		return "started again"
	case step.Marker && step.From.Run == "":
		return fmt.Sprintf("back to entry %d", step.From.Seq)
	case step.Marker:
		return fmt.Sprintf("from entry %d of run %s", step.From.Seq, step.From.Run)
	default:
		return string(step.Outcome)
	}
}

func printProfile(out io.Writer, d audit.Details, side string) error {
	if side != "base" && side != "head" {
		return fmt.Errorf("--profile takes base or head, not %q", side)
	}
	taken := d.Profiles()
	if !taken.Taken() {
		return fmt.Errorf("run %s has no profile, since %s", d.ID, withoutControls(taken.Missing))
	}
	file := taken.Head.Pprof
	if side == "base" {
		file = taken.Base.Pprof
	}
	_, err := out.Write(file)
	return err
}

func printScripts(out, stderr io.Writer, d audit.Details) error {
	if len(d.Scripts) == 0 {
		return fmt.Errorf("run %s did not get as far as a script", d.ID)
	}
	for _, script := range d.Scripts {
		if script.Rewritten {
			fmt.Fprintln(stderr, "warning: this loadgate wrote the script anew from the same requests; the one that ran is in the run that this one resumed")
		}
		if script.Functions != "" {
			fmt.Fprintln(stderr, "note: the script imports the config's own as functions.js, which --format json has")
		}
		if script.Service != "" {
			fmt.Fprintln(out, "// service:", withoutControls(script.Service))
		}
		if _, err := io.WriteString(out, script.Text); err != nil {
			return err
		}
	}
	return nil
}
