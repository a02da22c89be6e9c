package explain

import (
	"regexp"
	"slices"
)

// checkNumbers looks for each number in the facts that it cites.
func (s *screening) checkNumbers(st statement) {
	text := nPlusOne.ReplaceAllString(inFigures(identifier.ReplaceAllString(st.text, "it")), "")
	groups, numbers := citationsIn(text, st.held), numbersIn(text)
	for i, n := range numbers {
		unlike := i > 0 && n.endsChange && numbers[i-1].unit != n.unit && numbers[i-1].unit != plain
		facts := s.factsOn(st)
		if len(groups) > 0 {
			ids, direct := citedFor(n.at, text, groups)
			// A verdict or a row has no id to cite, so its numbers may stand in a clause that cites nothing.
			// The cause only repeats findings, and would excuse any citation.
			facts = slices.DeleteFunc(facts, func(f *fact) bool { return !slices.Contains(ids, f.id) && (f.id != "" || direct || f.isCause) })
		}
		if unlike || !n.standsIn(facts) {
			s.object(WrongNumber, n.text)
		}
	}
}

// citationGroup is citations that stand together, such as "[F1] and [F2]".
type citationGroup struct {
	start, end int
	ids        []string
}

var (
	betweenCitations = regexp.MustCompile(`^,? ?(and )?$`)
	citedClauseBreak = regexp.MustCompile(`(?i)[,;:] | (?:and|because|since|so|while|whereas|but|although) `)
)

func citationsIn(text string, held []piece) (groups []citationGroup) {
	for at, r := range text {
		if r < firstPlaceholder || held[r-firstPlaceholder].cited == "" {
			continue
		}
		if len(groups) == 0 || !betweenCitations.MatchString(text[groups[len(groups)-1].end:at]) {
			groups = append(groups, citationGroup{start: at})
		}
		last := &groups[len(groups)-1]
		last.end, last.ids = at+len(string(r)), append(last.ids, held[r-firstPlaceholder].cited)
	}
	return groups
}

// citedFor returns the ids that cover a place in a sentence: those of its own clause, which makes
// them direct, or else the next ones, or else the last.
func citedFor(at int, text string, groups []citationGroup) (ids []string, direct bool) {
	next := slices.IndexFunc(groups, func(g citationGroup) bool { return g.start > at })
	if next < 0 {
		next = len(groups)
	}
	switch {
	case next < len(groups) && !citedClauseBreak.MatchString(text[at:groups[next].start]):
		return groups[next].ids, true
	case next > 0 && !citedClauseBreak.MatchString(text[groups[next-1].end:at]):
		return groups[next-1].ids, true
	}
	return groups[min(next, len(groups)-1)].ids, false
}
