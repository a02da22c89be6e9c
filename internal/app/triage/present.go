package triage

import (
	"context"
	"net/http"
	"strings"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

// Present reads a pull request's present state. A merge group never changes, and takes its labels
// and its being a fork from the pull request that it adds to the queue.
func Present(ctx context.Context, repo *github.Repository, pull store.Pull) (github.PullRequest, error) {
	if pull.Group == nil {
		return repo.PullRequest(ctx, pull.Number)
	}
	var added github.PullRequest
	if number := pull.Group.PullRequest; number > 0 {
		var err error
		if added, err = repo.PullRequest(ctx, number); err != nil && github.Status(err) != http.StatusNotFound {
			return added, err
		}
	}
	return github.PullRequest{
		Open: true, Head: pull.Group.Head, BaseBranch: strings.TrimPrefix(pull.Group.BaseRef, "refs/heads/"),
		Fork: added.Fork, Labels: added.Labels, CloneURL: added.CloneURL,
	}, nil
}
