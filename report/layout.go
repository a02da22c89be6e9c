package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// A page is one form of the report: Markdown or plain text.
type page interface {
	heading(line)
	paragraph(line)
	list([]line)
	table([]column, []row)
	verbatim(language, text string)
	// fold puts what body writes under a title, out of the way where the form allows.
	fold(title string, body func())
	footer(line)
}

// room limits what a layout shows.
type room struct {
	// rows is spent from the top of the page down, so the worst endpoints are the last to go.
	rows int
	// bytes bounds each of the report's strings.
	bytes int
}

var unlimited = room{rows: math.MaxInt, bytes: math.MaxInt}

// mostChanged is how many rows the table above the fold holds.
const mostChanged = 8

// layout decides what the report says and in which order, whatever its form.
type layout struct {
	page
	groups
	report Report
	room   room
	// changed is the regressed, improved and new endpoints, with those that are alike together.
	changed []alike[Endpoint]
	brevity brevity
}

// brevity is how much is moved below the fold to keep to the word limit.
type brevity int

const (
	inFull brevity = iota
	// withoutPast folds what the repository's past has to say.
	withoutPast
	// withoutSupport also leaves the cause's second finding to the table of findings.
	withoutSupport
)

func (r Report) layOut(p page, g groups, space room) {
	l := layout{groups: g, report: r, changed: g.changed()}
	for l.brevity = inFull; l.brevity < withoutSupport; l.brevity++ {
		var counter wordCounter
		l.page, l.room = &counter, space
		if l.top(); counter.words <= mostWords {
			break
		}
	}
	l.page, l.room = p, space
	l.top()
	l.folds()
	l.sweepsMap()
	if commits := r.commits(); commits != nil {
		l.footer(commits)
	}
}

// top writes what stands above the fold.
func (l *layout) top() {
	_, symbol := l.report.Verdict.label()
	l.heading(slices.Concat(icon(symbol), l.report.headline(l.groups)))
	l.counts()
	l.changes(first(l.changed, mostChanged))
	l.replies()
	l.acceptance()
	l.cause()
	l.fix()
	l.nextStep()
	l.past()
	l.sweep()
	l.suggestedConfig()
	l.gate()
}

func (l *layout) prose(text string) line { return prose(keepStart(text, l.room.bytes)) }
func (l *layout) name(text string) line  { return name(keepStart(text, l.room.bytes)) }

// fit writes as many of the items as there is room for, and says how many were cut.
func fit[T any](l *layout, items []T, noun string, write func([]T)) {
	shown := min(len(items), l.room.rows)
	l.room.rows -= shown
	if shown > 0 {
		write(items[:shown])
	}
	if cut := len(items) - shown; cut > 0 {
		l.paragraph(plain("… " + format.Count(cut, "more "+noun) + " cut for space."))
	}
}

// items writes a list, where there is one.
func (l *layout) items(lines []line) { fit(l, lines, "line", l.list) }

func (l *layout) counts() {
	if len(l.report.Endpoints)+len(l.report.LeftOut) == 0 {
		return
	}
	var parts []line
	for _, c := range []struct {
		n        int
		label    string
		optional bool
	}{
		{len(l.regressed), "regressed", false},
		{len(l.improved), "improved", false},
		{len(l.unchanged), "unchanged", false},
		{len(l.added), "new", true},
		{len(l.inconclusive), "inconclusive", true},
		{len(l.untested) + len(l.report.LeftOut), "not tested", false},
	} {
		if c.n > 0 {
			parts = append(parts, bold(format.Thousands(c.n)+" "+c.label))
		} else if !c.optional {
			parts = append(parts, plain("0 "+c.label))
		}
	}
	l.paragraph(join(" · ", parts))
}

func (l *layout) suggestedConfig() {
	if l.report.SuggestedConfig == "" || l.report.Verdict != Skipped {
		return
	}
	l.paragraph(prose("To begin, check this and commit it as `.loadgate.yml` at the repository's root:"))
	l.verbatim("yaml", keepStart(l.report.SuggestedConfig, l.room.bytes))
	l.paragraph(prose("`loadgate doctor` checks the file on your own machine."))
}

// usedConfig shows the config that the run found for a repository that has none.
func (l *layout) usedConfig() {
	if l.report.SuggestedConfig == "" || l.report.Verdict == Skipped {
		return
	}
	l.fold("The config that was used", func() {
		l.paragraph(prose("Commit it as `.loadgate.yml` at the repository's root:"))
		l.verbatim("yaml", keepStart(l.report.SuggestedConfig, l.room.bytes))
	})
}

func (l *layout) gate() {
	// A run that stopped before it read the config has a zero Policy, which says nothing.
	if r := l.report; !r.Policy.Gate && r.Sweep == nil && r.Verdict != Pass && len(r.Endpoints) > 0 {
		l.paragraph(prose(r.WhyUngated()))
	}
}

// WhyUngated is a sentence that says why a run without Policy.Gate does not fail the check.
func (r Report) WhyUngated() string {
	if r.SuggestedConfig != "" {
		return "This run only reports, until the repository has a `.loadgate.yml`."
	}
	return "This run only reports: with `gate: false` it does not fail the check."
}

func (r Report) commits() line {
	var parts []line
	if r.BaseCommit != "" {
		parts = append(parts, slices.Concat(plain("base "), commit(r.BaseCommit)))
	}
	if r.HeadCommit != "" {
		parts = append(parts, slices.Concat(plain("head "), commit(r.HeadCommit)))
	}
	return join(" → ", parts)
}

func commit(sha string) line { return name(fmt.Sprintf("%.10s", sha)) }
