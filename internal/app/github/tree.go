package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// BranchTip returns the commit that a branch names. The Status of the error is 404 when there is no such branch.
func (r *Repository) BranchTip(ctx context.Context, branch string) (commit string, err error) {
	err = r.call("reading a branch", func(client *gh.Client) error {
		ref, _, err := client.Git.GetRef(ctx, r.owner, r.name, "refs/heads/"+branch)
		commit = ref.GetObject().GetSHA()
		return err
	})
	return commit, err
}

// Paths lists a commit's files. GitHub lists no more than 100,000, and then whole is false.
func (r *Repository) Paths(ctx context.Context, commit string) (paths []string, whole bool, err error) {
	err = r.call("listing the files", func(client *gh.Client) error {
		tree, _, err := client.Git.GetTree(ctx, r.owner, r.name, commit, true)
		if err != nil {
			return err
		}
		for _, entry := range tree.Entries {
			if entry.GetType() == "blob" {
				paths = append(paths, entry.GetPath())
			}
		}
		whole = !tree.GetTruncated()
		return nil
	})
	return paths, whole, err
}
