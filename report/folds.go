package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// folds writes the details that a reader opens only when the top of the report raises a question.
func (l *layout) folds() {
	l.analysis()
	l.findings()
	l.measured("Inconclusive", l.inconclusive)
	l.notTested()
	l.measured("Unchanged", l.unchanged)
	l.picks()
	l.method()
	l.nextSteps()
}

func counted(title string, n int) string { return title + " (" + format.Thousands(n) + ")" }

func (l *layout) analysis() {
	text := keepStart(strings.TrimSpace(clean(l.report.Analysis)), l.room.bytes)
	// For a run that ended early, the analysis may only repeat the headline.
	if text == "" || strings.TrimRight(text, ".") == strings.TrimRight(l.report.Reason, ". \n") {
		return
	}
	l.fold("Analysis", func() {
		var items []line
		endList := func() {
			if len(items) > 0 {
				l.list(items)
			}
			items = nil
		}
		for text := range strings.SplitSeq(text, "\n") {
			if item, ok := strings.CutPrefix(text, "- "); ok {
				items = append(items, prose(item))
			} else if strings.TrimSpace(text) != "" {
				endList()
				l.paragraph(prose(text))
			}
		}
		endList()
	})
}

func (l *layout) measured(title string, endpoints []Endpoint) {
	if len(endpoints) == 0 {
		return
	}
	l.fold(counted(title, len(endpoints)), func() {
		fit(l, endpoints, "endpoint", func(shown []Endpoint) {
			rows := make([]row, len(shown))
			for i, e := range shown {
				rows[i] = l.measuredRow(e)
			}
			l.table(measuredColumns, rows)
			l.remedies(shown)
		})
	})
}

// An explanation is a sentence about an endpoint.
type explanation struct{ endpoint, why string }

func (l *layout) explain(explanations []explanation) {
	fit(l, explanations, "endpoint", func(shown []explanation) {
		rows := make([]row, len(shown))
		for i, e := range shown {
			rows[i] = row{l.name(e.endpoint), l.prose(e.why)}
		}
		l.table([]column{{title: "Endpoint"}, {title: "Why"}}, rows)
	})
}

func (l *layout) notTested() {
	var all []explanation
	for _, e := range l.untested {
		all = append(all, explanation{e.name(), strings.TrimPrefix(e.finding(), "was not tested: ")})
	}
	for _, e := range l.report.LeftOut {
		all = append(all, explanation{e.name(), e.Reason})
	}
	if len(all) == 0 {
		return
	}
	l.fold(counted("Not tested", len(all)), func() {
		shown := l.untested[:min(len(l.untested), l.room.rows)]
		l.explain(all)
		l.remedies(shown)
	})
}

// remedies shows each remedy once, since one missing login usually stops many endpoints.
func (l *layout) remedies(endpoints []Endpoint) {
	var order []string
	needing := map[string][]Endpoint{}
	for _, e := range endpoints {
		if e.Remedy == "" {
			continue
		}
		if needing[e.Remedy] == nil {
			order = append(order, e.Remedy)
		}
		needing[e.Remedy] = append(needing[e.Remedy], e)
	}
	for _, remedy := range order {
		whom := l.name(needing[remedy][0].name())
		if more := len(needing[remedy]) - 1; more > 0 {
			whom = append(whom, plain(" and "+format.Thousands(more)+" more")...)
		}
		l.paragraph(slices.Concat(plain("To test "), whom, plain(", add to "), name(".loadgate.yml"), plain(":")))
		l.verbatim("yaml", keepStart(remedy, l.room.bytes))
	}
}

func (l *layout) picks() {
	var all []explanation
	for _, e := range l.report.Endpoints {
		if e.Reason != "" {
			all = append(all, explanation{e.name(), e.Reason})
		}
	}
	if len(all) > 0 {
		l.fold("Why each endpoint was picked", func() { l.explain(all) })
	}
}

func (l *layout) method() {
	method, command := l.report.Method, l.report.Command
	title := "Method, and how to repeat this run"
	switch {
	case method == nil && command == "":
		return
	case method == nil:
		title = "How to repeat this run"
	case command == "":
		title = "Method"
	}
	l.fold(title, func() {
		if method != nil {
			l.list(method.describe())
		}
		if command != "" {
			l.verbatim("sh", keepStart(command, l.room.bytes))
		}
		if pages := l.docs(); len(pages) > 0 && method != nil {
			l.paragraph(plain("The script rests on these pages of k6's documentation:"))
			l.items(pages)
		}
	})
}

func (m Method) describe() []line {
	load := format.Count(m.Users, "user")
	if m.Rate > 0 {
		load = fmt.Sprintf("%g requests a second", m.Rate)
	}
	lines := []line{
		plain(fmt.Sprintf("Base and head took turns under the same requests: %s of short rounds, at %s.", format.Count(m.Pairs, "pair"), load)),
		plain(fmt.Sprintf("%.1f s under load, of which %.1f s was warm-up, after %.1f s to build and start.", m.LoadSeconds, m.WarmupSeconds, m.SetupSeconds)),
		plain("Latencies are of successful requests. The range after a change is where the true change is likely to lie."),
	}
	if m.Restarted {
		lines = append(lines, plain("Both sides were restarted and measured again, to check a small slowdown."))
	}
	tools := fmt.Sprintf("Seed %d", m.Seed)
	if m.K6 != "" {
		tools += ", k6 " + keepStart(oneLine(m.K6), headlineBytes)
	}
	return append(lines, plain(tools+"."))
}
