package publish

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

// workflowMarker differs from the App's, so that neither takes the other's comment for its own.
const workflowMarker = "<!-- loadgate action -->"

// Workflow is a GitHub Actions job on a pull request, which comments with its own token.
type Workflow struct {
	APIURL, Token string
	// Repository is owner/name.
	Repository string
	Pull       int
	// Head is the pull request's head when the job started.
	Head string
}

// Comment keeps the report as the pull request's one comment. It does nothing once the pull request
// has a newer head, whose own job may have finished first.
func (w Workflow) Comment(ctx context.Context, result report.Report) (err error) {
	client := gh.NewClient(&http.Client{Timeout: time.Minute}).WithAuthToken(w.Token)
	if client.BaseURL, err = url.Parse(strings.TrimRight(cmp.Or(w.APIURL, client.BaseURL.String()), "/") + "/"); err != nil {
		return err
	}
	owner, name, _ := strings.Cut(w.Repository, "/")
	pull, _, err := client.PullRequests.Get(ctx, owner, name, w.Pull)
	if err != nil || pull.GetHead().GetSHA() != w.Head {
		return err
	}
	id, err := w.findComment(ctx, client, owner, name)
	comment := &gh.IssueComment{Body: new(workflowMarker + "\n" + result.Markdown(maxReportBytes))}
	switch {
	case err != nil:
	case id != 0:
		_, _, err = client.Issues.EditComment(ctx, owner, name, id, comment)
	case deservesComment(store.Run{Report: &result}):
		_, _, err = client.Issues.CreateComment(ctx, owner, name, w.Pull, comment)
	}
	return err
}

// findComment returns zero when there is none. Anyone can paste the marker, so the author counts too.
func (w Workflow) findComment(ctx context.Context, client *gh.Client, owner, name string) (int64, error) {
	self, _, _ := client.Users.Get(ctx, "") // Only a personal token has a user. A job's comments as a bot.
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{PerPage: 100, Page: 1}}
	for options.Page != 0 {
		comments, response, err := client.Issues.ListComments(ctx, owner, name, w.Pull, options)
		if err != nil {
			return 0, fmt.Errorf("listing the comments: %w", err)
		}
		for _, comment := range comments {
			author := comment.GetUser()
			own := self == nil && author.GetType() == "Bot" || self != nil && author.GetLogin() == self.GetLogin()
			if own && strings.HasPrefix(comment.GetBody(), workflowMarker) {
				return comment.GetID(), nil
			}
		}
		options.Page = response.NextPage
	}
	return 0, nil
}
