package telemetry

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Count is one source's totals, by side, for checking against the others'. It is journalled.
type Count struct {
	Source string                  `json:"source"`
	Sides  map[string]source.Tally `json:"sides"`
}

// CountOf leaves out the requests to other endpoints, such as health checks and logins, where the
// source can tell them.
func CountOf(name string, traffic *source.Traffic) Count {
	count := Count{Source: name, Sides: map[string]source.Tally{}}
	for sideName, side := range traffic.Sides {
		tested := source.Tally{P95: side.Total.P95}
		for _, tally := range side.Endpoints {
			tested = tested.Plus(tally)
		}
		if tested.Requests == 0 {
			tested = side.Total
		}
		count.Sides[sideName] = tested
	}
	return count
}

func (c Count) pooled() bool {
	_, pooled := c.Sides[source.Both]
	return pooled
}

func (c Count) of(side string) source.Tally {
	if side == source.Both && !c.pooled() {
		return source.Tally{}.Plus(c.Sides[source.Base]).Plus(c.Sides[source.Head])
	}
	return c.Sides[side]
}

func sidesFor(pooled bool) []string {
	if pooled {
		return []string{source.Both}
	}
	return []string{source.Base, source.Head}
}

var sideNames = map[string]string{source.Base: "base", source.Head: "head", source.Both: "both sides"}

// differ allows for the requests at the window's edges.
func differ(a, b int) bool { return max(a-b, b-a) > max(max(a, b)/20, 10) }

// CrossCheck compares each source with k6, and with each other source.
func CrossCheck(q source.Query, counts []Count) []report.Finding {
	k6 := Count{Sides: map[string]source.Tally{
		source.Base: {Requests: q.Base.Sent, ServerErrors: q.Base.Failed}, source.Head: {Requests: q.Head.Sent, ServerErrors: q.Head.Failed},
	}}
	var findings []report.Finding
	for i, count := range counts {
		disagree := func(other, text string) {
			if text != "" {
				findings = append(findings, report.Finding{Kind: source.KindDisagreement, Source: count.Source, Subject: other, Text: format.Quote(count.Source) + " " + text})
			}
		}
		for _, side := range sidesFor(count.pooled()) {
			disagree("k6", againstK6(sideNames[side], count.of(side), k6.of(side)))
		}
		for _, other := range counts[:i] {
			for _, side := range sidesFor(count.pooled() || other.pooled()) {
				disagree(other.Source, againstSource(sideNames[side], count.of(side), other.of(side), format.Quote(other.Source)))
			}
		}
	}
	return findings
}

func againstK6(side string, seen, sent source.Tally) string {
	counted := fmt.Sprintf("counted %s to %s, where k6 sent %s", format.Count(seen.Requests, "request"), side, format.Thousands(sent.Requests))
	switch failed := seen.ServerErrors + seen.ClientErrors; {
	case short(seen.Requests, sent.Requests):
		return counted + ": it is late, samples or drops them, or they never reached the service"
	case differ(seen.Requests, sent.Requests):
		return counted + ": it counts some twice, or holds other traffic too, such as requests that prepare data"
	case differ(failed, sent.ServerErrors):
		return fmt.Sprintf("counted %s on %s, where k6 counted %s", format.Count(failed, "failed request"), side, format.Thousands(sent.ServerErrors))
	default:
		return ""
	}
}

// againstSource leaves different numbers of requests to the comparison with k6, which says who is off.
func againstSource(side string, seen, other source.Tally, otherName string) string {
	slow, quick := max(seen.P95, other.P95), min(seen.P95, other.P95)
	switch {
	case differ(seen.Requests, other.Requests):
		return ""
	case differ(seen.ServerErrors, other.ServerErrors):
		return fmt.Sprintf("counted %s on %s, where %s counted %s", format.Count(seen.ServerErrors, "server error"), side, otherName, format.Thousands(other.ServerErrors))
	// A histogram's bucket can be 2.5 times as wide as the last, and its first ends at 5 ms.
	case quick > 0 && slow > 3*quick && slow > 10:
		return fmt.Sprintf("gives a p95 of %s for %s, where %s gives %s: check their `latency_unit`", format.MS(seen.P95), side, otherName, format.MS(other.P95))
	default:
		return ""
	}
}
