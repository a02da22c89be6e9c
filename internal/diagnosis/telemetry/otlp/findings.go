package otlp

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	mostChangesOfAKind = 2
	mostChanges        = 20
	mostDependencies   = 30
)

// change is one operation's cost to a request on each side.
type change struct {
	operation
	location                             string
	baseCount, headCount, baseMS, headMS float64
}

func (e *endpointProfile) perRequest(op operation) (count, ms float64, location string) {
	if e == nil || e.operations[op] == nil {
		return 0, 0, ""
	}
	used := e.operations[op]
	return float64(used.count) / float64(e.requests), used.ms / float64(e.requests), used.location
}

func changesOf(base, head *endpointProfile) []change {
	operations := maps.Clone(head.operations)
	if base != nil {
		maps.Copy(operations, base.operations)
	}
	var changes []change
	for op := range operations {
		c := change{operation: op}
		c.baseCount, c.baseMS, _ = base.perRequest(op)
		c.headCount, c.headMS, c.location = head.perRequest(op)
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.dependency, b.dependency))
	})
	return changes
}

func (t *Traces) findings(base, head profile) []report.Finding {
	var grown, called []report.Finding
	for _, name := range slices.Sorted(maps.Keys(head.endpoints)) {
		changes := changesOf(base.endpoints[name], head.endpoints[name])
		// With no spans from base, all that head does would look new.
		compared := base.endpoints[name] != nil
		if compared {
			grown = append(grown, of(name, slices.Concat(t.moreSpans(changes), t.slowerSpans(changes)))...)
		}
		called = append(called, of(name, t.dependencies(changes, compared))...)
	}
	findings := slices.Concat(grown[:min(len(grown), mostChanges)], called[:min(len(called), mostDependencies)])
	// Other sources are searched for this name, so it is not for the change under test to choose.
	if base.service != "" {
		findings = append(findings, report.Finding{Kind: source.KindSource, Source: Name, Subject: t.Clean(base.service), Text: "its spans call the service " + t.Quote(base.service)})
	}
	return findings
}

func of(endpoint string, findings []report.Finding) []report.Finding {
	for i := range findings {
		findings[i].Source, findings[i].Endpoint = Name, endpoint
	}
	return findings
}

// largest keeps the few changes with the most growth above zero.
func largest(changes []change, growth func(change) float64) []change {
	grown := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return growth(c) <= 0 })
	slices.SortStableFunc(grown, func(a, b change) int { return cmp.Compare(growth(b), growth(a)) })
	return grown[:min(len(grown), mostChangesOfAKind)]
}

func (t *Traces) moreSpans(changes []change) []report.Finding {
	var findings []report.Finding
	for _, c := range largest(changes, func(c change) float64 { return c.headCount - 1.2*c.baseCount - 0.5 }) {
		finding := report.Finding{Kind: source.KindSpanCount, Subject: t.Clean(c.name), Base: c.baseCount, Head: c.headCount, Unit: "a request"}
		finding.Text = fmt.Sprintf("head enters the span %s %s a request where base does so %s", t.Quote(c.name), times(c.headCount), times(c.baseCount))
		if c.query {
			finding.Kind = source.KindQueries
			finding.Text = fmt.Sprintf("head runs the query %s %s a request where base does so %s", t.Quote(c.name), times(c.headCount), times(c.baseCount))
		}
		finding.Text += t.place(c)
		findings = append(findings, finding)
	}
	return findings
}

func (t *Traces) slowerSpans(changes []change) []report.Finding {
	var findings []report.Finding
	for _, c := range largest(changes, func(c change) float64 { return c.headMS - 1.5*c.baseMS - 0.2 }) {
		findings = append(findings, report.Finding{
			Kind: source.KindSpanTime, Subject: t.Clean(c.name), Base: c.baseMS, Head: c.headMS, Unit: "ms",
			Text: fmt.Sprintf("head spends %s a request in %s where base spends %s%s", format.MS(c.headMS), t.Quote(c.name), format.MS(c.baseMS), t.place(c)),
		})
	}
	return findings
}

// checkout matches the run's folder for a side, which is nothing to the reader.
var checkout = regexp.MustCompile(`^/.*?/checkout/`)

func (t *Traces) place(c change) string {
	if c.location == "" {
		return ""
	}
	return ", from " + t.Quote(checkout.ReplaceAllString(c.location, ""))
}

func (t *Traces) dependencies(changes []change, compared bool) []report.Finding {
	calls := map[string]change{}
	for _, c := range changes {
		if sum := calls[c.dependency]; c.dependency != "" {
			calls[c.dependency] = change{baseCount: sum.baseCount + c.baseCount, headCount: sum.headCount + c.headCount}
		}
	}
	var findings []report.Finding
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		c := calls[name]
		finding := report.Finding{
			Kind: source.KindDependency, Subject: t.Clean(name), Base: c.baseCount, Head: c.headCount, Unit: "a request",
			Text: fmt.Sprintf("head calls %s %s a request", t.Quote(name), times(c.headCount)),
		}
		if compared {
			finding.Text += fmt.Sprintf(", and base %s", times(c.baseCount))
		}
		findings = append(findings, finding)
	}
	return findings
}

func times(n float64) string {
	switch n = math.Round(n*100) / 100; {
	case n == 1:
		return "once"
	case n >= 10:
		return format.Thousands(int(math.Round(n))) + " times"
	default:
		return strconv.FormatFloat(n, 'f', -1, 64) + " times"
	}
}
