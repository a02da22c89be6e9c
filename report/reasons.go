package report

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// Unreached is the obstacle of an endpoint that was left without a verdict because the run had failed already.
const Unreached = "left once the run had failed"

// EndedEarly reports whether the run left such an endpoint.
func (r Report) EndedEarly() bool {
	return slices.ContainsFunc(r.Endpoints, func(e Endpoint) bool { return e.Obstacle == Unreached })
}

// alike is the items that share a key, in their first order.
type alike[T any] struct {
	key     string
	members []T
}

func groupBy[T any](items []T, key func(T) string) []alike[T] {
	var groups []alike[T]
	places := map[string]int{}
	for _, item := range items {
		k := key(item)
		at, seen := places[k]
		if !seen {
			at, places[k] = len(groups), len(groups)
			groups = append(groups, alike[T]{key: k})
		}
		groups[at].members = append(groups[at].members, item)
	}
	return groups
}

func andMore(others int) line {
	if others == 0 {
		return nil
	}
	return plain(" and " + format.Thousands(others) + " more")
}

// An explanation is a sentence about an endpoint.
type explanation struct{ endpoint, why string }

// explain writes one row for each reason, with the endpoints that share it.
func (l *layout) explain(explanations []explanation, mostNamed int) {
	fit(l, groupBy(explanations, func(e explanation) string { return e.why }), "reason", func(shown []alike[explanation]) {
		rows := make([]row, len(shown))
		for i, same := range shown {
			var names []line
			for _, e := range first(same.members, min(mostNamed, l.room.bytes/100+1)) {
				names = append(names, l.name(e.endpoint))
			}
			rows[i] = row{slices.Concat(join(", ", names), andMore(len(same.members)-len(names))), l.prose(same.key)}
		}
		l.table([]column{{title: "Endpoint"}, {title: "Why"}}, rows)
	})
}

func (l *layout) notTested() {
	// What was not measured is named as far as there is room.
	const mostNamed = 50
	var all []explanation
	for _, e := range l.untested {
		all = append(all, explanation{e.Request(), strings.TrimPrefix(e.finding(), "was not tested: ")})
	}
	for _, e := range l.report.LeftOut {
		all = append(all, explanation{e.name(), e.Reason})
	}
	if len(all) == 0 {
		return
	}
	l.fold(counted("Not tested", len(all)), func() {
		l.explain(all, mostNamed)
		l.furtherRemedies()
	})
}

func (l *layout) picks() {
	const mostNamed = 3
	var all []explanation
	for _, e := range l.report.Endpoints {
		// A chain of calls ends in the endpoint's own name, which its row has already.
		if why := strings.TrimSuffix(e.Reason, " → "+e.Method+" "+e.Path); why != "" {
			all = append(all, explanation{e.name(), why})
		}
	}
	if len(all) > 0 {
		l.fold("Why each endpoint was picked", func() { l.explain(all, mostNamed) })
	}
}
