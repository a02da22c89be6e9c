package explain

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/stem"
	"github.com/loadgate/loadgate/report"
)

var (
	// identifier matches a name from code: orders.go:88, pkg/store, order_items or loadItems.
	identifier = regexp.MustCompile(`\b[\w/-]*(?:[A-Za-z_]\w*\.[A-Za-z_]|\w_\w|[a-z][A-Z][a-z])(?:[\w/.-]*\w)?(?::\d+)?`)
	causal     = regexp.MustCompile(`(?i)\b(because|since|thanks to|due to|owing to|caused? (by|is|was)|caus(es|ing)|stems? from|comes? from|results? (of|from)|culprit|to blame|responsible|driven by|attribut\w+|root cause|likely cause)\b`)
	uncertain  = regexp.MustCompile(`(?i)\b(unknown|unclear|not (yet )?(known|found|clear))\b`)
	// unknownCause is as false as an invented one, when the diagnosis has named it.
	unknownCause = regexp.MustCompile(`(?i)\b(the|its) (root )?cause (is|remains) (unknown|unclear|not known)\b|\bno cause (was|is) (found|known)`)
	// attribution matches the words that give a statement to the service, and not to the writer.
	attribution = regexp.MustCompile(`(?i)\b(log(s|ged|ging)?|messages?|repl(y|ies)|errors?|statements?|quer(y|ies)|spans?)\b`)
)

func (s *screening) checkNames(st statement) {
	for _, name := range identifier.FindAllString(st.text, -1) {
		if !s.names[name] && !s.mentions(name) {
			s.object(WrongName, name)
		}
	}
}

// checkWords lets a sentence use plain English and the findings' own words, and little else.
func (s *screening) checkWords(st statement) {
	text := identifier.ReplaceAllString(numberPattern.ReplaceAllString(inFigures(nPlusOne.ReplaceAllString(st.text, "query")), " "), "it")
	written, words := writtenWords(text), wordsOf(text)
	explains := causal.MatchString(text) && !uncertain.MatchString(text)
	if explains && !s.knowsCause() && s.report.Verdict == report.Regression {
		s.object(WrongCause, causal.FindString(text))
	}
	if s.knowsCause() && unknownCause.MatchString(text) {
		s.object(WrongCause, unknownCause.FindString(text))
	}
	onTopic := strings.ContainsFunc(st.text, func(r rune) bool { return r >= firstPlaceholder || unicode.IsDigit(r) })
	var strange []string
	for i, word := range words {
		root := stem.Of(word)
		onTopic = onTopic || topics[root] || mechanisms[root] != nil
		switch {
		case mechanisms[root] != nil:
			if !absences[root] || !negated(words, i) {
				s.checkMechanism(s.factsOn(st), word, explains)
			}
		case s.ownWords[root]:
		case nameable[root] && i+1 < len(words) && deployables[stem.Of(words[i+1])]:
			s.object(WrongName, written[i])
		case plainWords[root]:
		case s.quotedWords[root] && attribution.MatchString(text):
		case s.quotedWords[root] || s.plantedWords[root]:
			s.object(Instructs, written[i])
		case explains:
			s.object(WrongCause, written[i])
		case isName(written, i) || isThing(words, i):
			s.object(WrongName, written[i])
		default:
			strange = append(strange, written[i])
		}
	}
	if !onTopic || len(strange) > len(words)/8 {
		s.object(NotProse, strings.Join(strange, ", "))
	}
}

// checkMechanism wants a fact on the component or the failure, and for a cause one that the diagnosis rests on.
func (s *screening) checkMechanism(facts []*fact, word string, explains bool) {
	supports := func(f *fact) bool { return f.words.meets(mechanisms[stem.Of(word)]) }
	switch {
	case !slices.ContainsFunc(facts, supports):
		s.object(WrongName, word)
	case explains && s.knowsCause() && !slices.ContainsFunc(facts, func(f *fact) bool { return f.central && supports(f) }):
		s.object(WrongCause, word)
	}
}

// isName reports whether a word has a capital that its place does not explain, a digit or a foreign
// letter, or comes before a noun such as "service".
func isName(words []string, at int) bool {
	rest := words[at]
	if at == 0 {
		rest = string([]rune(rest)[1:])
	}
	return strings.ContainsFunc(rest, func(r rune) bool { return r < 'a' || r > 'z' }) || at+1 < len(words) && containers[stem.Of(words[at+1])]
}

var (
	beforeThing = setOf("the a an its in on from by for with via inside calls")
	afterThing  = setOf("and or but for in on at of to from by with which that is was so")
)

// isThing reports whether a word stands alone where a noun would, as in "waits on the ledger for each request".
func isThing(words []string, at int) bool {
	return at > 0 && beforeThing[words[at-1]] && (at+1 == len(words) || afterThing[words[at+1]])
}
