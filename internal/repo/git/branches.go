package git

import (
	"context"
	"errors"
	"strings"
)

// ErrNoDefaultBranch is the error of a repository whose default branch cannot be told.
var ErrNoDefaultBranch = errors.New("the repository has no origin/HEAD, main or master, so its default branch is unknown")

// DefaultBranch names the branch that changes usually merge into. A remote's copy wins over the
// local one, since a pull request is compared with the remote's.
func (r *Repo) DefaultBranch(ctx context.Context) (string, error) {
	listed, err := r.run(ctx, "remote")
	if err != nil {
		return "", err
	}
	remotes := append([]string{"origin", "upstream"}, strings.Fields(listed)...)
	var candidates []string
	for _, remote := range remotes {
		if target, err := r.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/"+remote+"/HEAD"); err == nil {
			candidates = append(candidates, target)
		}
	}
	configured, _ := r.run(ctx, "config", "--get", "init.defaultBranch") // It is often unset.
	for _, name := range strings.Fields(configured + " main master trunk develop") {
		for _, remote := range remotes {
			candidates = append(candidates, "refs/remotes/"+remote+"/"+name)
		}
		candidates = append(candidates, "refs/heads/"+name)
	}
	for _, ref := range candidates {
		if name, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "--abbrev-ref=strict", ref); err == nil && name != "" {
			return name, nil
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "", ErrNoDefaultBranch
}

// Revisions lists the names of the branches and tags.
func (r *Repo) Revisions(ctx context.Context) ([]string, error) {
	names, err := r.run(ctx, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags")
	return strings.Fields(names), err
}

// Rewriting reports whether a rebase or a bisection is under way, so that HEAD is only passing by.
func (r *Repo) Rewriting() bool {
	return r.holds("rebase-merge") || r.holds("rebase-apply") || r.holds("BISECT_LOG")
}
