package report

import (
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// sweep says what a sweep mapped, and what was merged since its base.
func (l *layout) sweep() {
	s := l.report.Sweep
	if s == nil {
		return
	}
	l.paragraph(plain(s.Summary()))
	var merged []line
	for _, m := range s.Merged {
		label := commit(m.Commit)
		if m.PullRequest > 0 {
			label = reference(m.PullRequest)
		}
		merged = append(merged, slices.Concat(label, plain(" "), l.prose(m.Title)))
	}
	if s.MoreMerged > 0 {
		merged = append(merged, plain("and "+format.Thousands(s.MoreMerged)+" earlier"))
	}
	if len(merged) > 0 {
		l.fold(counted("Merged in between", len(s.Merged)+s.MoreMerged), func() { l.items(merged) })
	}
}

// sweepsMap comes last, since it is the longest part and the page has it too.
func (l *layout) sweepsMap() {
	s := l.report.Sweep
	if s == nil {
		return
	}
	l.uses("No longer used", s.Retired)
	var unmapped []line
	for _, e := range s.Unmapped {
		unmapped = append(unmapped, slices.Concat(l.name(e.name()), plain(": "), l.prose(e.Reason)))
	}
	if len(unmapped) > 0 {
		l.fold(counted("Not mapped", len(unmapped)), func() { l.items(unmapped) })
	}
	l.uses("What each endpoint uses", l.report.Uses)
}

func (l *layout) uses(title string, all []Uses) {
	var lines []line
	for _, u := range all {
		var clauses []line
		add := func(verb string, things []string) {
			names := make([]line, len(things))
			for i, thing := range things {
				names[i] = l.name(thing)
			}
			if len(names) > 0 {
				clauses = append(clauses, slices.Concat(plain(verb+" "), join(", ", names)))
			}
		}
		add("writes", u.Writes)
		add("reads", u.Reads)
		add("needs", u.Needs)
		add("calls", u.Calls)
		lines = append(lines, slices.Concat(l.name(u.Name()), plain(" "), join("; ", clauses)))
	}
	if len(lines) > 0 {
		l.fold(counted(title, len(lines)), func() { l.items(lines) })
	}
}
