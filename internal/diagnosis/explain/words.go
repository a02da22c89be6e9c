package explain

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/stem"
)

type set map[string]bool

func setOf(words string) set {
	s := set{}
	s.add(strings.Fields(words)...)
	return s
}

func (s set) add(members ...string) {
	for _, member := range members {
		if member != "" {
			s[member] = true
		}
	}
}

func (s set) merge(other set) { maps.Copy(s, other) }

func (s set) meets(other set) bool {
	for member := range s {
		if other[member] {
			return true
		}
	}
	return false
}

func writtenWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

func wordsOf(text string) []string { return writtenWords(strings.ToLower(text)) }

func stemsOf(text string) set {
	s := set{}
	for _, word := range wordsOf(text) {
		s.add(stem.Of(word))
	}
	return s
}

var (
	//go:embed plain.txt
	plainText string
	// plainWords is the English in which findings can be phrased without naming anything.
	plainWords = stemsOf(plainText)

	//go:embed mechanisms.txt
	mechanismsText string
	// mechanisms maps each component or way to fail to the words, of its line, that would support it.
	mechanisms = func() map[string]set {
		all := map[string]set{}
		for line := range strings.Lines(mechanismsText) {
			group := stemsOf(line)
			for word := range group {
				if all[word] == nil {
					all[word] = set{}
				}
				all[word].merge(group)
			}
		}
		return all
	}()

	// containers are nouns that make a name of the word before them, as in "the billing service".
	containers = stemsOf("service module library component table function handler middleware provider api client server queue cache " +
		"cluster gateway worker job package method class system team layer framework driver plugin index column")
	// nameable are the plain words that make a name before one of deployables, as in "the user service".
	nameable    = stemsOf("user account order item data report file message resource record log metric profile update")
	deployables = stemsOf("service module component api provider package")
	// topics are words of which a sentence about a run has at least one.
	topics = stemsOf("base head request endpoint latency regression regressed slower slow slowdown faster cause finding evidence verdict " +
		"median p95 tail change run confidence log line measure response performance load")
	// absences are the failures that a text may deny with no finding on them. "No index" would be a claim.
	absences  = stemsOf("error fail failure crash timeout")
	negations = setOf("no not without neither nor never none nothing t")
)

func negated(words []string, at int) bool {
	return slices.ContainsFunc(words[max(0, at-3):at], func(word string) bool { return negations[word] })
}
