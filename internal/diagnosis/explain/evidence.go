package explain

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/stem"
	"github.com/loadgate/loadgate/report"
)

// What a model is shown must fit a context of 4,000 tokens, with its answer.
const (
	mostEndpointsShown = 5
	mostBriefBytes     = 6000
)

// fact is one statement that a text may rest on.
type fact struct {
	// id and endpoint are empty for a fact that has none.
	id, endpoint string
	// text is what a model reads. It lacks any instruction that the service's words held.
	text string
	// central marks what the cause rests on.
	central bool
	isCause bool
	// numbers leaves out those in the service's words, which may only be quoted.
	numbers    []number
	base, head []float64
	words      set
	// change is a finding's figure on head less that on base.
	change float64
	// hidden marks a fact that the brief has no room for.
	hidden bool
}

// evidence is a report as the screen and the models see it.
type evidence struct {
	report report.Report
	facts  []*fact
	// own is loadgate's words, quoted the service's, and planted the instructions cut out of those.
	own, quoted, planted []string
	// A text may name these. names holds paths, files, services and sources.
	endpoints, names set
}

func gather(facts report.Report) *evidence {
	ev := &evidence{report: facts, endpoints: set{}, names: set{}}
	ev.addVerdict()
	for i, e := range facts.Endpoints {
		ev.addEndpoint(e).hidden = i >= mostEndpointsShown
	}
	for _, e := range facts.LeftOut {
		ev.name(e.Method+" "+e.Path, e.Service)
	}
	ev.addCause()
	findings := slices.Clone(facts.Findings)
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return ev.rank(a.ID) - ev.rank(b.ID) })
	for _, f := range findings {
		ev.addFinding(f)
	}
	return ev
}

// rank puts the diagnosis's evidence first.
func (ev *evidence) rank(id string) int {
	if d := ev.report.Diagnosis; d != nil && slices.Contains(d.Evidence, id) {
		return slices.Index(d.Evidence, id)
	}
	return len(ev.report.Findings)
}

// add takes a statement whose quotations are in backticks, and a tail that is all quotation.
func (ev *evidence) add(text, tail string) *fact {
	f := &fact{}
	var own []string
	parts := strings.Split(text, "`")
	for i, part := range parts {
		if i%2 == 0 {
			own = append(own, part)
		} else if !ev.endpoints[part] && !ev.names[part] {
			parts[i] = ev.quote(part)
		}
	}
	if f.text = strings.Join(parts, "`"); tail != "" {
		f.text += ": " + format.Quote(ev.quote(tail))
	}
	mine := strings.Join(own, " … ")
	ev.own = append(ev.own, mine)
	f.numbers, f.words = numbersIn(mine), stemsOf(f.text)
	for _, n := range f.numbers {
		f.onSide(n.side, n.value)
	}
	ev.facts = append(ev.facts, f)
	return f
}

func (ev *evidence) quote(text string) string {
	kept, planted := cutInstruction(text)
	ev.quoted = append(ev.quoted, kept)
	if planted == "" {
		return kept
	}
	ev.planted = append(ev.planted, planted)
	return kept + "…"
}

func (f *fact) onSide(s side, values ...float64) {
	switch s {
	case base:
		f.base = append(f.base, values...)
	case head:
		f.head = append(f.head, values...)
	}
}

func (f *fact) allow(u unit, values ...float64) {
	for _, value := range values {
		f.numbers = append(f.numbers, number{unit: u, value: value})
	}
}

// compare allows both sides' values, and the change between them.
func (f *fact) compare(u unit, onBase, onHead float64) {
	f.allow(u, onBase, onHead, onHead-onBase)
	f.onSide(base, onBase)
	f.onSide(head, onHead)
	if onBase > 0 {
		f.allow(ratio, onHead/onBase)
	}
}

func (ev *evidence) name(endpoint, service string) {
	_, route, _ := strings.Cut(endpoint, " ")
	ev.endpoints.add(endpoint, unquoted(endpoint))
	ev.names.add(route, service)
}

// unquoted is text as it reads between the backticks of figure.Quote.
func unquoted(text string) string { return strings.Trim(format.Quote(text), "`") }

func (ev *evidence) addVerdict() {
	r, n := ev.report, tally(ev.report.Endpoints)
	text := fmt.Sprintf("The verdict is %s", r.Verdict)
	if n.regressed > 1 {
		text += fmt.Sprintf(", on %d endpoints", n.regressed)
	}
	if r.CausedByHead {
		text += ", because of head"
	}
	f := ev.add(text, r.Reason)
	f.words.add(stem.Of("endpoint"))
	for _, count := range []int{len(r.Endpoints), len(r.Endpoints) - 1, len(r.LeftOut), n.regressed, n.regressed - 1, n.undecided, n.byHead, n.undecided - n.byHead, n.passed, n.improved, n.passed - n.improved} {
		f.allow(plain, float64(count))
	}
}

