package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// headlineBytes bounds each quoted part of the headline, which is also a check run's title.
const headlineBytes = 300

// Headline returns one plain sentence: the verdict, the worst endpoint and its number, and a
// count of what was left out. It is not escaped for Markdown.
func (r Report) Headline() string { return r.headline(group(r)).String() }

func (r Report) headline(g groups) line {
	verdict, _ := r.Verdict.label()
	var clauses []line
	if reason := r.shortReason(); reason != "" {
		clauses = append(clauses, prose(reason))
	} else if worst := g.deciding(r.Verdict); len(worst) > 0 {
		finding := strings.TrimSuffix(keepStart(worst[0].finding(), headlineBytes), ".")
		subject := worst[0]
		if r.Verdict == Pass {
			subject.Variant = "" // Every variant passed, so none is news.
		}
		clauses = append(clauses, slices.Concat(name(keepStart(subject.Request(), headlineBytes)), plain(" "), prose(finding)))
		switch more := len(worst) - 1; {
		case more == 0:
		case r.Verdict == Pass:
			verdict += " on " + format.Count(len(worst), "endpoint")
		case r.Verdict == Regression:
			clauses = append(clauses, plain(fmt.Sprintf("%s more regressed", format.Thousands(more))))
		default:
			clauses = append(clauses, prose(obstacles(worst[1:])))
		}
	}
	if len(r.LeftOut) > 0 {
		clauses = append(clauses, plain(format.Count(len(r.LeftOut), "endpoint")+" left out"))
	}
	if len(clauses) == 0 {
		return plain(verdict + ".")
	}
	return slices.Concat(plain(verdict+": "), join("; ", clauses), plain("."))
}

// shortReason is as much of Reason as a headline holds.
func (r Report) shortReason() string {
	first, _, _ := strings.Cut(strings.TrimSpace(clean(r.Reason)), "\n")
	return strings.TrimRight(keepStart(first, headlineBytes), ".: ")
}

// longReason is all of Reason when the headline could not hold it.
func (r Report) longReason() string {
	if reason := strings.TrimSpace(clean(r.Reason)); len(reason) > headlineBytes || strings.Contains(reason, "\n") {
		return reason
	}
	return ""
}

func (v Verdict) label() (word, symbol string) {
	switch v {
	case Pass:
		return "Pass", "✅"
	case Regression:
		return "Regression", "❌"
	case Skipped:
		return "Skipped", "⏭️"
	case Error:
		return "Error", "🛑"
	default:
		return "Inconclusive", "⚠️"
	}
}

func (e Endpoint) name() string { return endpointName(e.Service, e.Method, e.Path) }
func (l LeftOut) name() string  { return endpointName(l.Service, l.Method, l.Path) }

// Request is the endpoint's name, with its service and the optional parameters that the result is for.
func (e Endpoint) Request() string {
	if e.Variant == "" {
		return e.name()
	}
	return e.name() + "?" + e.Variant
}

// obstacles counts further inconclusive endpoints by what stood in their way.
func obstacles(endpoints []Endpoint) string {
	const most = 3
	kinds := groupBy(endpoints, Endpoint.obstacle)
	slices.SortStableFunc(kinds, func(a, b alike[Endpoint]) int { return len(b.members) - len(a.members) })
	var counts []string
	for _, kind := range first(kinds, most) {
		counts = append(counts, format.Thousands(len(kind.members))+" "+keepStart(kind.key, headlineBytes/most))
	}
	if len(kinds) > most {
		counts = append(counts, "…")
	}
	return fmt.Sprintf("%s more undecided (%s)", format.Thousands(len(endpoints)), strings.Join(counts, ", "))
}

func (e Endpoint) obstacle() string {
	switch {
	case e.Obstacle != "":
		return e.Obstacle
	case e.Base.Requests+e.Head.Requests == 0:
		return "not tested"
	default:
		return "measured"
	}
}

func endpointName(service, method, path string) string {
	if service != "" {
		return service + ": " + method + " " + path
	}
	return method + " " + path
}

func (e Endpoint) finding() string {
	switch {
	case strings.TrimSpace(e.Finding) != "":
		return e.Finding
	case e.Verdict == Regression:
		return "regressed"
	case e.Verdict == Pass:
		return "passed"
	default:
		return "has no answer"
	}
}

// groups holds each endpoint under its outcome, in the report's order.
type groups struct {
	regressed, improved, added, unchanged, inconclusive, untested []Endpoint
}

func group(r Report) groups {
	var g groups
	for _, e := range r.Endpoints {
		var into *[]Endpoint
		switch {
		case e.Verdict == Regression:
			into = &g.regressed
		case e.Verdict != Pass && e.Base.Requests+e.Head.Requests > 0:
			into = &g.inconclusive
		case e.Verdict != Pass:
			into = &g.untested
		case e.New:
			into = &g.added
		case e.Improved:
			into = &g.improved
		default:
			into = &g.unchanged
		}
		*into = append(*into, e)
	}
	return g
}

// deciding returns the endpoints that gave the run its verdict.
func (g groups) deciding(v Verdict) []Endpoint {
	switch v {
	case Regression:
		return g.regressed
	case Inconclusive:
		// What head caused comes first, since that blocks the merge.
		undecided := slices.Concat(g.inconclusive, g.untested)
		if at := slices.IndexFunc(undecided, func(e Endpoint) bool { return e.CausedByHead }); at > 0 {
			undecided[0], undecided[at] = undecided[at], undecided[0]
		}
		return undecided
	case Pass:
		return slices.Concat(g.unchanged, g.improved, g.added)
	default:
		return nil
	}
}
