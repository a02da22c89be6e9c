package state

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadgate/loadgate/report"
)

// severity orders the verdicts by which one speaks for a run that has several.
var severity = []report.Verdict{report.Skipped, report.Pass, report.Inconclusive, report.Error, report.Regression}

func graver(a, b report.Verdict) int {
	return cmp.Compare(slices.Index(severity, a), slices.Index(severity, b))
}

var classes = []report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors, report.Memory, report.Growth, report.Latency, report.Scaling}

func classRank(class report.Class) int { return slices.Index(classes, class) }

// worseFirst orders endpoints by verdict, then blame, then class, then by how bad their figures are.
func worseFirst(a, b report.Endpoint) int {
	harm := func(e report.Endpoint) float64 {
		switch {
		case e.Verdict == report.Regression && classRank(e.Class) <= classRank(report.Errors):
			return e.Head.ErrorRate - e.Base.ErrorRate
		case e.Latency == nil:
			return math.Inf(-1)
		case e.Verdict == report.Pass:
			return e.Latency.High
		default:
			return e.Latency.Estimate
		}
	}
	blame := func(e report.Endpoint) int {
		if e.CausedByHead {
			return 0
		}
		return 1
	}
	return cmp.Or(graver(b.Verdict, a.Verdict), cmp.Compare(blame(a), blame(b)), cmp.Compare(classRank(a.Class), classRank(b.Class)), cmp.Compare(harm(b), harm(a)))
}
