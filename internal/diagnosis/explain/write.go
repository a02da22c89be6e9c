// Package explain explains a run's result in prose, by code or through a model, and screens that
// prose against the facts.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const mostCitations = 4

// Write explains the facts, which are a report that has no analysis yet. It cites the findings and
// leaves their words, the table's figures and the service's own words to the rest of the report.
func Write(facts report.Report) string {
	if len(facts.Endpoints) == 0 || facts.Reason != "" {
		return sentence(facts.Reason)
	}
	var sentences []string
	worst, n := facts.Endpoints[0], tally(facts.Endpoints)
	switch facts.Verdict {
	case report.Regression:
		sentences = append(sentences, format.Quote(nameOf(worst))+" regressed: "+symptom(worst)+".")
		sentences = append(sentences, reasoning(facts)...)
		if n.regressed > 1 {
			sentences = append(sentences, format.Count(n.regressed-1, "other endpoint")+" regressed too.")
		}
	case report.Inconclusive:
		sentences = append(sentences, doubts(n)...)
	default:
		sentences = append(sentences, "No regression was found on "+format.Count(n.passed, "endpoint")+".")
	}
	if facts.Verdict != report.Pass && n.passed > 0 {
		sentences = append(sentences, "The same run found no regression on "+format.Count(n.passed, "other endpoint")+".")
	}
	if n.improved > 0 {
		sentences = append(sentences, "Head improved on "+format.Count(n.improved, "endpoint")+".")
	}
	return strings.Join(sentences, " ")
}

func doubts(n counts) []string {
	if n.byHead == 0 {
		return []string{format.Count(n.undecided, "endpoint") + " could not be judged, so the run is inconclusive."}
	}
	sentences := []string{"Head's own change keeps " + format.Count(n.byHead, "endpoint") + " from being judged, so the run is inconclusive."}
	if others := n.undecided - n.byHead; others > 0 {
		sentences = append(sentences, format.Count(others, "other endpoint")+" could not be judged either.")
	}
	return sentences
}

func symptom(e report.Endpoint) string {
	switch {
	case e.Class == report.Crash:
		return "head crashes under its requests"
	case e.Class == report.Throttling:
		return "head throttles its requests"
	case e.Class == report.Timeouts:
		return "its requests time out on head"
	case e.Class == report.Errors:
		return fmt.Sprintf("%s of its requests fail on head", format.Percent(e.Head.ErrorRate))
	case e.Class == report.Memory:
		return "head's memory keeps growing"
	case e.Class == report.Growth:
		return "it gets slower as the run goes on"
	case e.Class == report.Scaling:
		return "head does more work than base as the data grows"
	case e.Base.P50 == 0:
		return "it is over its budget"
	}
	if e.Head.P50/e.Base.P50 < 1.05 && e.Head.P95 > e.Base.P95 {
		return fmt.Sprintf("its p95 went from %s to %s", format.MS(e.Base.P95), format.MS(e.Head.P95))
	}
	return fmt.Sprintf("its median went from %s to %s", format.MS(e.Base.P50), format.MS(e.Head.P50))
}

// reasoning says what the cause rests on, and where it points.
func reasoning(facts report.Report) []string {
	d := facts.Diagnosis
	if d == nil {
		return nil
	}
	var sentences []string
	switch cited := citations(facts); {
	case d.Kind == "" && cited != "":
		sentences = append(sentences, "The cause is unknown, and "+cited+" did not settle it.")
	case d.Kind == "":
		sentences = append(sentences, "The cause is unknown.")
	case cited != "":
		sentences = append(sentences, "The cause rests on "+cited+".")
	}
	if d.Kind != "" && len(d.Locations) > 0 {
		sentences = append(sentences, citedLine(d.Locations[0])+".")
	}
	return sentences
}

func citedLine(l report.Location) string {
	if l.Deleted {
		return "The likeliest changed line is " + format.Quote(place(l)) + " on base, which head deleted"
	}
	return "The likeliest changed line is " + format.Quote(place(l))
}

// citations lists the diagnosis's evidence, such as "[F1] and [F3]".
func citations(facts report.Report) string {
	if facts.Diagnosis == nil {
		return ""
	}
	var ids []string
	for _, id := range facts.Diagnosis.Evidence {
		if len(ids) < mostCitations && slices.ContainsFunc(facts.Findings, func(f report.Finding) bool { return f.ID == id }) {
			ids = append(ids, "["+id+"]")
		}
	}
	if last := len(ids) - 1; last > 0 {
		return strings.Join(ids[:last], ", ") + " and " + ids[last]
	}
	return strings.Join(ids, "")
}

// counts is the endpoints by outcome. Those that improved have also passed, and byHead is among the undecided.
type counts struct{ regressed, undecided, byHead, passed, improved int }

func tally(endpoints []report.Endpoint) counts {
	var n counts
	for _, e := range endpoints {
		switch e.Verdict {
		case report.Regression:
			n.regressed++
		case report.Pass:
			n.passed++
			if e.Improved {
				n.improved++
			}
		default:
			n.undecided++
			if e.CausedByHead {
				n.byHead++
			}
		}
	}
	return n
}

func nameOf(e report.Endpoint) string { return e.Method + " " + e.Path }
func place(l report.Location) string  { return fmt.Sprintf("%s:%d", l.File, l.Line) }
func sentence(text string) string     { return strings.TrimRight(text, ". \n") + "." }
