package run

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// judgeFix accepts a patch that helps every endpoint that regressed, and harms no other.
func judgeFix(service string, head, patched []measure.Measured) ([]report.FixedEndpoint, error) {
	// Head may have died, or run out of time, before an endpoint's turn.
	for _, after := range patched {
		if at := indexOfEndpoint(head, after); after.Verdict == report.Regression && (at < 0 || head[at].Verdict != report.Regression) {
			return nil, fmt.Errorf("the patch does harm, since with it %s %s", format.Quote(after.Method+" "+after.Path), after.Finding)
		}
	}
	var fixed []report.FixedEndpoint
	for _, before := range head {
		name := format.Quote(before.Method + " " + before.Path)
		at := indexOfEndpoint(patched, before)
		if at < 0 {
			return nil, fmt.Errorf("the measurement with the patch ended before it reached %s", name)
		}
		switch after := patched[at].Beside(before); {
		case before.Verdict != report.Regression:
		case !helped(before.Endpoint, after):
			return nil, fmt.Errorf("the patch was measured and does not help, since with it %s %s", name, after.Finding)
		default:
			fixed = append(fixed, fixedEndpoint(service, before.Endpoint, after))
		}
	}
	return fixed, nil
}

func fixedEndpoint(service string, before, after report.Endpoint) report.FixedEndpoint {
	return report.FixedEndpoint{
		Service: service, Method: after.Method, Path: after.Path, Variant: after.Variant,
		Base: after.Base, Head: before.Head, Fixed: after.Head, Verdict: after.Verdict, Finding: after.Finding,
	}
}

func indexOfEndpoint(rows []measure.Measured, row measure.Measured) int {
	return slices.IndexFunc(rows, func(e measure.Measured) bool {
		return e.Method == row.Method && e.Path == row.Path && e.Variant == row.Variant
	})
}

// helped is true of a pass, and of a result that leaves at most a quarter of the regression with no
// other in its place.
func helped(before, after report.Endpoint) bool {
	shrank := func(was, is *report.Change) bool { return was != nil && is != nil && is.High < was.Low/4 }
	rose := func(change *report.Change) bool { return change != nil && change.Low > 0 }
	switch {
	case after.Verdict == report.Pass:
		return true
	case after.Verdict == report.Regression && after.Class != before.Class, after.Users < before.Users:
		return false
	case before.Class == report.Latency && rose(before.Latency):
		return shrank(before.Latency, after.Latency) && (after.Verdict != report.Regression || !rose(after.Tail) || shrank(before.Tail, after.Tail))
	case before.Class == report.Latency:
		return after.Verdict != report.Regression && shrank(before.Tail, after.Tail)
	case before.Class == report.Throttling, before.Class == report.Timeouts, before.Class == report.Errors:
		return after.Verdict != report.Regression && shrank(before.Errors, after.Errors)
	default:
		return false
	}
}
