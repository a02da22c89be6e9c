package githubtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const maxCommentCharacters = 65_536

// Comment is a comment on a pull request.
type Comment struct {
	ID        int64
	Pull      int
	Author    string
	Body      string
	Reactions []string
	createdAt time.Time
}

// Comments returns a pull request's comments, oldest first.
func (g *GitHub) Comments(number int) []Comment {
	g.mu.Lock()
	defer g.mu.Unlock()
	var found []Comment
	for _, c := range g.comments {
		if c.Pull == number {
			found = append(found, *c)
		}
	}
	return found
}

// Say adds a comment.
func (g *GitHub) Say(number int, author, body string) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.commentEvent("created", author, g.addComment(number, author, body))
}

// DeleteComment has a writer delete a comment.
func (g *GitHub) DeleteComment(id int64) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	deleted := g.comment(id)
	g.comments = slices.DeleteFunc(g.comments, func(c *Comment) bool { return c == deleted })
	return g.commentEvent("deleted", Writer, deleted)
}

func (g *GitHub) commentEvent(action, sender string, c *Comment) Event {
	return g.event("issue_comment", action, sender, object{
		"issue":   object{"number": c.Pull, "pull_request": object{}},
		"comment": c.json(),
	})
}

func (g *GitHub) addComment(number int, author, body string) *Comment {
	c := &Comment{ID: g.nextID(), Pull: number, Author: author, Body: body, createdAt: g.tick()}
	g.comments = append(g.comments, c)
	return c
}

func (g *GitHub) comment(id int64) *Comment {
	if i := slices.IndexFunc(g.comments, func(c *Comment) bool { return c.ID == id }); i >= 0 {
		return g.comments[i]
	}
	return nil
}

func (c *Comment) json() object {
	// An association is no permission: a reader can be a MEMBER too.
	return object{"id": c.ID, "body": c.Body, "user": userJSON(c.Author), "created_at": c.createdAt, "author_association": "MEMBER"}
}

func userJSON(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}

func (g *GitHub) listComments(r *http.Request) answer {
	p := g.pull(r)
	if p == nil {
		return notFound
	}
	var items []object
	for _, c := range g.comments {
		if c.Pull == p.number {
			items = append(items, c.json())
		}
	}
	return page(r, items)
}

func (g *GitHub) createComment(r *http.Request) answer {
	p := g.pull(r)
	if p == nil {
		return notFound
	}
	body, ok := commentBody(r)
	if !ok {
		return badComment
	}
	return answer{status: http.StatusCreated, body: g.addComment(p.number, Bot, body).json()}
}

func (g *GitHub) editComment(r *http.Request) answer {
	c := g.comment(numberIn(r, "id"))
	if c == nil {
		return notFound
	}
	body, ok := commentBody(r)
	if !ok {
		return badComment
	}
	c.Body = body
	return answer{status: http.StatusOK, body: c.json()}
}

var badComment = refuse(http.StatusUnprocessableEntity, "Body is missing or too long (maximum is 65536 characters)")

func commentBody(r *http.Request) (body string, ok bool) {
	var input struct{ Body string }
	err := json.NewDecoder(r.Body).Decode(&input)
	return input.Body, err == nil && input.Body != "" && utf8.RuneCountInString(input.Body) <= maxCommentCharacters
}

func (g *GitHub) createReaction(r *http.Request) answer {
	c := g.comment(numberIn(r, "id"))
	if c == nil {
		return notFound
	}
	var input struct{ Content string }
	known := []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}
	if json.NewDecoder(r.Body).Decode(&input) != nil || !slices.Contains(known, input.Content) {
		return refuse(http.StatusUnprocessableEntity, "Validation Failed")
	}
	if slices.Contains(c.Reactions, input.Content) {
		return answer{status: http.StatusOK, body: object{"content": input.Content}}
	}
	c.Reactions = append(c.Reactions, input.Content)
	return answer{status: http.StatusCreated, body: object{"content": input.Content}}
}
