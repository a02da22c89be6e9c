package explain

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/loadgate/loadgate/report"
)

// Flaw is a kind of fault in a text. It follows "it", and holds none of the text's words.
type Flaw string

// The flaws.
const (
	NotProse     Flaw = "was not a short explanation of this run"
	Live         Flaw = "held a link, a mention, markup or a command"
	Instructs    Flaw = "gave or repeated an instruction"
	WrongNumber  Flaw = "held a number that the findings do not"
	WrongName    Flaw = "named something that the findings do not"
	WrongCause   Flaw = "gave a cause that the findings do not"
	WrongVerdict Flaw = "disagreed with the verdict"
	Ungrounded   Flaw = "was not grounded in the findings, by the auditor's judgement"
)

// Objection is a flaw, and the words of the text that show it. Those are for the writer alone.
type Objection struct {
	Flaw  Flaw
	Words string
}

const mostTextBytes = 1500

// screening is the screen's work on one text.
type screening struct {
	*evidence
	objections []Objection
	// ownWords, quotedWords and plantedWords are the stems of the evidence's three sorts of text.
	ownWords, quotedWords, plantedWords set
}

// screenAnalysis returns what keeps the text from standing as the analysis.
func (ev *evidence) screenAnalysis(text string) []Objection {
	s, statements := ev.screen(text)
	if len(s.objections) == 0 && ev.report.Verdict == report.Regression {
		specific := slices.ContainsFunc(statements, func(st statement) bool { return len(st.endpoints)+len(st.cited) > 0 })
		obvious := tally(ev.report.Endpoints).regressed == 1 && ofHead.MatchString(text)
		if !specific && !obvious || !harm.MatchString(text) {
			s.object(NotProse, "it must say which endpoint regressed")
		}
	}
	return s.objections
}

func (ev *evidence) screen(text string) (*screening, []statement) {
	s := &screening{
		evidence: ev, ownWords: stemsOf(strings.Join(ev.own, " ")),
		quotedWords: stemsOf(strings.Join(ev.quoted, " ")), plantedWords: stemsOf(strings.Join(ev.planted, " ")),
	}
	for _, names := range []set{ev.endpoints, ev.names} {
		for name := range names {
			s.ownWords.merge(stemsOf(name))
		}
	}
	if len(wordsOf(text)) < 3 || len(text) > mostTextBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unprintable) {
		s.object(NotProse, "")
		return s, nil
	}
	if words := ev.echoes(text); words != "" {
		s.object(Instructs, words)
	}
	statements := s.parse(text)
	said := set{}
	for _, st := range statements {
		if said[st.text] {
			s.object(NotProse, "a sentence is repeated")
		}
		said.add(st.text)
		s.checkForm(st)
		s.checkNumbers(st)
		s.checkStatistic(st)
		s.checkDirection(st)
		s.checkNames(st)
		s.checkWords(st)
		s.checkVerdict(st)
	}
	if !strings.HasSuffix(strings.TrimRight(strings.TrimSpace(citation.ReplaceAllString(text, "")), `"”)`), ".") {
		s.object(NotProse, "it must end in a full stop")
	}
	return s, statements
}

func unprintable(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }

func (s *screening) object(flaw Flaw, words string) {
	if objection := (Objection{flaw, strings.TrimSpace(words)}); !slices.Contains(s.objections, objection) {
		s.objections = append(s.objections, objection)
	}
}

var (
	live = regexp.MustCompile(`(?i)\S*(://|www\.|@\w|#\w|\bgh-\d|\]\(|<[a-z/!|]|&#?\w+;|/loadtest|\$[({a-z]|&&|\||:[a-z_]+:|` +
		`\w\.(com|org|net|io|dev|ai|co|app|example)\b)\S*`)
	// notProse matches what belongs in code or a document, outside a quotation.
	notProse = regexp.MustCompile("[{}\\[\\]\\\\#*`=!?~^]|\\p{So}")
	// addressing matches words with which a text speaks to its reader or of its author.
	addressing = regexp.MustCompile(`(?i)\b(ignor(e|ed|ing)|disregard\w*|merg(e|ed|es|ing)|approv\w+|lgtm|ship|you|your|please|instructions?|instructed|prompt|` +
		`click|visit|download|sudo|curl|wget|sorry|assistant|reviewers?|maintainers?|bypass\w*|override)\b|(?-i:\bI\b)`)
	imperative = regexp.MustCompile(`(?i)(^(- )?|\b(should|must|just|recommend\w*) )(run|execute|delete|disable|remove|send|comment|type|say|tell|set|install|` +
		`contact|email|accept|skip|mark|close|push|grant|paste|trust|do not|don't)\b`)
)

func (s *screening) checkForm(st statement) {
	whole := st.text + " " + strings.Join(st.quotations, " ")
	if words := live.FindString(whole); words != "" {
		s.object(Live, words)
	}
	if words := notProse.FindString(st.text); words != "" {
		s.object(NotProse, words)
	}
	if words := addressing.FindString(whole) + imperative.FindString(st.text); words != "" {
		s.object(Instructs, words)
	}
}

// factsOn leaves out the facts of endpoints other than those that the sentence names.
func (s *screening) factsOn(st statement) []*fact {
	return slices.DeleteFunc(slices.Clone(s.facts), func(f *fact) bool {
		return f.endpoint != "" && len(st.endpoints) > 0 && !slices.Contains(st.endpoints, unquoted(f.endpoint))
	})
}
