package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// mostFindings is how many a comment lists. The JSON and the run's page hold them all.
const mostFindings = 20

var citedID = regexp.MustCompile(`\bF\d+\b`)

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
		shown := l.report.listedFindings()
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

// listedFindings keeps every finding that the report cites, and fills up with the first of the others.
func (r Report) listedFindings() []Finding {
	cited := citedID.FindAllString(r.Analysis, -1)
	if r.Diagnosis != nil {
		cited = append(cited, r.Diagnosis.Evidence...)
	}
	spare := mostFindings - len(slices.Compact(slices.Sorted(slices.Values(cited))))
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		if slices.Contains(cited, f.ID) {
			return false
		}
		spare--
		return spare < 0
	})
}

func first[T any](items []T, most int) []T    { return items[:min(len(items), most)] }
func after[T any](items []T, skipped int) []T { return items[min(len(items), skipped):] }
