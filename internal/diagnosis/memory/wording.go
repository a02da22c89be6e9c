package memory

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// These were set on testdata/tuning.yml.
const (
	// A known mechanism, or a statement's table, says more than another word.
	mechanismWeight = 2
	tableWeight     = 3
	// synonymCredit is what a synonym earns, where the word itself earns 1.
	synonymCredit = 0.8
	// A lesson must speak of this share of a topic, and of more when one plain word is all that they share.
	leastCoverage      = 0.3
	leastCoverageAlone = 0.51
)

// maxTerms bounds the work of a search.
const maxTerms = 40

// wording is a topic's terms, with one for each sense.
type wording []weightedTerm

type weightedTerm struct {
	term
	weight float64
}

func wordingOf(topic string, stems stemmer) (w wording) {
	var tables []term
	if isStatement(topic) {
		for _, table := range sqltext.Tables(topic) {
			tables = append(tables, stems.terms(table.Name)...)
		}
	}
	for _, t := range stems.terms(topic) {
		weight := 1.0
		if slices.ContainsFunc(tables, t.means) {
			weight = tableWeight
		} else if t.concept != nil && t.concept.isMechanism {
			weight = mechanismWeight
		}
		if len(w) < maxTerms && !slices.ContainsFunc(w, func(other weightedTerm) bool { return t.means(other.term) }) {
			w = append(w, weightedTerm{t, weight})
		}
	}
	return w
}

var statementStart = regexp.MustCompile(`(?i)^\s*(select|insert|update|delete|with)\s`)

func isStatement(text string) bool { return statementStart.MatchString(text) }

// phrases lists every way to say any of the terms.
func (w wording) phrases() (phrases []string) {
	for _, t := range w {
		if phrases = append(phrases, t.words); t.concept != nil {
			phrases = append(phrases, t.concept.names...)
		}
	}
	return phrases
}

// overlap is how much of a topic one text speaks of.
type overlap struct {
	// weight is that of the shared terms.
	weight float64
	// coverage is from 0 to 1.
	coverage float64
	// rank is coverage, with less for the terms that many of the texts have.
	rank float64
}

func (o overlap) isEnough() bool {
	return o.coverage >= leastCoverageAlone || o.weight > 1 && o.coverage >= leastCoverage
}

func (w wording) overlaps(texts []string, stems stemmer) []overlap {
	credits, holders, whole := make([][]float64, len(texts)), make([]float64, len(w)), 0.0
	for _, t := range w {
		whole += t.weight
	}
	for i, text := range texts {
		credits[i] = w.credits(stems.terms(text))
		for j, credit := range credits[i] {
			holders[j] += math.Ceil(credit)
		}
	}
	overlaps := make([]overlap, len(texts))
	for i := range texts {
		for j, credit := range credits[i] {
			if share := credit * w[j].weight / whole; share > 0 {
				overlaps[i].weight += w[j].weight
				overlaps[i].coverage += share
				overlaps[i].rank += share / (1 + math.Log10(holders[j]))
			}
		}
	}
	return overlaps
}

// credits says, for each term, how well the text has it.
func (w wording) credits(text []term) []float64 {
	credits := make([]float64, len(w))
	for j, wanted := range w {
		for _, t := range text {
			if t.stems == wanted.stems {
				credits[j] = 1
			} else if t.means(wanted.term) {
				credits[j] = max(credits[j], synonymCredit)
			}
		}
	}
	return credits
}

var (
	quotation = regexp.MustCompile("`([^`]+)`")
	fileLine  = regexp.MustCompile(`^\S+:\d+$`)
)

// Topic returns the service's own words in a report's cause: its error, or else the statement or the
// names that it quotes. The rest is loadgate's wording, which unrelated causes share.
func Topic(cause string) string {
	if message := dominantError(cause); message != "" {
		return message
	}
	var quoted []string
	for _, found := range quotation.FindAllStringSubmatch(cause, -1) {
		if isStatement(found[1]) {
			return found[1]
		} else if !fileLine.MatchString(found[1]) {
			quoted = append(quoted, found[1])
		}
	}
	return strings.Join(quoted, " ")
}