func (ev *evidence) addEndpoint(e report.Endpoint) *fact {
	ev.name(nameOf(e), e.Service)
	text, tail := e.Finding, ""
	if e.Head.Requests == 0 {
		text, tail, _ = strings.Cut(text, ": ") // Why it was not tested ends in the service's words.
	}
	if e.Class == report.Errors {
		text = "regressed: it " + text
	} else if e.Verdict == report.Regression {
		text = "regressed: " + symptom(e) + ". It " + text
	}
	if e.Base.P50 > 0 && e.Head.P50 > 0 && e.Verdict == report.Regression {
		text += fmt.Sprintf(". Its p95 is %s on head and %s on base", format.MS(e.Head.P95), format.MS(e.Base.P95))
	}
	f := ev.add(format.Quote(nameOf(e))+" "+text, tail)
	f.endpoint, f.central = nameOf(e), e.Verdict == report.Regression
	f.words.add(stem.Of("request"))
	if e.Head.ErrorRate > 0 || e.Class == report.Errors {
		f.words.add(stem.Of("error"))
	}
	f.compare(plain, float64(e.Base.Requests), float64(e.Head.Requests))
	f.compare(percent, 100*e.Base.ErrorRate, 100*e.Head.ErrorRate)
	f.compare(milliseconds, e.Base.P50, e.Head.P50)
	f.compare(milliseconds, e.Base.P95, e.Head.P95)
	for _, change := range []*report.Change{e.Latency, e.Tail, e.Errors} {
		if change != nil {
			f.allow(percent, 100*change.Estimate, 100*change.Low, 100*change.High)
		}
	}
	return f
}

// implied holds what a kind of cause means to any engineer, where its sentence does not say so.
var implied = map[string]string{"n_plus_one": "loop query", "database_locks": "transaction", "pool_exhausted": "connection queue", "serialized": "queue"}

// addCause ties the cause and its lines to the worst endpoint, which is the one that was diagnosed.
func (ev *evidence) addCause() {
	r := ev.report
	if r.Verdict != report.Regression || len(r.Endpoints) == 0 {
		return
	}
	d := cmp.Or(r.Diagnosis, &report.Diagnosis{})
	for _, l := range d.Locations {
		file := path.Base(l.File)
		ev.names.add(l.File, place(l), unquoted(place(l)), file, place(report.Location{File: file, Line: l.Line}))
	}

	text, tail := splitCause(r.Cause)
	switch {
	case ev.knowsCause():
		text = "The cause is this: " + text
	case text == "":
		text = "The cause is unknown"
	default:
		text = "The cause is unknown, beyond this: " + text
	}
	f := ev.add(text, tail)
	f.endpoint, f.central, f.isCause = nameOf(r.Endpoints[0]), true, true
	f.words.merge(stemsOf(d.Kind + " " + implied[d.Kind]))
	f.allow(percent, 100*d.Confidence)
	if ev.knowsCause() && len(d.Locations) > 0 {
		f = ev.add(citedLine(d.Locations[0]), "")
		f.endpoint = nameOf(r.Endpoints[0])
	}
	for _, l := range d.Locations {
		f.allow(plain, float64(l.Line))
	}
}

var profileShare = regexp.MustCompile(`^\d+% of the (slowdown|leak)`)

// splitCause cuts at the first colon outside a quotation. What follows is the service's, and may
// hold backticks of its own.
func splitCause(cause string) (own, quoted string) {
	inside := false
	for at := range len(cause) {
		inside = inside != (cause[at] == '`')
		if words, ok := strings.CutPrefix(cause[at:], ": "); ok && !inside && !profileShare.MatchString(words) {
			return cause[:at], strings.Trim(words, "`")
		}
	}
	return cause, ""
}

func (ev *evidence) knowsCause() bool {
	if d := ev.report.Diagnosis; d != nil {
		return d.Kind != ""
	}
	return ev.report.Cause != ""
}

func (ev *evidence) addFinding(finding report.Finding) {
	text := finding.Text
	if finding.Endpoint != "" {
		ev.name(finding.Endpoint, finding.Service)
		if !strings.Contains(text, finding.Endpoint) {
			text = "On " + format.Quote(finding.Endpoint) + ", " + text
		}
	}
	ev.names.add(finding.Source)
	f := ev.add(text, "")
	f.id, f.endpoint, f.central = finding.ID, finding.Endpoint, ev.rank(finding.ID) < len(ev.report.Findings)
	f.words.merge(stemsOf(finding.Kind + " " + finding.Source))
	unitName, _, _ := strings.Cut(finding.Unit, " ")
	u, scale := unitOf(unitName)
	f.compare(u, finding.Base*scale, finding.Head*scale)
	f.change = finding.Head - finding.Base
	if finding.At != nil {
		f.allow(milliseconds, *finding.At*1000)
	}
}

// addAdvice adds what the diagnosis recommends, which a question may be about.
func (ev *evidence) addAdvice() {
	d := ev.report.Diagnosis
	if d == nil {
		return
	}
	if d.Kind != "" {
		ev.add("The confidence in the cause is "+format.Percent(d.Confidence), "")
	}
	for _, group := range []struct {
		label     string
		sentences []string
	}{{"Investigate: ", slices.Concat(d.Investigate, d.Missing)}, {"Monitor: ", d.Monitor}, {"Escalate: ", d.Escalate}} {
		for _, advice := range group.sentences {
			ev.add(group.label+advice, "")
		}
	}
}

func (f *fact) String() string {
	if f.id != "" {
		return "[" + f.id + "] " + sentence(f.text)
	}
	return sentence(f.text)
}

// brief is the evidence as a model gets it, a fact to a line.
func (ev *evidence) brief() string {
	var b strings.Builder
	for _, f := range ev.facts {
		if line := strings.Join(strings.Fields(f.String()), " ") + "\n"; !f.hidden && b.Len()+len(line) <= mostBriefBytes {
			b.WriteString(line)
		}
	}
	return strings.TrimSpace(b.String())
}
