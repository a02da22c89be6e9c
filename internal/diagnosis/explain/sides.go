package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/stem"
)

var (
	ofHead      = regexp.MustCompile(`(?i)\bhead\b`)
	phraseBreak = regexp.MustCompile(`(?i)[,:] | and | (?:that|which|where) (base\b)`)
	bothSides   = regexp.MustCompile(`(?i)\b(?:head and (?:on )?base|base and (?:on )?head)\b`)
	baseLeads   = regexp.MustCompile(`(?i)^\W*(?:(?:on|the) )*base\b`)
	baseEnds    = regexp.MustCompile(`(?i)\b(?:on|in) (?:the )?base\b`)
	comparison  = regexp.MustCompile(`(?i)\b(?:than|as|like|unlike|compared|against|versus|vs|from|to|over)\b`)
	ranking     = regexp.MustCompile(`(?i)\b(?:slower|faster|quicker|worse|better|more|fewer|less)\b`)
	opposites   = map[string]string{
		"slower": "faster", "faster": "slower", "quicker": "slower", "worse": "better", "better": "worse", "more": "fewer", "fewer": "more", "less": "more",
	}
)

// saidOfHead leaves out what a clause says of base alone, and turns "base is faster" into what that says of head.
func saidOfHead(clause string) string {
	var kept []string
	onBase := false
	clause = bothSides.ReplaceAllString(clause, "head")
	for phrase := range strings.SplitSeq(phraseBreak.ReplaceAllString(clause, "\n$1"), "\n") {
		leads, namesHead := baseLeads.MatchString(phrase), ofHead.MatchString(phrase)
		onBase = !namesHead && (onBase || leads)
		switch {
		case (leads || onBase) && ranking.MatchString(phrase):
			kept = append(kept, ranking.ReplaceAllStringFunc(phrase, func(word string) string { return opposites[strings.ToLower(word)] }))
		case onBase, !namesHead && baseEnds.MatchString(phrase) && !comparison.MatchString(phrase):
		default:
			kept = append(kept, phrase)
		}
	}
	return strings.Join(kept, ", ")
}

var lessOf = regexp.MustCompile(`(?i)(?:\b(?:fewer|less)|` + denial + gap + `(?:more|extra|additional)) (\w+)`)

// checkDirection rejects "fewer queries" where the findings have only more.
func (s *screening) checkDirection(st statement) {
	for _, clause := range clauseBreak.Split(st.text, -1) {
		for _, match := range lessOf.FindAllStringSubmatch(saidOfHead(clause), -1) {
			facts := slices.DeleteFunc(s.factsOn(st), func(f *fact) bool { return f.id == "" || !f.words.meets(mechanisms[stem.Of(match[1])]) })
			doubled := func(f *fact) bool { return f.change > 0 && f.change >= slices.Min(f.base) }
			if slices.ContainsFunc(facts, doubled) && !slices.ContainsFunc(facts, func(f *fact) bool { return f.change < 0 }) {
				s.object(WrongNumber, match[0])
			}
		}
	}
}

var (
	ofMedian = regexp.MustCompile(`(?i)\b(?:median|p50|typical\w*)\b`)
	ofTail   = regexp.MustCompile(`(?i)\b(?:p95|95th|tail)\b`)
)

// checkStatistic rejects a median that is given as a p95, and the reverse, in a sentence that speaks of only one.
func (s *screening) checkStatistic(st statement) {
	median, tail := ofMedian.FindStringIndex(st.text), ofTail.FindStringIndex(st.text)
	if (median == nil) == (tail == nil) {
		return
	}
	var named, other []float64
	for _, e := range s.report.Endpoints {
		named, other = append(named, e.Base.P50, e.Head.P50, e.Head.P50-e.Base.P50), append(other, e.Base.P95, e.Head.P95, e.Head.P95-e.Base.P95)
	}
	label := median
	if median == nil {
		named, other, label = other, named, tail
	}
	phrase := phraseBreak.Split(st.text[label[1]:], 2)[0]
	for _, n := range numbersIn(phrase) {
		if n.unit == milliseconds && slices.ContainsFunc(other, n.roundedFrom) && !slices.ContainsFunc(named, n.roundedFrom) {
			s.object(WrongNumber, n.text)
		}
	}
}
