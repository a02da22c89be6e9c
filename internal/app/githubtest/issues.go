package githubtest

import "net/http"

// Issue is the text of an issue.
type Issue struct{ Title, Body string }

// FileIssue adds an issue, or gives the pull request with that number its text.
func (g *GitHub) FileIssue(number int, issue Issue) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.issues == nil {
		g.issues = map[int]Issue{}
	}
	g.issues[number] = issue
}

func (g *GitHub) getIssue(r *http.Request) answer {
	number := numberIn(r, "number")
	issue, filed := g.issues[int(number)]
	if !filed && g.pull(r) == nil {
		return notFound
	}
	return answer{status: http.StatusOK, body: object{"number": number, "title": issue.Title, "body": issue.Body}}
}
