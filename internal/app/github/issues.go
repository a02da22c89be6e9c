package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// Issue reads the title and the description of an issue or a pull request.
func (r *Repository) Issue(ctx context.Context, number int) (title, body string, err error) {
	err = r.call("reading the issue", func(client *gh.Client) error {
		issue, _, err := client.Issues.Get(ctx, r.owner, r.name, number)
		title, body = issue.GetTitle(), issue.GetBody()
		return err
	})
	return title, body, err
}
