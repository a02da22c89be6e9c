package impact

import (
	"slices"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// request is what one entry of endpoints.always, or the intent, came to in one service.
type request struct {
	known    bool
	isIntent bool
	// guess is the endpoint that was picked although nothing knows it.
	guess endpoint.Endpoint
	notes []string
}

// record keeps a request with the notes that were added since there were only so many.
func (c *chooser) record(r request, notesBefore int) {
	r.notes = slices.Clone(c.result.Notes[notesBefore:])
	c.result.asked = append(c.result.asked, r)
}

// Reconcile takes the results of a repository's services, chosen with the same rules and intent. An
// entry of endpoints.always or an intent that one service knows is withdrawn from those that do not.
func Reconcile(results []Result) []Result {
	results = slices.Clone(results)
	for i := range results {
		for n, r := range results[i].asked {
			knows := func(other Result) bool { return n < len(other.asked) && other.asked[n].known }
			if !r.known && slices.ContainsFunc(results, knows) {
				results[i].withdraw(r)
			}
		}
	}
	return results
}

func (result *Result) withdraw(r request) {
	result.Notes = slices.DeleteFunc(slices.Clone(result.Notes), func(note string) bool { return slices.Contains(r.notes, note) })
	result.Picks = slices.DeleteFunc(slices.Clone(result.Picks), func(p Pick) bool { return p.Endpoint == r.guess })
	result.LeftOut = slices.DeleteFunc(slices.Clone(result.LeftOut), func(l LeftOut) bool { return l.Endpoint == r.guess })
	result.NothingToPick = result.unanswered && len(result.Picks) == 0
	if r.isIntent {
		result.Nearest = nil
	}
}
