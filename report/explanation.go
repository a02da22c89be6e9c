package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// A comment shows the strongest evidence. The JSON and the run's page hold all of it.
const (
	mostEvidence  = 3
	mostLocations = 3
	mostFindings  = 20
)

var citedID = regexp.MustCompile(`\bF\d+\b`)

func (l *layout) evidence() {
	r := l.report
	if reason := r.longReason(); reason != "" {
		l.verbatim("text", keepStart(reason, l.room.bytes))
	}
	if oneLine(r.Cause) != "" {
		l.paragraph(slices.Concat(bold("Cause:"), plain(" "), l.cause()))
	}
	if r.Diagnosis != nil {
		l.items(l.grounds(*r.Diagnosis))
	}
	if oneLine(r.Log) != "" {
		l.paragraph(bold("The log ends with:"))
		l.verbatim("text", keepEnd(r.Log, l.room.bytes))
	}
}

// cause shows what follows the first colon outside a quotation as code, since those are the
// service's own words.
func (l *layout) cause() line {
	cause, quoted := l.report.Cause, false
	for at := range len(cause) {
		quoted = quoted != (cause[at] == '`')
		if words, ok := strings.CutPrefix(cause[at:], ": "); ok && !quoted && !strings.HasPrefix(words, "`") {
			return slices.Concat(l.prose(cause[:at]), plain(": "), l.name(words))
		}
	}
	return l.prose(cause)
}

// grounds lists what the cause rests on, or else what would reveal it.
func (l *layout) grounds(d Diagnosis) []line {
	var grounds []line
	for _, id := range first(d.Evidence, mostEvidence) {
		if at := slices.IndexFunc(l.report.Findings, func(f Finding) bool { return f.ID == id }); at >= 0 {
			grounds = append(grounds, l.cited(l.report.Findings[at]))
		}
	}
	var places []line
	for _, place := range first(d.Locations, mostLocations) {
		places = append(places, l.name(fmt.Sprintf("%s:%d", place.File, place.Line)))
	}
	if len(places) > 0 {
		grounds = append(grounds, slices.Concat(plain("Changed lines that it reaches: "), join(", ", places)))
	}
	if d.Kind != "" {
		grounds = append(grounds, plain("Confidence: "+format.Percent(d.Confidence)))
	}
	for _, missing := range d.Missing {
		grounds = append(grounds, l.prose(missing))
	}
	return grounds
}

func (l *layout) cited(f Finding) line {
	return slices.Concat(l.prose(f.ID), plain(": "), l.prose(f.Text))
}

// sourceNotes name the sources that gave nothing, since their silence is no sign of health.
func (r Report) sourceNotes() []string {
	var notes []string
	for _, source := range r.Sources {
		if source.Problem == "" {
			continue
		}
		name := format.Quote(source.Name)
		if source.Service != "" {
			name += ", for " + format.Quote(source.Service)
		}
		notes = append(notes, fmt.Sprintf("The source %s: %s.", name, strings.TrimRight(source.Problem, ". ")))
	}
	return notes
}

func (l *layout) findings() {
	all := l.report.Findings
	if len(all) == 0 {
		return
	}
	l.fold(counted("Findings", len(all)), func() {
		shown := l.citedFirst(all)
		fit(l, shown, "finding", func(shown []Finding) {
			rows := make([]row, len(shown))
			for i, f := range shown {
				rows[i] = row{l.prose(f.ID), l.prose(f.Source), l.name(f.Endpoint), l.prose(f.Text)}
			}
			l.table([]column{{title: "Id"}, {title: "Source"}, {title: "Endpoint"}, {title: "Finding"}}, rows)
		})
		if more := len(all) - len(shown); more > 0 {
			l.paragraph(plain("… " + format.Count(more, "more finding") + " in the JSON report and on the run's page."))
		}
	})
}

// citedFirst keeps every finding that the report cites, and fills up with the first of the others.
func (l *layout) citedFirst(all []Finding) []Finding {
	cited := citedID.FindAllString(l.report.Analysis, -1)
	if l.report.Diagnosis != nil {
		cited = append(cited, l.report.Diagnosis.Evidence...)
	}
	spare := mostFindings - len(slices.Compact(slices.Sorted(slices.Values(cited))))
	return slices.DeleteFunc(slices.Clone(all), func(f Finding) bool {
		if slices.Contains(cited, f.ID) {
			return false
		}
		spare--
		return spare < 0
	})
}

func (l *layout) nextSteps() {
	d := l.report.Diagnosis
	if d == nil {
		return
	}
	var steps []line
	for _, group := range []struct {
		label     string
		sentences []string
	}{{"Investigate:", d.Investigate}, {"Monitor:", d.Monitor}, {"Escalate:", d.Escalate}, {"Ask:", d.Questions}} {
		for _, sentence := range group.sentences {
			steps = append(steps, slices.Concat(bold(group.label), plain(" "), l.prose(sentence)))
		}
	}
	if len(steps) > 0 {
		l.fold("What to do next", func() { l.items(steps) })
	}
}

func (l *layout) docs() []line {
	var pages []line
	for _, page := range l.report.Docs {
		pages = append(pages, slices.Concat(l.prose(page.Title), plain(": "), l.name(page.URL)))
	}
	return pages
}

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }
