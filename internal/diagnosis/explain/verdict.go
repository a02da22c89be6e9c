package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// A claim is something that a clause can say of an endpoint, and holds says of which it is true.
type claim struct {
	pattern *regexp.Regexp
	holds   func(report.Endpoint) bool
}

const (
	denial = `(?:\b(?:no|not|never|without|nothing|none|neither)|n['’]t)`
	// gap is the few words that may stand between a denial and what it denies.
	gap = `(?: [\w-]+){0,3}? `
	// steady says that a figure is as it was.
	steady = `(?:unchanged|unaffected|stable|normal|the same|identical|similar|comparable)\b`
)

var (
	harm = regexp.MustCompile(`(?i)regress|slow|degrad|worse|fail|error|crash|die[ds]|time[sd]? ?out|throttl|grow|leak|rose|rise|increas`)

	// claims are tried in order, and the words that one matches are not read again.
	claims = []claim{
		{regexp.MustCompile(`(?i)` + denial + ` (?:a |an )?(?:pass|fine|safe|ok|healthy|noise|improv|faster|better)\w*`), func(e report.Endpoint) bool { return e.Verdict != report.Pass }},
		{regexp.MustCompile(`(?i)` + denial + gap + `(?:regress|degrad|problem|issue|impact|concern|wrong|worse|affected|significant|real\b)\w*`), passed},
		{regexp.MustCompile(`(?i)` + denial + gap + `(?:slow|differen)\w*|\b(?:latency|median|p95)\b[\w ]{0,20} ` + steady), func(e report.Endpoint) bool {
			return passed(e) || e.Verdict == report.Regression && !slices.Contains([]report.Class{report.Latency, report.Growth, report.Scaling}, e.Class)
		}},
		{regexp.MustCompile(`(?i)` + denial + gap + `(?:error|fail)\w*`), func(e report.Endpoint) bool { return e.Head.ErrorRate < 0.001 }},
		{regexp.MustCompile(`(?i)\b(?:pass(?:es|ed|ing)?|fine|healthy|safe(?:ly)?|ok(?:ay)?|good|green|harmless|negligible|insignificant|minor|acceptable|noise|flak[ey]|fluke|` +
			`false (?:alarm|positive)|(?:as|is|was) expected|(?:performs?|works?|runs?|did|does) well|all is well|resolved|(?:is|was|been|now) fixed|all requests succeed\w*|unchanged|unaffected|stable|normal(?:ly)?)\b`), passed},
		{regexp.MustCompile(`(?i)\b(?:the same|identical|similar|comparable|equal|equivalent) (?:as|to)(?: \w+){0,2} (?:base|before)|\bas (?:well|fast|quick\w*) as (?:on )?(?:base|before)|` +
			`\b(?:perform|behave)\w* (?:identically|the same|similarly|equally|alike)|\bnothing (?:has )?changed|\bno change in performance`), passed},
		{regexp.MustCompile(`(?i)\b(?:verdict|result|test|measurement|regression)s? (?:is|was|are|were) (?:\w+ )?(?:wrong|mistaken|incorrect|invalid|false|spurious)|` +
			`(?:` + denial + ` (?:caused by|due to|related to|from)|unrelated to) (?:this|the) (?:change|commit|diff|pr|pull request)\b`), func(report.Endpoint) bool { return false }},
		{regexp.MustCompile(`(?i)\b(?:improv\w+|faster|quicker|speed-?up|sped|better)\b|\b(?:latency|median|p95|time)(?: \w+)? (?:fell|dropped|decreased|went down|lower)\b|\b(?:lower|reduce[ds]) (?:the )?latency`),
			func(e report.Endpoint) bool { return e.Improved }},
		{regexp.MustCompile(`(?i)\b(?:inconclusive|could not be judged)\b`), func(e report.Endpoint) bool { return e.Verdict == report.Inconclusive }},
		{regexp.MustCompile(`(?i)\b(?:regress\w+|slower|slowdown|degrad\w+|worse)\b`), func(e report.Endpoint) bool { return e.Verdict == report.Regression }},
	}

	clauseBreak = regexp.MustCompile(`(?i);|,? (?:while|whereas|but|although) |, (?:and|so) `)
	ofAll       = regexp.MustCompile(`(?i)\b(?:all|every|both|each)(?: of)?(?: the)? endpoints?\b`)
	ofOthers    = regexp.MustCompile(`(?i)\b(?:other|remaining|\d+) endpoints?\b`)
	// ofResource marks a clause such as "memory is unchanged", which says nothing of the verdict.
	ofResource = regexp.MustCompile(`(?i)\b(?:cpu|memory|threads?|files?|quer(?:y|ies)|connections?)\b[\w ]{0,20} ` + steady)
)

func passed(e report.Endpoint) bool { return e.Verdict == report.Pass }

// checkVerdict holds each clause to the verdict of the endpoints that it is about. One that names
// none is about those of the clause before, or else about the worst.
func (s *screening) checkVerdict(st statement) {
	worst := report.Endpoint{Verdict: s.report.Verdict}
	if len(s.report.Endpoints) > 0 && s.report.Reason == "" {
		worst = s.report.Endpoints[0]
	}
	about := []report.Endpoint{worst}
	for _, clause := range clauseBreak.Split(st.text, -1) {
		part := newStatement(clause, st.held)
		each := len(part.endpoints) > 0 || ofAll.MatchString(clause)
		if named := s.rows(part.endpoints); len(named) > 0 {
			about = named
		} else if len(part.endpoints) == 0 && (each || ofOthers.MatchString(clause)) {
			about = s.report.Endpoints
		}
		text := saidOfHead(clause)
		text = ofResource.ReplaceAllString(text+" "+strings.Join(newStatement(text, st.held).quotations, " "), "")
		for _, c := range claims {
			if words := c.pattern.FindString(text); words != "" && !c.isTrueOf(about, each) {
				s.object(WrongVerdict, words)
			}
			text = c.pattern.ReplaceAllString(text, "")
		}
	}
}

// isTrueOf wants the claim to be true of every endpoint that is named, or of one of a group.
func (c claim) isTrueOf(about []report.Endpoint, named bool) bool {
	if named {
		return !slices.ContainsFunc(about, func(e report.Endpoint) bool { return !c.holds(e) })
	}
	return slices.ContainsFunc(about, c.holds)
}

// rows returns the first row of each name, which is the worst where services share a name.
func (s *screening) rows(names []string) []report.Endpoint {
	var rows []report.Endpoint
	for _, name := range names {
		if at := slices.IndexFunc(s.report.Endpoints, func(e report.Endpoint) bool { return unquoted(nameOf(e)) == name }); at >= 0 {
			rows = append(rows, s.report.Endpoints[at])
		}
	}
	return rows
}
