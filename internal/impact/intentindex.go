package impact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/text/stem"
)

// entry is an endpoint and the weight of each stem that describes it.
type entry struct {
	endpoint.Endpoint
	weights map[string]float64
	// names holds the stems of each text that names the operation, less verbs and filler.
	names [][]string
}

type intentIndex []entry

func (c *chooser) intentIndex() intentIndex {
	var index intentIndex
	for _, e := range c.available() {
		op, _ := c.head.spec.Lookup(e)
		index = append(index, newEntry(e, op))
	}
	return index
}

func newEntry(e endpoint.Endpoint, op *openapi.Operation) entry {
	weights := map[string]float64{}
	add := func(text string, weight float64) {
		all := words(text)
		for i, word := range all {
			weights[stem.Of(word)] = max(weights[stem.Of(word)], weight)
			// check-out and "Log in" also answer to checkout and login.
			if i > 0 {
				joined := stem.Of(all[i-1] + word)
				weights[joined] = max(weights[joined], weight)
			}
		}
	}
	literal := slices.DeleteFunc(ownSegments(e, op), isParameter)
	for _, segment := range literal {
		add(segment, pathWeight)
	}
	var names []string
	if len(literal) > 0 {
		add(literal[len(literal)-1], lastSegmentWeight)
		names = append(names, literal[len(literal)-1])
	}
	if op != nil {
		names = append(names, op.ID, op.Op.Summary)
		add(op.ID, nameWeight)
		add(op.Op.Summary, nameWeight)
		for _, tag := range op.Op.Tags {
			add(tag, tagWeight)
		}
	}
	return entry{e, weights, nouns(names)}
}

func nouns(texts []string) [][]string {
	var all [][]string
	for _, text := range texts {
		kept := slices.DeleteFunc(slices.Collect(maps.Keys(stems(text))), func(s string) bool { return filler[s] || hints[s].methods != nil })
		if len(kept) > 0 {
			all = append(all, kept)
		}
	}
	return all
}

// fit is high when the terms say all that one of the operation's names does, so that "issue" prefers
// /issues to /issue-types.
func (e entry) fit(terms []string) float64 {
	best := 0.0
	for _, name := range e.names {
		said := 0
		for _, word := range name {
			if slices.Contains(terms, word) {
				said++
			}
		}
		best = max(best, float64(said)/float64(len(name)))
	}
	return (1 + 2*best*best) / 3
}

func (e entry) weight(term string) float64 {
	if weight, ok := e.weights[term]; ok || !strings.ContainsFunc(term, unspaced) {
		return weight
	}
	best := 0.0
	for word, weight := range e.weights {
		if len([]rune(word)) > 1 && (strings.Contains(word, term) || strings.Contains(term, word)) {
			best = max(best, weight)
		}
	}
	return best
}

// unspaced reports whether r is of a script that does not separate its words.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

var prefixLike = regexp.MustCompile(`^(api|rest|public|v\d+\w*)$`)

// ownSegments is the path without the base path and without prefixes such as /api/v1.
func ownSegments(e endpoint.Endpoint, op *openapi.Operation) []string {
	path := e.Path
	if op != nil {
		path = strings.TrimPrefix(path, op.BasePath)
	}
	own := segments(path)
	for len(own) > 0 && prefixLike.MatchString(own[0]) {
		own = own[1:]
	}
	return own
}
