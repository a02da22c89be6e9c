package telemetry

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const mostEndpoints = 5

// describe states a source's four views as findings. Those of a source that cannot tell the sides
// apart have no Base or Head, so that nothing reasons from them as a comparison.
func describe(name string, q source.Query, traffic *source.Traffic) []report.Finding {
	rollup := compare(source.KindTraffic, traffic, func(side *source.SideTraffic) source.Tally { return side.Total })
	findings := slices.Concat(byEndpoint(traffic), onset(q, traffic), dominantError(traffic))
	// With one endpoint, the rollup says the same again.
	if len(findings) == 0 || findings[0].Text != rollup.Text {
		findings = slices.Insert(findings, 0, rollup)
	}
	for i := range findings {
		findings[i].Source = name
	}
	return findings
}

// suspect is the side to look at for trouble, with its name in a sentence.
func suspect(traffic *source.Traffic) (*source.SideTraffic, string) {
	if traffic.Pooled() {
		return traffic.Of(source.Both), "both sides together"
	}
	return traffic.Of(source.Head), "head"
}

func compare(kind string, traffic *source.Traffic, pick func(*source.SideTraffic) source.Tally) report.Finding {
	side, name := suspect(traffic)
	finding := report.Finding{Kind: kind, Text: name + " served " + wordTally(pick(side))}
	if base := pick(traffic.Of(source.Base)); !traffic.Pooled() {
		finding.Text += "; base served " + wordTally(base)
		finding.Subject, finding.Base, finding.Head, finding.Unit = "p95", base.P95, pick(side).P95, "ms"
	}
	if traffic.Sampled {
		finding.Text = "in a sample, " + finding.Text
	}
	return finding
}

func wordTally(t source.Tally) string {
	text := format.Count(t.Requests, "request")
	if t.Requests > 0 {
		text += fmt.Sprintf(", with %s and %s", format.Count(t.ServerErrors, "server error"), format.Count(t.ClientErrors, "client error"))
	}
	if t.P95 > 0 {
		text += ", at a p95 of " + format.MS(t.P95)
	}
	return text
}

func byEndpoint(traffic *source.Traffic) []report.Finding {
	side, _ := suspect(traffic)
	names := slices.SortedFunc(maps.Keys(side.Endpoints), func(a, b string) int {
		x, y := side.Endpoints[a], side.Endpoints[b]
		return cmp.Or(cmp.Compare(y.ServerErrors*x.Requests, x.ServerErrors*y.Requests), cmp.Compare(y.P95, x.P95), cmp.Compare(a, b))
	})
	var findings []report.Finding
	for _, name := range names[:min(len(names), mostEndpoints)] {
		finding := compare(source.KindEndpoint, traffic, func(side *source.SideTraffic) source.Tally { return side.Endpoints[name] })
		finding.Endpoint = name
		findings = append(findings, finding)
	}
	return findings
}

// onset reads the timeline for when the errors began, or else for its slowest point.
func onset(q source.Query, traffic *source.Traffic) []report.Finding {
	side, name := suspect(traffic)
	if len(side.Timeline) < 2 {
		return nil
	}
	if i := slices.IndexFunc(side.Timeline, func(p source.Point) bool { return p.ServerErrors > 0 }); i >= 0 {
		at := q.At(side.Timeline[i].Time)
		return []report.Finding{{Kind: source.KindTimeline, Subject: "server errors", At: at, Text: fmt.Sprintf("the first server errors of %s show %.0f s into the test", name, *at)}}
	}
	peak := slices.MaxFunc(side.Timeline, func(a, b source.Point) int { return cmp.Compare(a.P95, b.P95) })
	if peak.P95 == 0 {
		return nil
	}
	at := q.At(peak.Time)
	return []report.Finding{{Kind: source.KindTimeline, Subject: "p95", At: at, Text: fmt.Sprintf("the p95 of %s peaked at %s, %.0f s into the test", name, format.MS(peak.P95), *at)}}
}

// varying matches the words that make each message of one kind differ, such as ids.
var varying = regexp.MustCompile(`[\w.-]*\d[\w.-]*`)

func countLike(errors map[string]int, message string) (count int) {
	template := varying.ReplaceAllString(message, "#")
	for other, n := range errors {
		if varying.ReplaceAllString(other, "#") == template {
			count += n
		}
	}
	return count
}

func dominantError(traffic *source.Traffic) []report.Finding {
	side, name := suspect(traffic)
	var message string
	var count int
	for _, candidate := range slices.Sorted(maps.Keys(side.Errors)) {
		if n := countLike(side.Errors, candidate); n > count {
			message, count = candidate, n
		}
	}
	if count == 0 {
		return nil
	}
	among := format.Count(side.Total.ServerErrors, "server error")
	if side.ErrorsAmong > 0 {
		among = format.Count(side.ErrorsAmong, "sampled server error")
	}
	finding := report.Finding{Kind: source.KindContext, Subject: message, Text: fmt.Sprintf("%s of %s of %s read %s", format.Thousands(count), among, name, format.Quote(message))}
	if !traffic.Pooled() {
		onBase := countLike(traffic.Of(source.Base).Errors, message)
		finding.Kind, finding.Base, finding.Head, finding.Unit = source.KindError, float64(onBase), float64(count), "lines"
		finding.Text += fmt.Sprintf(", against %s on base", format.Thousands(onBase))
	}
	return []report.Finding{finding}
}
