package impact

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/text/stem"
)

var (
	wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)
	camelHump   = regexp.MustCompile(`(\p{Ll}|\pN)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)

	// Phrases about the test itself. Their words alone may name a resource: /loads, /tests, /users.
	testTalk = regexp.MustCompile(`(?i)\b((under|with|at) +(\w+ +)?(load|stress|pressure|traffic|scale)|(load|stress|soak|smoke)[ -]?test\w*|` +
		`(\d+ +|concurrent +|virtual +|simultaneous +)+(users|clients|requests|vus|rps))\b`)

	filler = stems("a an the of to for in on at by with from into under over when while is are be it its this that these those " +
		"my our we i you please can could should would how what does do also too just only some any each every very lots many " +
		"endpoint route api operation request call path flow run try hit hammer exercise verify make sure see if about")
	// Words that describe the test unless nothing else in the clause matches.
	weak = stems("test check measure load stress traffic performance latency speed slow fast heavy high peak benchmark")
)

// hint is what a verb says about the operation that is meant.
type hint struct {
	methods []string
	// many is set by verbs that ask for a collection.
	many bool
}

var hints = indexHints(map[string]hint{
	"get read fetch show view retrieve look lookup": {methods: []string{http.MethodGet}},
	"list browse all": {methods: []string{http.MethodGet}, many: true},
	"create creation add new post place submit insert": {methods: []string{http.MethodPost}},
	"update edit change modify put patch rename":       {methods: []string{http.MethodPut, http.MethodPatch}},
	"delete deletion remove destroy":                   {methods: []string{http.MethodDelete}},
	"write writing save":                               {methods: []string{http.MethodPost, http.MethodPut, http.MethodPatch}},
})

func indexHints(byVerbs map[string]hint) map[string]hint {
	index := map[string]hint{}
	for verbs, h := range byVerbs {
		for verb := range stems(verbs) {
			index[verb] = h
		}
	}
	return index
}

func words(text string) []string {
	return wordPattern.FindAllString(strings.ToLower(camelHump.ReplaceAllString(text, "$1$3 $2$4")), -1)
}

func stems(text string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words(text) {
		set[stem.Of(word)] = true
	}
	return set
}

// likeness is the share of letter pairs that two words have in common, from 0 to 1.
func likeness(a, b string) float64 {
	pairs := func(word string) map[string]bool {
		set := map[string]bool{}
		letters := []rune(" " + word + " ")
		for i := range letters[1:] {
			set[string(letters[i:i+2])] = true
		}
		return set
	}
	first, second, shared := pairs(a), pairs(b), 0
	for pair := range first {
		if second[pair] {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(first)+len(second))
}
