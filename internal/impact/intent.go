package impact

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/stem"
)

const (
	intentCount  = 5
	nearestCount = 5
	// closeEnough is the share of the best score that another operation needs to be picked too.
	closeEnough = 0.6

	lastSegmentWeight = 4.0
	pathWeight        = 3.0
	nameWeight        = 2.5
	tagWeight         = 2.0
	// wrongMethod scales an operation whose method is not the one that the verb asks for.
	wrongMethod = 0.4
)

var (
	clauseBreak = regexp.MustCompile(`(?i)[,;\n]|\s(and|then|plus|&)\s`)
	spelledOut  = regexp.MustCompile("(?i)(?:\\b(get|put|post|patch|delete)\\s+|^|[\\s`\"'])(/[^\\s`\"']*[^\\s`\"'.?!])")
)

func (c *chooser) pickIntended() {
	sentence := strings.Join(strings.Fields(c.Intent), " ")
	if sentence == "" {
		return
	}
	index := c.intentIndex()
	matched := false
	for _, text := range clauseBreak.Split(c.Intent, -1) {
		for _, e := range index.best(text) {
			matched = true
			c.pick(e, chain(fmt.Sprintf("matches %q", sentence), e))
		}
	}
	defer c.record(request{known: matched, isIntent: true}, len(c.result.Notes))
	switch {
	case matched:
	case len(index) == 0:
		c.note("No endpoint is known to match %q against. Set `openapi:` to the service's document.", sentence)
	default:
		c.result.Nearest = index.nearest(sentence)
		c.note("No operation matches %q.", sentence)
	}
}

// clause is one thing that a sentence asks for.
type clause struct {
	terms []string
	// doubtful holds the verbs and the weak words, which name a resource only when no term does.
	doubtful []string
	hint     hint
}

func (index intentIndex) parse(text string) clause {
	var c clause
	all := words(testTalk.ReplaceAllString(text, " "))
	for i, word := range all {
		term := stem.Of(word)
		if i > 0 && index.frequency(stem.Of(all[i-1]+word)) > 0 && !filler[stem.Of(all[i-1])] && hints[stem.Of(all[i-1])].methods == nil {
			c.terms = append(c.terms, stem.Of(all[i-1]+word))
		}
		h, isVerb := hints[term]
		switch {
		case filler[term]:
		case isVerb && c.hint.methods == nil && (term != "post" || word == "post"):
			c.hint = h
			c.doubtful = append(c.doubtful, term)
		case weak[term], word == "all", word == "new":
			c.doubtful = append(c.doubtful, term)
		default:
			c.terms = append(c.terms, term)
		}
	}
	return c
}

func (index intentIndex) frequency(term string) int {
	count := 0
	for _, e := range index {
		if e.weight(term) > 0 {
			count++
		}
	}
	return count
}

// best returns the operations that one clause describes.
func (index intentIndex) best(text string) []endpoint.Endpoint {
	if found := index.spelledOut(text); len(found) > 0 {
		return found
	}
	c := index.parse(text)
	scores := index.score(c.terms, c.hint, tagWeight)
	if len(c.terms) == 0 {
		scores = index.score(c.doubtful, hint{}, pathWeight)
	}
	if len(index) == 0 || slices.Max(scores) == 0 {
		return nil
	}
	return index.top(scores, closeEnough*slices.Max(scores), intentCount)
}

// spelledOut finds the endpoints of a clause that gives a path.
func (index intentIndex) spelledOut(text string) []endpoint.Endpoint {
	var found []endpoint.Endpoint
	for _, m := range spelledOut.FindAllStringSubmatch(text, -1) {
		pattern, err := endpoint.ParsePattern(cmp.Or(m[1], "*") + " " + m[2])
		for _, e := range index {
			if err == nil && pattern.Match(e.Endpoint) {
				found = append(found, e.Endpoint)
			}
		}
	}
	return found
}

// score rates each entry. A term counts for more the fewer operations have it.
func (index intentIndex) score(terms []string, h hint, leastWeight float64) []float64 {
	scores := make([]float64, len(index))
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms))) {
		rarity := math.Log(1 + float64(len(index))/float64(max(1, index.frequency(term))))
		for i, e := range index {
			if weight := e.weight(term); weight >= leastWeight {
				scores[i] += weight * rarity
			}
		}
	}
	for i, e := range index {
		scores[i] *= e.fit(terms)
		if h.methods != nil && e.Method != endpoint.Any && !slices.Contains(h.methods, e.Method) {
			scores[i] *= wrongMethod
		}
		if h.many && strings.HasSuffix(strings.TrimSuffix(e.Path, "/"), "}") {
			scores[i] /= 2
		}
	}
	return scores
}

// top orders by score, and then puts the plainer path first.
func (index intentIndex) top(scores []float64, least float64, count int) []endpoint.Endpoint {
	var order []int
	for i, score := range scores {
		if score >= least {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(len(segments(index[a].Path)), len(segments(index[b].Path))))
	})
	var found []endpoint.Endpoint
	for _, i := range order[:min(count, len(order))] {
		found = append(found, index[i].Endpoint)
	}
	return found
}

// nearest ranks by spelling, so that a typing mistake suggests what was meant.
func (index intentIndex) nearest(sentence string) []endpoint.Endpoint {
	const mostTerms = 12
	terms := index.parse(sentence).terms
	scores := make([]float64, len(index))
	for i, e := range index {
		for _, term := range terms[:min(mostTerms, len(terms))] {
			for word, weight := range e.weights {
				scores[i] = max(scores[i], likeness(term, word)*math.Sqrt(weight))
			}
		}
	}
	return index.top(scores, 0, nearestCount)
}
