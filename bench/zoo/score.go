package zoo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/report"
)

// Miss says what is wrong with a report of the case, and is empty when the report is right: the
// verdict, the class, and exactly the case's endpoints. A crash or a leak belongs to the process,
// so there other endpoints may share the blame.
func (c Case) Miss(r report.Report) string {
	if r.Verdict != c.Verdict() {
		return fmt.Sprintf("%s instead of %s%s", r.Verdict, c.Verdict(), why(r))
	}
	wholeProcess := c.Class == report.Crash || c.Class == report.Memory
	unseen := slices.Clone(c.Endpoints)
	for _, e := range r.Endpoints {
		name := e.Method + " " + e.Path
		expected, blamed := slices.Contains(c.Endpoints, name), e.Verdict == report.Regression
		switch {
		case blamed && !expected && !wholeProcess:
			return fmt.Sprintf("blamed %s: %s", name, e.Finding)
		// What the counts find is classed as latency when it is also slower.
		case blamed && e.Class != c.Class && (c.Class != report.Scaling || e.Class != report.Latency):
			return fmt.Sprintf("%s is %s instead of %s: %s", name, e.Class, c.Class, e.Finding)
		case c.restMustPass && e.Verdict == report.Inconclusive:
			return fmt.Sprintf("left %s open: %s", name, e.Finding)
		case blamed, c.Class == "" && e.Improved:
			unseen = slices.DeleteFunc(unseen, func(other string) bool { return other == name })
		}
	}
	if len(unseen) > 0 {
		return "did not report the change in " + unseen[0]
	}
	return ""
}

// CauseMiss says what is wrong with the report's cause, and is empty when it is right: none where
// the case should pass, and otherwise the case's kind, placed in the file that the case changes.
func (c Case) CauseMiss(r report.Report) string {
	switch d := r.Diagnosis; {
	case c.Cause == "" && (d != nil || r.Cause != ""):
		return "named a cause: " + r.Cause
	case c.Cause == "":
		return ""
	case d == nil:
		return fmt.Sprintf("named no cause instead of %s", c.Cause)
	case d.Kind != string(c.Cause):
		return fmt.Sprintf("named %s instead of %s: %s", cmp.Or(d.Kind, "no cause"), c.Cause, r.Cause)
	case len(d.Locations) == 0 || d.Locations[0].File != c.Service.Source:
		return "did not point to " + c.Service.Source
	default:
		return ""
	}
}

// why gives the words behind a report's verdict.
func why(r report.Report) string {
	for _, e := range r.Endpoints {
		if e.Verdict == r.Verdict && e.Verdict != report.Pass {
			return fmt.Sprintf(": %s %s %s", e.Method, e.Path, e.Finding)
		}
	}
	if r.Reason != "" {
		return ": " + r.Reason
	}
	return ""
}
