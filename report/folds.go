package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// folds writes the details that a reader opens only when the top of the report raises a question.
// The most useful come first, since a comment that is too long is cut from its end.
func (l *layout) folds() {
	l.quotedLog()
	l.furtherSteps()
	l.usedConfig()
	l.morePast()
	if rest := after(l.changed, mostChanged); len(rest) > 0 {
		l.fold(counted("More that changed", len(rest)), func() { l.changes(rest) })
	}
	l.analysis()
	l.findings()
	l.notes()
	l.notTested()
	l.measured("Inconclusive", l.inconclusive)
	l.measured("Unchanged", l.unchanged)
	l.picks()
	l.method()
}

func (l *layout) notes() {
	var notes []line
	for _, note := range slices.Concat(l.report.Notes, l.report.sourceNotes()) {
		notes = append(notes, l.prose(note))
	}
	if len(notes) > 0 {
		l.fold(counted("Notes", len(notes)), func() { fit(l, notes, "note", l.list) })
	}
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
		})
	})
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
	})
}

func (m Method) describe() []line {
	load := format.Count(m.Users, "user")
	if m.Rate > 0 {
		load = fmt.Sprintf("%g requests a second", m.Rate)
	}
	rounds := fmt.Sprintf("Base and head took turns under the same requests: %s of short rounds, at %s.", format.Count(m.Pairs, "pair"), load)
	if m.Pairs == 0 {
		rounds = "The load, at " + load + ", ended before base and head could be timed against each other."
	}
	lines := []line{
		plain(rounds),
		plain(fmt.Sprintf("%.1f s under load, of which %.1f s was warm-up, after %.1f s to build and start.", m.LoadSeconds, m.WarmupSeconds, m.SetupSeconds)),
		plain("Latencies are of successful requests. The range after a change is where the true change is likely to lie."),
	}
	if m.Pooled > 0 {
		lines = append(lines, plain(fmt.Sprintf("%s furthest from the change passed as a pool: together they show no slowdown above %s, "+
			"and each has its own, wider bound.",
			format.Count(m.Pooled, "request"), format.Percent(m.PooledBound))))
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
