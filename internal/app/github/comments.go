package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// FindComment returns the App's oldest comment that starts with the marker, or zero. Anyone can
// paste the marker, so the author counts too. Any bot will do when the App's name is unknown.
func (r *Repository) FindComment(ctx context.Context, number int, marker string) (int64, error) {
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{PerPage: pageSize, Page: 1}}
	for options.Page != 0 {
		var comments []*gh.IssueComment
		err := r.call("listing the comments", func(client *gh.Client) error {
			page, response, err := client.Issues.ListComments(ctx, r.owner, r.name, number, options)
			if err == nil {
				comments, options.Page = page, response.NextPage
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		if id, err := r.ownComment(ctx, comments, marker); id != 0 || err != nil {
			return id, err
		}
	}
	return 0, nil
}

func (r *Repository) ownComment(ctx context.Context, comments []*gh.IssueComment, marker string) (int64, error) {
	for _, comment := range comments {
		author := comment.GetUser().GetLogin()
		byBot := strings.HasSuffix(author, "[bot]") || comment.GetUser().GetType() == "Bot"
		if !byBot || !strings.HasPrefix(comment.GetBody(), marker) {
			continue
		}
		login, err := r.app.Login(ctx)
		if err != nil {
			return 0, err
		}
		if login == "" || strings.EqualFold(author, login) {
			return comment.GetID(), nil
		}
	}
	return 0, nil
}

// CreateComment posts a comment. After an error the comment may exist all the same.
func (r *Repository) CreateComment(ctx context.Context, number int, body string) (id int64, err error) {
	err = r.call("posting a comment", func(client *gh.Client) error {
		comment, _, err := client.Issues.CreateComment(ctx, r.owner, r.name, number, &gh.IssueComment{Body: &body})
		id = comment.GetID()
		return err
	})
	return id, err
}

// EditComment replaces a comment's body.
func (r *Repository) EditComment(ctx context.Context, id int64, body string) error {
	return r.call("editing the comment", func(client *gh.Client) error {
		_, _, err := client.Issues.EditComment(ctx, r.owner, r.name, id, &gh.IssueComment{Body: &body})
		return err
	})
}

// Acknowledge reacts to a comment. Doing it twice leaves one reaction.
func (r *Repository) Acknowledge(ctx context.Context, commentID int64) error {
	return r.call("reacting to the command", func(client *gh.Client) error {
		_, _, err := client.Reactions.CreateIssueCommentReaction(ctx, r.owner, r.name, commentID, "eyes")
		return err
	})
}
