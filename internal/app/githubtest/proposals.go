package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
)

// maxBodyRunes is GitHub's limit on a description.
const maxBodyRunes = 65536

// Proposal is a pull request that the App opened.
type Proposal struct {
	Number       int
	Branch, Base string
	Issue
}

// Proposals lists the pull requests that have a text, as each one that the App opened has.
func (g *GitHub) Proposals() (proposals []Proposal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.pulls {
		if text, ok := g.issues[p.number]; ok {
			proposals = append(proposals, Proposal{Number: p.number, Branch: p.Branch, Base: p.base(), Issue: text})
		}
	}
	return proposals
}

// OpenedByApp returns the event that the App's own pull request comes back as.
func (g *GitHub) OpenedByApp(number int) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.event("pull_request", "opened", Bot, object{"number": number, "pull_request": g.pullJSON(g.pulls[number-1])})
}

// listPulls ignores a head that does not start with its owner, as GitHub does.
func (g *GitHub) listPulls(r *http.Request) answer {
	state, head := cmp.Or(r.URL.Query().Get("state"), "open"), r.URL.Query().Get("head")
	var found []object
	for _, p := range slices.Backward(g.pulls) {
		inState := state == "all" || p.Closed == (state == "closed")
		fromHead := !slices.Contains([]byte(head), ':') || !p.Fork && head == path.Dir(Repository)+":"+p.Branch
		if inState && fromHead {
			// A list says whether a pull request was merged only by its time.
			listed := g.pullJSON(p)
			if delete(listed, "merged"); p.Merged {
				listed["merged_at"] = p.updatedAt
			}
			found = append(found, listed)
		}
	}
	return page(r, found)
}

func (g *GitHub) createPull(r *http.Request) answer {
	var request struct{ Title, Body, Head, Base string }
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Title == "" || len([]rune(request.Body)) > maxBodyRunes {
		return invalid
	}
	head, headErr := g.tip(request.Head)
	base, baseErr := g.tip(request.Base)
	twin := func(p *Pull) bool {
		return !p.Closed && !p.Fork && p.Branch == request.Head && p.base() == request.Base
	}
	if headErr != nil || baseErr != nil || head == base || slices.ContainsFunc(g.pulls, twin) {
		return invalid
	}
	p := &Pull{Branch: request.Head, Base: request.Base, number: len(g.pulls) + 1, head: head, updatedAt: g.tick()}
	if _, err := g.git("", "update-ref", fmt.Sprintf("refs/pull/%d/head", p.number), head); err != nil {
		return refuse(http.StatusInternalServerError, err.Error())
	}
	if g.issues == nil {
		g.issues = map[int]Issue{}
	}
	g.pulls, g.issues[p.number] = append(g.pulls, p), Issue{Title: request.Title, Body: request.Body}
	return answer{status: http.StatusCreated, body: g.pullJSON(p)}
}
