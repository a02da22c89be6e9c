package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// About is what GitHub says of a repository now.
type About struct {
	DefaultBranch, CloneURL string
	Private                 bool
}

// About reads the repository.
func (r *Repository) About(ctx context.Context) (about About, err error) {
	err = r.call("reading the repository", func(client *gh.Client) error {
		found, _, err := client.Repositories.Get(ctx, r.owner, r.name)
		about = About{DefaultBranch: found.GetDefaultBranch(), CloneURL: found.GetCloneURL(), Private: found.GetPrivate()}
		return err
	})
	return about, err
}
