package githubtest

import (
	"net/http"

	"github.com/go-chi/chi/v5"
)

// commitStatus is what a CI system that is no GitHub App says of a commit.
type commitStatus struct{ commit, context, state string }

// ReportCheck adds another App's check run, which is under way while its conclusion is empty.
func (g *GitHub) ReportCheck(commit, name, conclusion string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := &Check{ID: g.nextID(), Name: name, Head: commit, Status: "completed", Conclusion: conclusion}
	if conclusion == "" {
		c.Status = "in_progress"
	}
	g.checks = append(g.checks, c)
}

// ReportStatus sets a commit status: pending, success, failure or error.
func (g *GitHub) ReportStatus(commit, context, state string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, s := range g.statuses {
		if s.commit == commit && s.context == context {
			g.statuses[i].state = state
			return
		}
	}
	g.statuses = append(g.statuses, commitStatus{commit, context, state})
}

func (g *GitHub) getCombinedStatus(r *http.Request) answer {
	var items []object
	for _, s := range g.statuses {
		if s.commit == chi.URLParam(r, "sha") {
			items = append(items, object{"context": s.context, "state": s.state})
		}
	}
	a := page(r, items)
	a.body = object{"total_count": len(items), "statuses": a.body}
	return a
}
