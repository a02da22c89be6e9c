package report

import (
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// Next is the one thing to do first. Sentence is plain text, with what it quotes in backticks.
type Next struct {
	Sentence string
	// Code is a command to run or config lines to add, in that Language. It may be empty.
	Code, Language string
}

// Next returns the zero value when the result needs nothing done.
func (r Report) Next() Next { return r.next(group(r)) }

func (r Report) next(g groups) Next {
	switch {
	case r.Accepted != nil:
	case r.Sweep != nil && (r.CausedByHead || r.Verdict == Error):
		// The advice below is for the author of a pull request.
	case r.CausedByHead:
		return Next{Sentence: "Mend this in head, unless it is intended."}
	case r.Verdict == Regression:
		var next Next
		if len(g.regressed) > 0 && g.regressed[0].Curl != "" {
			next = Next{Sentence: "Repeat the request on head:", Code: g.regressed[0].Curl, Language: "sh"}
		}
		if r.hasInstruction() {
			next.Sentence = r.steps()[0].sentence
		}
		return next
	case r.Verdict == Inconclusive && len(g.remedies()) > 0:
		return remedy(g.remedies()[0])
	case r.Verdict == Inconclusive && r.Reason == "" && len(r.Endpoints) > 0:
		if deciding := g.deciding(Inconclusive); len(deciding) > 0 {
			return Next{Sentence: obstacleSteps[deciding[0].Obstacle]}
		}
	case r.Verdict == Error && r.Command != "":
		return Next{Sentence: "Mend this and push again. `loadgate doctor` tries the build and the start on your own machine."}
	}
	return Next{}
}

// obstacleSteps leaves out the obstacles whose findings name the remedy themselves.
var obstacleSteps = map[string]string{
	"too noisy":   "Run it again when the machine is quieter, or give it longer with `load.max_duration`.",
	"out of time": "Give the run longer with `load.max_duration`.",
}

func (l *layout) nextStep() {
	l.instruct(slices.Concat(bold("Next:"), plain(" ")), l.report.next(l.groups))
}

func (l *layout) instruct(label line, next Next) {
	if next.Sentence != "" {
		l.paragraph(slices.Concat(label, l.prose(next.Sentence)))
	}
	if next.Code != "" {
		l.verbatim(next.Language, keepStart(next.Code, l.room.bytes))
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

// hasInstruction reports whether the first step says what to do. The other kinds make no sense without their labels.
func (r Report) hasInstruction() bool {
	return r.Diagnosis != nil && len(r.Diagnosis.Investigate)+len(r.Diagnosis.Missing) > 0
}

// furtherSteps folds away the advice that nextStep does not give.
func (l *layout) furtherSteps() {
	steps := l.report.steps()
	if l.report.Accepted == nil && l.report.hasInstruction() {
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
func (g groups) remedies() []alike[Endpoint] {
	mendable := slices.DeleteFunc(slices.Clone(g.untested), func(e Endpoint) bool { return e.Remedy == "" })
	remedies := groupBy(mendable, func(e Endpoint) string { return e.Remedy })
	slices.SortStableFunc(remedies, func(a, b alike[Endpoint]) int { return len(b.members) - len(a.members) })
	return remedies
}

func remedy(needing alike[Endpoint]) Next {
	which := format.Quote(needing.members[0].name()) + andMore(len(needing.members)-1).String()
	return Next{Sentence: "To test " + which + ", add to `.loadgate.yml`:", Code: needing.key, Language: "yaml"}
}

// furtherRemedies writes those that nextStep does not, as far as they help a reader.
func (l *layout) furtherRemedies() {
	const most = 5
	remedies := l.remedies()
	if r := l.report; r.Verdict == Inconclusive && !r.CausedByHead && r.Accepted == nil {
		remedies = after(remedies, 1)
	}
	for _, needing := range first(remedies, min(most, l.room.rows)) {
		l.instruct(nil, remedy(needing))
	}
}
