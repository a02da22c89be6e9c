package triage

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

// longestQueue bounds the walk to the front of a merge queue.
const longestQueue = 200

// Present reads a pull request's present state. A merge group holds every pull request ahead of it in
// the queue too, so it is a fork if any of them is, and has only the labels that all of them have.
func Present(ctx context.Context, repo *github.Repository, pulls store.Pulls, pull store.Pull) (github.PullRequest, error) {
	if pull.Group == nil {
		return repo.PullRequest(ctx, pull.Number)
	}
	present := github.PullRequest{Open: true, Head: pull.Group.Head, BaseBranch: strings.TrimPrefix(pull.Group.BaseRef, "refs/heads/")}
	for group := pull.Group; group != nil && len(present.Members) < longestQueue; {
		member, err := readMember(ctx, repo, group.PullRequest)
		switch {
		case err != nil:
			return present, err
		case group == pull.Group:
			present.Labels, present.CloneURL = member.Labels, member.CloneURL
		case member.Merged:
			return present, nil
		}
		present.Members, present.QueuedOn = append(present.Members, group.PullRequest), group.Base
		present.Fork = present.Fork || member.Fork
		present.Labels = slices.DeleteFunc(present.Labels, func(label string) bool { return !overlap([]string{label}, member.Labels) })
		if group, err = pulls.GroupAt(ctx, pull.Repository.ID, group.Base); err != nil {
			return present, err
		}
	}
	return present, nil
}

// readMember takes a pull request that cannot be found for a fork's.
func readMember(ctx context.Context, repo *github.Repository, number int) (github.PullRequest, error) {
	if number > 0 {
		if member, err := repo.PullRequest(ctx, number); github.Status(err) != http.StatusNotFound {
			return member, err
		}
	}
	return github.PullRequest{Fork: true}, nil
}
