package diagnosis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Facts is what is known of one service's test.
type Facts struct {
	// Result has its endpoints in order, the worst first.
	Result measure.Result
	Local  probe.Evidence
	// Counts may be nil.
	Counts *counters.Result
	// Readings are the findings of the telemetry sources.
	Readings []report.Finding
	// Profiles may be nil.
	Profiles *profile.Capture
}

// Ledger gives a service's findings their ids.
type Ledger struct {
	// Service is empty unless the repository has several.
	Service  string
	Findings []report.Finding
	// Elsewhere counts the ids that other services' findings have taken.
	Elsewhere int
}

// Enter returns the finding's id, which is a new one unless the same fact is there already.
func (l *Ledger) Enter(f report.Finding) string {
	at := slices.IndexFunc(l.Findings, func(other report.Finding) bool {
		return other.Source == f.Source && other.Endpoint == f.Endpoint && other.Text == f.Text
	})
	if at >= 0 {
		return l.Findings[at].ID
	}
	f.ID, f.Service = "F"+strconv.Itoa(l.Elsewhere+len(l.Findings)+1), l.Service
	l.Findings = append(l.Findings, f)
	return f.ID
}

// EnterTimeline enters the findings in the order in which they showed. Those without a moment follow.
func (l *Ledger) EnterTimeline(findings []report.Finding) {
	for _, f := range slices.SortedStableFunc(slices.Values(findings), func(a, b report.Finding) int {
		switch {
		case a.At != nil && b.At != nil:
			return cmp.Compare(*a.At, *b.At)
		case a.At != nil:
			return -1
		case b.At != nil:
			return 1
		default:
			return 0
		}
	}) {
		l.Enter(f)
	}
}

// Conclusion is what is made of the worst regression.
type Conclusion struct {
	Cause     string
	Diagnosis report.Diagnosis
}

// Diagnose explains the worst regression, and enters the findings that it cites. It is nil when
// nothing regressed.
func Diagnose(facts Facts, change Change, ledger *Ledger) *Conclusion {
	row, ok := facts.Focus()
	if !ok {
		return nil
	}
	in := inquire(facts, row)
	if len(row.Alongside) > 0 {
		return in.heldUp(change, ledger)
	}
	lines := in.runnable(change.relevantTo(in.name))
	best, nearest := in.choose(lines)
	proved, places := in.prove(best, lines, change)
	if proved == nil {
		return in.unknown(cmp.Or(best, nearest), change.onlyEdit(lines), ledger)
	}
	best = proved
	d := report.Diagnosis{Kind: string(best.kind), Confidence: best.confidence, Locations: places}
	for _, e := range best.evidence {
		d.Evidence = append(d.Evidence, ledger.Enter(e.Finding))
	}
	if raised := in.raisedAt(change); raised != nil {
		d.Evidence = append(d.Evidence, ledger.Enter(*raised))
	}
	if !best.proven {
		d.Missing = []string{in.remedy(best.needs)}
	}
	words := in.wordsFor(best, places)
	in.advise(&d, best, words)
	return &Conclusion{Cause: in.withQuote(best.sentence(words)), Diagnosis: d}
}

// Focus is the endpoint to explain. A crash or a leak goes on every endpoint, so there it is the one
// under which it happened.
func (f Facts) Focus() (measure.Measured, bool) {
	regressed := f.regressed()
	if len(regressed) == 0 {
		return measure.Measured{}, false
	}
	alike := slices.DeleteFunc(slices.Clone(regressed), func(m measure.Measured) bool { return m.Class != regressed[0].Class })
	switch regressed[0].Class {
	case report.Crash:
		if at := slices.IndexFunc(alike, func(m measure.Measured) bool { return f.Result.Death != nil && NameOf(m) == f.Result.Death.During }); at >= 0 {
			return alike[at], true
		}
	case report.Memory:
		gained := func(m measure.Measured) float64 { return f.Local.Of(NameOf(m)).Gained.Memory.Added() }
		return slices.MaxFunc(alike, func(a, b measure.Measured) int { return cmp.Compare(gained(a), gained(b)) }), true
	}
	return regressed[0], true
}

func (f Facts) regressed() []measure.Measured {
	return slices.DeleteFunc(slices.Clone(f.Result.Endpoints), func(m measure.Measured) bool { return m.Verdict != report.Regression })
}

// NameOf is the name by which findings know an endpoint, such as "GET /orders".
func NameOf(m measure.Measured) string { return m.Method + " " + m.Path }

// withQuote ends the cause with the dominant new error, in the service's own words.
func (in *inquiry) withQuote(sentence string) string {
	switch quote := in.quote(); {
	case quote == "":
		return sentence + "."
	case sentence == "":
		return quote
	default:
		return sentence + "; " + quote
	}
}

// heldUp explains a regression that showed only beside other endpoints. The probe saw none of those
// rounds, so it says no more than that.
func (in *inquiry) heldUp(change Change, ledger *Ledger) *Conclusion {
	var others []string
	var lines []line
	for _, name := range in.row.Alongside[:min(len(in.row.Alongside), 3)] {
		others, lines = append(others, format.Quote(name)), append(lines, change.relevantTo(name)...)
	}
	f := in.note("contention", fromLoad, probe.Pair{Base: in.row.Base.P50, Head: in.row.Head.P50}, "ms",
		"head's requests wait for those to "+strings.Join(others, " or ")+", since the regression shows only when they are under load together")
	h := &hypothesis{rule: ruleFor(Serialized), signed: slices.Concat(lockAdded.among(lines), databaseLock.among(lines))}
	return &Conclusion{Cause: in.withQuote(capitalize(f.Text)), Diagnosis: report.Diagnosis{
		Kind: string(Serialized), Confidence: unprovenCap, Evidence: []string{ledger.Enter(f)}, Locations: in.locate(h, lines, change),
	}}
}

// unknown says what was ruled out and what would reveal the cause. It cites a line only if the
// change has no other edit. nearest and onlyEdit may be nil.
func (in *inquiry) unknown(nearest *hypothesis, onlyEdit []line, ledger *Ledger) *Conclusion {
	var d report.Diagnosis
	if nearest != nil {
		nearest.keepSignAt(nil)
		d.Confidence = min(nearest.confidence, leastConfidence-0.01)
		for _, e := range nearest.evidence {
			d.Evidence = append(d.Evidence, ledger.Enter(e.Finding))
		}
		if !nearest.proven {
			d.Missing = []string{in.remedy(nearest.needs)}
		}
	}
	d.Locations = soleLine(onlyEdit, nil)
	for _, s := range in.blindSpots() {
		if remedy := in.remedy(s); !slices.Contains(d.Missing, remedy) {
			d.Missing = append(d.Missing, remedy)
		}
	}
	if len(d.Locations) > 0 {
		d.Investigate = []string{"Start at " + quotePlace(d.Locations[0]) + ", the only edit that can affect this endpoint."}
	}
	return &Conclusion{Cause: in.withQuote("The cause is unknown"), Diagnosis: d}
}

func capitalize(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + clause[1:]
}
