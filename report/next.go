package report

import "slices"

// nextStep says, above the fold, the one thing to do first.
func (l *layout) nextStep() {
	next := func(step line) { l.paragraph(slices.Concat(bold("Next:"), plain(" "), step)) }
	switch r := l.report; {
	case r.Accepted != nil:
	case r.CausedByHead:
		next(prose("Mend this in head. If it is meant, comment `/loadtest accept REASON` on the pull request."))
	case r.Verdict == Regression:
		if steps := r.steps(); len(steps) > 0 {
			next(l.prose(steps[0].sentence))
		}
		if len(l.regressed) > 0 && l.regressed[0].Curl != "" {
			l.verbatim("sh", keepStart(l.regressed[0].Curl, l.room.bytes))
		}
	case r.Verdict == Inconclusive && len(l.remedies()) > 0:
		l.remedy(l.remedies()[0], "Next:")
	case r.Verdict == Error && r.Command != "":
		next(prose("Mend this and push again. `loadgate doctor` tries the build and the start on your own machine."))
	}
}

type step struct{ label, sentence string }

// steps lists the diagnosis's advice, the most pressing first.
func (r Report) steps() []step {
	d := r.Diagnosis
	if d == nil {
		return nil
	}
	var steps []step
	add := func(label string, sentences []string) {
		for _, sentence := range sentences {
			steps = append(steps, step{label, sentence})
		}
	}
	add("Investigate:", d.Investigate)
	add("Reveal:", d.Missing)
	add("Monitor:", d.Monitor)
	add("Escalate:", d.Escalate)
	add("Ask:", d.Questions)
	return steps
}

// furtherSteps folds away the advice that nextStep does not give.
func (l *layout) furtherSteps() {
	steps := l.report.steps()
	if l.report.Accepted == nil {
		steps = after(steps, 1)
	}
	var lines []line
	for _, s := range steps {
		lines = append(lines, slices.Concat(bold(s.label), plain(" "), l.prose(s.sentence)))
	}
	if len(lines) > 0 {
		l.fold("More to do", func() { l.items(lines) })
	}
}

// remedies groups the untested endpoints by the config that would mend them, the commonest first,
// since one missing login usually stops many.
func (l *layout) remedies() []alike[Endpoint] {
	mendable := slices.DeleteFunc(slices.Clone(l.untested), func(e Endpoint) bool { return e.Remedy == "" })
	remedies := groupBy(mendable, func(e Endpoint) string { return e.Remedy })
	slices.SortStableFunc(remedies, func(a, b alike[Endpoint]) int { return len(b.members) - len(a.members) })
	return remedies
}

func (l *layout) remedy(needing alike[Endpoint], label string) {
	var lead line
	if label != "" {
		lead = slices.Concat(bold(label), plain(" "))
	}
	l.paragraph(slices.Concat(lead, plain("To test "), l.name(needing.members[0].name()), andMore(len(needing.members)-1), plain(", add to "), name(".loadgate.yml"), plain(":")))
	l.verbatim("yaml", keepStart(needing.key, l.room.bytes))
}

// furtherRemedies writes those that nextStep does not, as far as they help a reader.
func (l *layout) furtherRemedies() {
	const most = 5
	remedies := l.remedies()
	if r := l.report; r.Verdict == Inconclusive && !r.CausedByHead && r.Accepted == nil {
		remedies = after(remedies, 1)
	}
	for _, needing := range first(remedies, min(most, l.room.rows)) {
		l.remedy(needing, "")
	}
}
