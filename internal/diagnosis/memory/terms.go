package memory

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/stem"
)

// term is a word or a phrase of a text.
type term struct {
	// words is how it was written, in lower case, and stems is the same for all its forms.
	words, stems string
	// concept is nil for a word with no known synonyms.
	concept *concept
}

// concept is one line of synonyms.txt.
type concept struct {
	names       []string
	isMechanism bool
}

func (t term) means(other term) bool {
	return t.stems == other.stems || t.concept != nil && t.concept == other.concept
}

// filler holds the words that say nothing of a cause: English's own, SQL's, and those of any load test.
var filler = strings.Fields(`a about again all also an and any are as at be because been before being but by can cannot could did do does
	due else every for from get go had has have how i if into is it its just keep made make may me more most much my no nor not now of on once only or
	other our please rather same seen should since so some someone still take than that the their them then there these they thing this those to too try
	us use very was we went were what when whenever where whether which while who why will with would you your s t
	select where join inner outer left right group having limit asc desc distinct set values returning id row rows next
	error err exception fail failure fatal unable found exceed reach warning runtime internal invalid unexpected
	slow slower slowdown fast faster long latency regress regression cause change problem issue happen wrong code
	request endpoint service server handler call head base run time`)

//go:embed synonyms.txt
var synonymsFile string

// longestPhrase is in words.
const longestPhrase = 3

type vocabulary struct {
	// concepts is keyed by the stems of each name.
	concepts map[string]*concept
	filler   map[string]bool
}

var loadVocabulary = sync.OnceValue(func() vocabulary {
	v, stems := vocabulary{map[string]*concept{}, map[string]bool{}}, stemmer{}
	for _, word := range filler {
		v.filler[stems.of(word)] = true
	}
	for section, lines := range strings.Split(synonymsFile, "\n\n") {
		for line := range strings.Lines(lines) {
			if strings.HasPrefix(line, "#") {
				continue
			}
			c := &concept{names: strings.Split(strings.TrimSpace(line), ", "), isMechanism: section == 0}
			for _, name := range c.names {
				v.concepts[strings.Join(each(strings.Fields(name), stems.of), " ")] = c
			}
		}
	}
	return v
})

// stemmer remembers its answers, since stemming is most of the work of reading a lesson.
type stemmer map[string]string

func (s stemmer) of(word string) string {
	if _, known := s[word]; !known {
		s[word] = stem.Of(word)
	}
	return s[word]
}

// splitWords also parts the words of a name such as MaxOpenConns, as the column `words` does in Postgres.
func splitWords(text string) []string {
	var parted strings.Builder
	var previous rune
	for _, r := range text {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			parted.WriteByte(' ')
		}
		parted.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(parted.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// joiningWords may stand inside a phrase, as in "reset by peer".
var joiningWords = []string{"a", "an", "the", "of", "by", "for", "is", "are", "was", "were"}

// terms returns the text's terms in order, taking the longest known phrase at each word.
func (s stemmer) terms(text string) (terms []term) {
	v := loadVocabulary()
	words := slices.DeleteFunc(splitWords(text), func(word string) bool { return slices.Contains(joiningWords, word) })
	stems := each(words, s.of)
	for i := 0; i < len(words); {
		length := min(longestPhrase, len(words)-i)
		for length > 1 && v.concepts[strings.Join(stems[i:i+length], " ")] == nil {
			length--
		}
		t := term{words: strings.Join(words[i:i+length], " "), stems: strings.Join(stems[i:i+length], " ")}
		t.concept, i = v.concepts[t.stems], i+length
		if t.concept != nil || !v.filler[t.stems] && len(t.words) > 1 && !strings.ContainsFunc(t.words, unicode.IsDigit) {
			terms = append(terms, t)
		}
	}
	return terms
}
