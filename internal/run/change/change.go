// Package change holds what git says of a run: its commits, its config and its diff. Each is read once.
package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// Change is the difference between two commits, with the config that it is judged by.
type Change struct {
	Repo *git.Repo
	policy.Commits
	Settings *policy.Settings

	files []git.Change
}

// Files lists what changed from the merge base to head.
func (c *Change) Files(ctx context.Context) (files []git.Change, err error) {
	if c.files == nil {
		c.files, err = c.Repo.Changes(ctx, c.Base, c.Head)
	}
	return c.files, err
}

// Diff is Files together with the commits.
func (c *Change) Diff(ctx context.Context) (git.Diff, error) {
	files, err := c.Files(ctx)
	return git.Diff{Repo: c.Repo, Base: c.Base, Head: c.Head, Changes: files}, err
}

// WithHead is the same change with another head, such as a patched one.
func (c *Change) WithHead(commit string) *Change {
	other := &Change{Repo: c.Repo, Commits: c.Commits, Settings: c.Settings}
	other.Head = commit
	return other
}

// Unit is the config of the service with that name.
func (c *Change) Unit(name string) policy.Unit {
	return c.Settings.Units[slices.IndexFunc(c.Settings.Units, func(u policy.Unit) bool { return u.Name == name })]
}

// Select picks the endpoints that the diff and the query ask for.
func (c *Change) Select(ctx context.Context, query impact.Query) []impact.Selection {
	var err error
	if query.Diff, err = c.Diff(ctx); err == nil {
		return impact.Select(ctx, query)
	}
	var failed []impact.Selection
	for _, unit := range query.Settings.Units {
		failed = append(failed, impact.Selection{Unit: unit, Err: err})
	}
	return failed
}

// Specs reads a service's OpenAPI documents from the two commits.
func (c *Change) Specs(ctx context.Context, u policy.Unit) (impact.Specs, error) {
	return impact.LoadSpecs(ctx, git.Diff{Repo: c.Repo, Base: c.Base, Head: c.Head}, c.Settings, u)
}

// UserFunctions reads the config's script from where the policy came, since it is part of the gate.
func (c *Change) UserFunctions(ctx context.Context) (string, error) {
	if c.Settings.Script == "" {
		return "", nil
	}
	text, err := policy.ReadText(ctx, c.Repo, c.Settings.Source, c.Settings.Script)
	if err != nil {
		return "", fmt.Errorf("`script` names a file that cannot be read from the commit that holds the config: %w", err)
	}
	return text, nil
}
