package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

// Pull is a pull request.
type Pull struct {
	Branch string
	// Base is the target branch. Empty is main.
	Base string
	// Author is Writer when empty.
	Author string
	Fork   bool
	Draft  bool
	Closed bool
	Merged bool
	Labels []string

	number    int
	head      string
	updatedAt time.Time
}

// Open opens a pull request from a branch that has a commit.
func (g *GitHub) Open(pull Pull) (number int, opened Event, err error) {
	g.mu.Lock()
	pull.number = len(g.pulls) + 1
	g.pulls = append(g.pulls, &pull)
	g.mu.Unlock()
	opened, err = g.moveHead(pull.number, "opened")
	return pull.number, opened, err
}

// Synchronize moves a pull request's head to the tip of its branch.
func (g *GitHub) Synchronize(number int) (Event, error) { return g.moveHead(number, "synchronize") }

func (g *GitHub) moveHead(number int, action string) (Event, error) {
	g.mu.Lock()
	branch := g.pulls[number-1].Branch
	g.mu.Unlock()
	head, err := g.tip(branch)
	if err == nil {
		_, err = g.git("", "update-ref", fmt.Sprintf("refs/pull/%d/head", number), head)
	}
	if err != nil {
		return Event{}, err
	}
	return g.Change(number, action, func(p *Pull) { p.head = head }), nil
}

// Change edits a pull request, and returns the pull_request event with that action.
func (g *GitHub) Change(number int, action string, edit func(*Pull)) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.pulls[number-1]
	oldBase := p.base()
	edit(p)
	p.updatedAt = g.tick()
	payload := object{"number": number, "pull_request": g.pullJSON(p)}
	if p.base() != oldBase {
		payload["changes"] = object{"base": object{"ref": object{"from": oldBase}}}
	}
	return g.event("pull_request", action, Writer, payload)
}

func (p *Pull) base() string { return cmp.Or(p.Base, "main") }

func (g *GitHub) pull(r *http.Request) *Pull {
	if n := numberIn(r, "number"); n >= 1 && n <= int64(len(g.pulls)) {
		return g.pulls[n-1]
	}
	return nil
}

func (g *GitHub) getPull(r *http.Request) answer {
	p := g.pull(r)
	if p == nil {
		return notFound
	}
	return answer{status: http.StatusOK, body: g.pullJSON(p)}
}

func (g *GitHub) pullJSON(p *Pull) object {
	state, headRepository, labels := "open", g.repositoryJSON(), []object{}
	if p.Closed {
		state = "closed"
	}
	if p.Fork {
		headRepository = object{"id": RepositoryID + 1, "full_name": Reader + "/orders", "fork": true}
	}
	for _, name := range p.Labels {
		labels = append(labels, object{"name": name})
	}
	return object{
		"number": p.number, "state": state, "merged": p.Merged, "draft": p.Draft, "labels": labels, "updated_at": p.updatedAt,
		"user": userJSON(cmp.Or(p.Author, Writer)),
		"head": object{"ref": p.Branch, "sha": p.head, "repo": headRepository},
		"base": object{"ref": p.base(), "repo": g.repositoryJSON()},
	}
}

func (g *GitHub) repositoryJSON() object {
	return object{"id": RepositoryID, "full_name": Repository, "private": !g.public, "default_branch": "main", "clone_url": g.server.URL + "/" + Repository + ".git"}
}
